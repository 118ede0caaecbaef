"""The verbs that fit, and that which verifies."""

from exactree.problem.fit.alternatives import AlternativesOptions, AlternativesResult
from exactree.problem.fit.options import FitCVOptions, FitOptions, FitPathOptions
from exactree.problem.fit.results import FitCVResult, FitPathResult, FitResult
from exactree.problem.options import Options
from exactree.solver.certificates.verify import VerifyResult
from exactree.verbs.verb import TRAINING, Input, Verb, with_target

_BUYERS = {"columns": ["age", "buys"], "rows": [[23, "no"], [30, "no"], [41, "yes"], [58, "yes"]]}
_LEAF = {"format": "exactree/1", "features": [], "nodes": [{"label": 1}]}
_CERTIFICATE = {
    "format": "exactree-certificate/2",
    "problem": {
        "question": "minimize",
        "model": _LEAF,
        "objective": "size",
        "splits": "value",
        "max_depth": None,
        "keep": "label",
    },
    "tree": _LEAF,
    "value": "0",
    "lower_bound": "0",
    "evidence": {"kind": "none"},
}

VERBS = (
    Verb(
        "fit",
        "Find the best tree for a table: that of least loss + penalty × leaves.",
        "exactree:fit",
        (TRAINING,),
        with_target(FitOptions),
        FitResult,
        {"data": _BUYERS, "target": "buys", "penalty": 0.1},
        "loans.csv --target decision",
    ),
    Verb(
        "fit-path",
        "Find the optimal tree for every penalty in a range.",
        "exactree:fit_path",
        (TRAINING,),
        with_target(FitPathOptions),
        FitPathResult,
        {"data": _BUYERS, "target": "buys", "min_penalty": 0.01},
        "loans.csv --target decision --min-penalty 0.005",
    ),
    Verb(
        "fit-cv",
        "Choose the penalty by cross-validation, and fit a table with it.",
        "exactree:fit_cv",
        (TRAINING,),
        with_target(FitCVOptions),
        FitCVResult,
        {"data": _BUYERS, "target": "buys", "folds": 2},
        "loans.csv --target decision --folds 10",
    ),
    Verb(
        "alternatives",
        "Count the trees that are nearly as good as the best, and give the best that differ.",
        "exactree:alternatives",
        (TRAINING,),
        with_target(AlternativesOptions),
        AlternativesResult,
        {"data": _BUYERS, "target": "buys", "penalty": 0.1, "within": 2},
        "loans.csv --target decision --within 0.02",
    ),
    Verb(
        "verify",
        "Check that a certificate shows what it claims.",
        "exactree:verify",
        (
            Input("certificate", "document", "What the option certificate gave."),
            Input("data", "table", "The table, if the certificate leaves it out.", required=False),
        ),
        Options,
        VerifyResult,
        {"certificate": _CERTIFICATE},
        "certificate.json",
    ),
)
