"""The verbs that minimise and compare."""

from exactree.problem.forests.equivalent import EquivalentOptions, EquivalentResult
from exactree.problem.minimize.frontier import FrontierOptions, FrontierResult
from exactree.problem.minimize.options import DecideOptions, MinimizeOptions
from exactree.problem.minimize.results import DecideResult, MinimizeResult
from exactree.problem.minimize.suggestions import Suggestions, SuggestOptions
from exactree.verbs.verb import MODEL, Input, Verb

_TREE = "p(q(3,r(1,2)),r(q(0,1),2))"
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
)
