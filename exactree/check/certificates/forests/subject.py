"""The model that a question is about, and the part of its domain that is asked about."""

from typing import Any

from exactree.check.certificates.claims import Rejected
from exactree.formats import expect
from exactree.formats.domain_file import read_domain
from exactree.formats.tree_file import from_dict
from exactree.model.domain import Domain
from exactree.model.errors import quote
from exactree.model.feature import Feature
from exactree.model.forest import Model


def read_subject(problem: dict[str, Any], model: Model | None = None) -> tuple[Model, Domain]:
    """Give the model and the domain. Whoever wrote the problem may hand over its `model` too."""
    model = model or from_dict(problem["model"])
    domain = read_domain(
        expect.entries(problem["domain"], "domain", ("features", "constraints"), ("rows",))
    )
    for ours, theirs in zip(domain.features, model.domain.features, strict=True):
        if not _is_part_of(ours, theirs):
            raise Rejected(f"problem.domain is no part of the model's in {quote(ours.name)}")
    return model, domain


def _is_part_of(ours: Feature, theirs: Feature) -> bool:
    """Say whether every value of our feature is one of theirs, and means the same."""
    meanings = {(f.name, f.values, f.unseen_as, f.type == "date") for f in (ours, theirs)}
    return (
        len(meanings) == 1
        and ours.missing <= theirs.missing
        and (ours.type != "real" or theirs.type == "real")
        and theirs.span[0] <= ours.span[0]
        and ours.span[1] <= theirs.span[1]
    )
