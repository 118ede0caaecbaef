# The public names. Type checkers read this file, and so does lazy-loader in __init__.py.

from .evaluation.evaluate import evaluate as evaluate
from .evaluation.results import Evaluation as Evaluation
from .formats.exporters import export as export
from .formats.models import load as load
from .formats.models import parse as parse
from .model.errors import InputError as InputError
from .model.errors import InternalError as InternalError
from .model.forest import Forest as Forest
from .model.tree import Tree as Tree
from .problem.fit.alternatives import AlternativesResult as AlternativesResult
from .problem.fit.results import FitCVResult as FitCVResult
from .problem.fit.results import FitPathResult as FitPathResult
from .problem.fit.results import FitResult as FitResult
from .problem.forests.equivalent import EquivalentResult as EquivalentResult
from .problem.forests.explain import ExplainResult as ExplainResult
from .problem.forests.prove import ProveResult as ProveResult
from .problem.minimize.frontier import FrontierResult as FrontierResult
from .problem.minimize.results import DecideResult as DecideResult
from .problem.minimize.results import MinimizeResult as MinimizeResult
from .problem.recourse.results import RecourseResult as RecourseResult
from .reporting.page import report as report
from .solver.certificates.verify import VerifyResult as VerifyResult
from .solver.certificates.verify import verify as verify
from .solver.fit.alternatives import alternatives as alternatives
from .solver.fit.cv import fit_cv as fit_cv
from .solver.fit.fit import fit as fit
from .solver.fit.path import fit_path as fit_path
from .solver.forests.equivalent import equivalent as equivalent
from .solver.forests.explain import explain as explain
from .solver.forests.prove import prove as prove
from .solver.minimize.frontier import frontier as frontier
from .solver.minimize.minimize import decide as decide
from .solver.minimize.minimize import minimize as minimize
from .solver.minimize.suggest import suggest_constraints as suggest_constraints
from .solver.recourse.recourse import recourse as recourse
from .solver.runtime.progress import Progress as Progress

__version__: str
