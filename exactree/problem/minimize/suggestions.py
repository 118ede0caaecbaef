"""The options and the result of `suggest_constraints`."""

import json
from typing import Any

from pydantic import Field

from exactree.problem.options import Settings
from exactree.problem.results import Facts


class SuggestOptions(Settings):
    min_evidence: float = Field(
        5,
        gt=0,
        description="Suggest a rule only if independent columns would break it in so many rows.",
    )


class Suggestions(Facts):
    constraints: list[dict[str, Any]] = Field(description="Written as in a tree file.")

    def __str__(self) -> str:
        """JSON that the option `constraints` takes, one constraint on a line."""
        return "[" + ",\n ".join(map(json.dumps, self.constraints)) + "]"
