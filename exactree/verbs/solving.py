"""The verbs that minimise, compare and fit."""

from exactree.problem.fit.alternatives import AlternativesOptions, AlternativesResult
from exactree.problem.fit.options import FitCVOptions, FitOptions, FitPathOptions
from exactree.problem.fit.results import FitCVResult, FitPathResult, FitResult
from exactree.problem.forests.equivalent import EquivalentOptions, EquivalentResult
from exactree.problem.minimize.frontier import FrontierOptions, FrontierResult
from exactree.problem.minimize.options import DecideOptions, MinimizeOptions
from exactree.problem.minimize.results import DecideResult, MinimizeResult
from exactree.problem.minimize.suggestions import Suggestions, SuggestOptions
from exactree.problem.options import Options
from exactree.solver.certificates.verify import VerifyResult
from exactree.verbs.verb import MODEL, TRAINING, Input, Verb, with_target

_TREE = "p(q(3,r(1,2)),r(q(0,1),2))"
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
_ROWS = Input("data", "table", 'The rows that scope "data" is about.', required=False)

VERBS = (
    Verb(
        "minimize",
        "Find the smallest tree that is equivalent to a model.",
        "exactree:minimize",
        (MODEL, _ROWS),
        MinimizeOptions,
        MinimizeResult,
        {"model": _TREE},
        "tree.json --output smallest.json",
    ),
    Verb(
        "decide",
        "Say whether a model has an equivalent tree of at most a given size.",
        "exactree:decide",
        (MODEL, _ROWS),
        DecideOptions,
        DecideResult,
        {"model": _TREE, "max_size": 3},
        "tree.json --max-size 20",
    ),
    Verb(
        "equivalent",
        "Say whether two models agree everywhere, or show where they do not.",
        "exactree:equivalent",
        (
            Input("a", "model", "One model."),
            Input("b", "model", "The other model."),
            Input("data", "table", "Rows on which to compare them.", required=False),
        ),
        EquivalentOptions,
        EquivalentResult,
        {"a": "p(q(1,0),0)", "b": "q(p(1,0),0)"},
        "tree.json smallest.json",
    ),
    Verb(
        "frontier",
        "Find, for each size, the tree that disagrees with a model least.",
        "exactree:frontier",
        (MODEL, Input("data", "table", "Rows on which to measure it.", required=False)),
        FrontierOptions,
        FrontierResult,
        {"model": _TREE},
        "forest.json --data loans.csv",
    ),
    Verb(
        "suggest-constraints",
        "List the one-hot groups and implications that a table's boolean columns keep.",
        "exactree:suggest_constraints",
        (
            Input("data", "table", "The rows."),
            Input("model", "model", "Look only at this model's features.", required=False),
        ),
        SuggestOptions,
        Suggestions,
        {"data": {"columns": ["a", "b"], "rows": [[0, 1], [1, 0]]}, "min_evidence": 0.5},
        "loans.csv > rules.json",
    ),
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
