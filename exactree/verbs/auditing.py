"""The verbs that question a model as it is, and need no tree of it."""

from exactree.problem.forests.explain import ExplainOptions, ExplainResult
from exactree.problem.forests.prove import ProveOptions, ProveResult
from exactree.problem.recourse.options import RecourseOptions
from exactree.problem.recourse.results import RecourseResult
from exactree.verbs.verb import MODEL, Input, Verb

_ROWS = Input("data", "table", "Rows whose ranges, types and categories narrow the domain.", False)

VERBS = (
    Verb(
        "prove",
        "Prove a claim about a model, or show a point at which it fails.",
        "exactree:prove",
        (MODEL, _ROWS),
        ProveOptions,
        ProveResult,
        {"model": "p(q(1,0),0)", "claim": {"monotone": {"p": "increasing"}}},
        """model.json --claim '{"monotone": {"income": "increasing"}}' --data loans.csv""",
    ),
    Verb(
        "explain",
        "Give a minimal reason for a row's label, and the nearest point with another.",
        "exactree:explain",
        (MODEL, _ROWS),
        ExplainOptions,
        ExplainResult,
        {"model": "p(q(1,0),0)", "row": {"p": True, "q": False}},
        "model.json --row @applicant.json --fixed age,sex --data loans.csv",
    ),
    Verb(
        "recourse",
        "Give each row ranked reasons and the nearest advice, or prove that none exists.",
        "exactree:recourse",
        (
            MODEL,
            Input("rows", "table", "The people."),
            Input("data", "table", "The population. Default: the rows.", False),
        ),
        RecourseOptions,
        RecourseResult,
        {
            "model": "p(q(1,0),0)",
            "rows": {"columns": ["p", "q"], "rows": [[True, False], [False, True]]},
            "label": 1,
        },
        "model.json people.csv --label approve --actions @actions.json -o notices.csv",
    ),
)
