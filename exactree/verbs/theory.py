"""The verbs of `exactree.theory`."""

from exactree.problem.options import Options, Settings
from exactree.theory.estimates import EstimateOptions, VCEstimate
from exactree.theory.growing.induction import TopDownOptions, TopDownResult
from exactree.theory.growing.influences import InfluenceResult
from exactree.theory.growing.low_rank import LowRankOptions, LowRankResult
from exactree.theory.guarantees import GuaranteeOptions, Guarantees, SampleSize, SampleSizeOptions
from exactree.theory.hardness import HardInstance, IndependentSet, InstanceOptions
from exactree.theory.pruning import PruneOptions, PruneResult
from exactree.theory.selection import FitSRMOptions, FitSRMResult
from exactree.theory.shattering import VCOptions, VCResult
from exactree.verbs.verb import MODEL, TRAINING, Input, Verb, with_target

_AND = "p(q(1,0),0)"
_ROWS = {"columns": ["p", "q", "y"], "rows": [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 1]]}
_LABELLED = {"data": _ROWS, "target": "y"}
_EDGE = "p edge 2 1\ne 1 2\n"

_TREE = Input("model", "model", "A classification tree.")
_MARGINALS = Input("data", "table", "Draw each feature as in these rows.", required=False)
_SHAPE = Input("shape", "word", "A tree's shape, with a dot for each leaf, such as (.(..)).")

VERBS = (
    Verb(
        "influence",
        "Give the chance that changing each feature changes a model's label.",
        "exactree.theory:influence",
        (MODEL, _MARGINALS),
        Options,
        InfluenceResult,
        {"model": _AND},
        "tree.json --data loans.csv",
    ),
    Verb(
        "top-down",
        "Grow a tree close to a model, by splitting on the most influential feature.",
        "exactree.theory:top_down",
        (MODEL, _MARGINALS),
        TopDownOptions,
        TopDownResult,
        {"model": _AND, "error": 0.1},
        "forest.json --error 0.05",
    ),
    Verb(
        "top-down-monotone",
        "Grow a tree for a monotone function from uniform random examples.",
        "exactree.theory:top_down_monotone",
        (TRAINING,),
        with_target(TopDownOptions),
        TopDownResult,
        _LABELLED,
        "examples.csv --target y --error 0.05",
    ),
    Verb(
        "fit-low-rank",
        "Find a consistent tree of the least rank, as Ehrenfeucht and Haussler do.",
        "exactree.theory:fit_low_rank",
        (TRAINING,),
        with_target(LowRankOptions),
        LowRankResult,
        _LABELLED,
        "examples.csv --target y",
    ),
    Verb(
        "vc",
        "Find the exact VC dimension of a tree shape, with a shattered set.",
        "exactree.theory:vc",
        (_SHAPE,),
        VCOptions,
        VCResult,
        {"shape": "(.(..))", "features": 4},
        "'(.(..))' --features 4",
    ),
    Verb(
        "vc-estimate",
        "Estimate the VC dimension of a tree shape of any size.",
        "exactree.theory:vc_estimate",
        (_SHAPE,),
        EstimateOptions,
        VCEstimate,
        {"shape": "(.(..))", "features": 4},
        "'(.(..))' --features 30",
    ),
    Verb(
        "prune",
        "Prune a tree on its rows, by structural risk and by cross-validation.",
        "exactree.theory:prune",
        (_TREE, Input("data", "table", "The rows that it was grown from.")),
        with_target(PruneOptions),
        PruneResult,
        {"model": _AND, **_LABELLED},
        "tree.json loans.csv --target decision",
    ),
    Verb(
        "fit-srm",
        "Choose the penalty by structural risk minimisation, and fit a table with it.",
        "exactree.theory:fit_srm",
        (TRAINING,),
        with_target(FitSRMOptions),
        FitSRMResult,
        _LABELLED,
        "loans.csv --target decision",
    ),
    Verb(
        "leaf-guarantees",
        "Bound, for each leaf, the share of new rows that have its label.",
        "exactree.theory:leaf_guarantees",
        (
            _TREE,
            Input("data", "table", "The rows that it was grown from."),
            Input("held_out", "table", "Rows that it has never seen.", required=False),
        ),
        with_target(GuaranteeOptions),
        Guarantees,
        {"model": _AND, **_LABELLED},
        "tree.json loans.csv --target decision",
    ),
    Verb(
        "sample-size",
        "Give the fewest rows with which every leaf's share is guaranteed.",
        "exactree.theory:sample_size",
        (),
        SampleSizeOptions,
        SampleSize,
        {"features": 5, "tolerance": 0.1},
        "--features 5 --tolerance 0.1",
    ),
    Verb(
        "hard-instance",
        "Build a tree that is hard to minimise, or on which TopDown blows up.",
        "exactree.theory:hard_instance",
        (Input("graph", "text", "A graph in the DIMACS format.", required=False),),
        InstanceOptions,
        HardInstance,
        {"family": "independent-set", "graph": _EDGE, "at_least": 1},
        "--family edges --graph graph.col -o hard.json",
    ),
    Verb(
        "independent-set",
        "Read an independent set from a small tree for a graph's hard instance.",
        "exactree.theory:independent_set",
        (_TREE, Input("graph", "text", "The graph, in the DIMACS format.")),
        Settings,
        IndependentSet,
        {"model": "v1(v2(1,0),0)", "graph": _EDGE},
        "smaller.json graph.col",
    ),
)
