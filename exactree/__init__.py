"""Decision trees proven to be the best possible."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactree.evaluation.evaluate import evaluate
    from exactree.evaluation.results import Evaluation
    from exactree.formats.exporters import export
    from exactree.formats.models import load, parse
    from exactree.model.errors import InputError, InternalError
    from exactree.model.forest import Forest
    from exactree.model.tree import Tree
    from exactree.problem.fit.alternatives import AlternativesResult
    from exactree.problem.fit.results import FitCVResult, FitPathResult, FitResult
    from exactree.problem.forests.equivalent import EquivalentResult
    from exactree.problem.forests.explain import ExplainResult
    from exactree.problem.forests.prove import ProveResult
    from exactree.problem.minimize.frontier import FrontierResult
    from exactree.problem.minimize.results import DecideResult, MinimizeResult
    from exactree.reporting.page import report
    from exactree.solver.certificates.verify import VerifyResult, verify
    from exactree.solver.fit.alternatives import alternatives
    from exactree.solver.fit.cv import fit_cv
    from exactree.solver.fit.fit import fit
    from exactree.solver.fit.path import fit_path
    from exactree.solver.forests.equivalent import equivalent
    from exactree.solver.forests.explain import explain
    from exactree.solver.forests.prove import prove
    from exactree.solver.minimize.frontier import frontier
    from exactree.solver.minimize.minimize import decide, minimize
    from exactree.solver.minimize.suggest import suggest_constraints
    from exactree.solver.runtime.progress import Progress

# Names load on first use, so that checking a certificate imports no engine.
_NAMES_BY_MODULE = {
    "evaluation.evaluate": ("evaluate",),
    "evaluation.results": ("Evaluation",),
    "formats.exporters": ("export",),
    "formats.models": ("load", "parse"),
    "model.errors": ("InputError", "InternalError"),
    "model.forest": ("Forest",),
    "model.tree": ("Tree",),
    "problem.fit.alternatives": ("AlternativesResult",),
    "problem.fit.results": ("FitCVResult", "FitPathResult", "FitResult"),
    "problem.forests.equivalent": ("EquivalentResult",),
    "problem.forests.explain": ("ExplainResult",),
    "problem.forests.prove": ("ProveResult",),
    "problem.minimize.frontier": ("FrontierResult",),
    "problem.minimize.results": ("DecideResult", "MinimizeResult"),
    "reporting.page": ("report",),
    "solver.certificates.verify": ("VerifyResult", "verify"),
    "solver.fit.alternatives": ("alternatives",),
    "solver.fit.cv": ("fit_cv",),
    "solver.fit.fit": ("fit",),
    "solver.fit.path": ("fit_path",),
    "solver.forests.equivalent": ("equivalent",),
    "solver.forests.explain": ("explain",),
    "solver.forests.prove": ("prove",),
    "solver.minimize.frontier": ("frontier",),
    "solver.minimize.minimize": ("decide", "minimize"),
    "solver.minimize.suggest": ("suggest_constraints",),
    "solver.runtime.progress": ("Progress",),
}
if not TYPE_CHECKING:  # type checkers cannot work this list out, and go by the imports
    __all__ = sorted(name for names in _NAMES_BY_MODULE.values() for name in names)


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
    return globals()["__all__"]
