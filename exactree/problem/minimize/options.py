"""The options of `minimize` and `decide`."""

from pydantic import Field

from exactree.problem.options import (
    LARGEST_COUNT,
    FunctionOptions,
    HoldsRows,
    ModelSplits,
    Objective,
    SolveOptions,
    WantsCertificate,
)


class SmallerTreeOptions(FunctionOptions, SolveOptions):
    certificate: WantsCertificate = False
    certificate_rows: HoldsRows = True
    splits: ModelSplits = None


class MinimizeOptions(SmallerTreeOptions):
    objective: Objective = Field("size", description="Fewest tests, fewest leaves or least depth.")


class DecideOptions(SmallerTreeOptions):
    max_size: int = Field(ge=0, le=LARGEST_COUNT, description="The most internal nodes.")
