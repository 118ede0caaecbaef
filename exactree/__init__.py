"""Decision trees proven to be the best possible."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactree.formats.exporters import export
    from exactree.formats.models import load, parse
    from exactree.model.errors import InputError, InternalError
    from exactree.model.forest import Forest
    from exactree.model.tree import Tree
    from exactree.problem.fit_results import FitCVResult, FitPathResult, FitResult
    from exactree.problem.frontier import FrontierResult
    from exactree.problem.results import DecideResult, EquivalentResult, MinimizeResult
    from exactree.reporting.page import report
    from exactree.solver.equivalent import equivalent
    from exactree.solver.fit import fit
    from exactree.solver.fit_cv import fit_cv
    from exactree.solver.fit_path import fit_path
    from exactree.solver.frontier import frontier
    from exactree.solver.minimize import decide, minimize
    from exactree.solver.progress import Progress
    from exactree.solver.suggest import suggest_constraints
    from exactree.solver.verify import VerifyResult, verify

__all__ = [
    "DecideResult",
    "EquivalentResult",
    "FitCVResult",
    "FitPathResult",
    "FitResult",
    "Forest",
    "FrontierResult",
    "InputError",
    "InternalError",
    "MinimizeResult",
    "Progress",
    "Tree",
    "VerifyResult",
    "decide",
    "equivalent",
    "export",
    "fit",
    "fit_cv",
    "fit_path",
    "frontier",
    "load",
    "minimize",
    "parse",
    "report",
    "suggest_constraints",
    "verify",
]

# Names load on first use, so that checking a certificate imports no engine.
_NAMES_BY_MODULE = {
    "formats.exporters": ("export",),
    "formats.models": ("load", "parse"),
    "model.errors": ("InputError", "InternalError"),
    "model.forest": ("Forest",),
    "model.tree": ("Tree",),
    "problem.fit_results": ("FitCVResult", "FitPathResult", "FitResult"),
    "problem.frontier": ("FrontierResult",),
    "problem.results": ("DecideResult", "EquivalentResult", "MinimizeResult"),
    "reporting.page": ("report",),
    "solver.equivalent": ("equivalent",),
    "solver.fit": ("fit",),
    "solver.fit_cv": ("fit_cv",),
    "solver.fit_path": ("fit_path",),
    "solver.frontier": ("frontier",),
    "solver.minimize": ("decide", "minimize"),
    "solver.progress": ("Progress",),
    "solver.suggest": ("suggest_constraints",),
    "solver.verify": ("VerifyResult", "verify"),
}


def __getattr__(name: str) -> Any:
    if name in ("client", "estimators", "theory"):
        return importlib.import_module(f"exactree.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("exactree")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"exactree.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'exactree' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
