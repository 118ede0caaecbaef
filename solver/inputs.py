"""Models as a verb is given them, put on the domain that its options describe."""

from dataclasses import replace
from typing import Any

import numpy as np

from exactree.check.answers.regions import Space
from exactree.formats.domain_file import named_as_booleans, read_constraints
from exactree.formats.models import as_model
from exactree.model.alignment import with_booleans
from exactree.model.dataset import Dataset
from exactree.model.domain import Domain
from exactree.model.errors import InputError, placed, quote
from exactree.model.forest import Model, on_domain, require_outputs
from exactree.model.tree import Tree
from exactree.problem.options import DomainOptions, Scope


def read_model(model: Any, options: DomainOptions, data: Any) -> Model:
    model = with_booleans(as_model(model, data), named_as_booleans(options.constraints))
    if getattr(options, "keep", None) == "output":
        require_outputs(model)
    if options.missing or not any(feature.missing for feature in model.domain.features):
        return model
    features = tuple(replace(feature, missing=False) for feature in model.domain.features)
    # By way of the tree file, which drops each test's way for a missing value.
    return as_model(on_domain(model, replace(model.domain, features=features)).to_dict())


def start_tree(start: Any, domain: Domain) -> Tree:
    """A tree to go on from, put on the problem's domain."""
    tree = as_model(start)
    if not isinstance(tree, Tree):
        raise InputError("expected a tree, not a forest")
    for name in sorted(tree.tested):
        if domain.by_name.get(name) != tree.domain.by_name[name]:
            raise InputError(f"its feature {quote(name)} is not the problem's")
    return replace(tree, domain=domain)


def constrained(domain: Domain, constraints: list[dict[str, Any]] | None) -> Domain:
    return domain.with_constraints(read_constraints(constraints, domain)) if constraints else domain


def rows_in(domain: Domain, data: Any) -> Dataset:
    """The user's rows, each of which must have every feature and lie in the domain."""
    with placed("data"):
        return Dataset.within(domain, data, domain.by_name)


def counted_rows(domain: Domain, data: Any, missing: bool) -> tuple[Dataset, int]:
    """Give the user's rows that count, and how many do not. Without `missing`, none has a gap."""
    if missing:
        return rows_in(domain, data), 0
    features = tuple(replace(feature, missing=True) for feature in domain.features)
    every = rows_in(replace(domain, features=features, constraints=(), rows=None), data)
    is_whole = np.ones(every.height, np.bool_)
    for codes in every.columns.values():
        is_whole &= ~np.isnan(codes)
    if is_whole.all():
        return rows_in(domain, data), 0
    if not is_whole.any():
        raise InputError("the domain is empty: each of its rows has a gap", "missing")
    columns = {name: codes[is_whole] for name, codes in every.columns.items()}
    with placed("data, less its rows with gaps"):
        domain.require_inside(columns)
    return Dataset(domain, columns, int(is_whole.sum()), every.warnings), int((~is_whole).sum())


def scoped(domain: Domain, scope: Scope, data: Any, missing: bool) -> Domain:
    if scope == "domain" or (data is None and domain.rows is not None):
        return domain
    if data is None:
        raise InputError('the scope "data" needs rows, given as data', "scope")
    rows, _ = counted_rows(domain, data, missing)
    if rows.height == 0:
        raise InputError("the domain is empty: there are no rows", "data")
    return domain.with_rows(rows.columns)


def require_a_point(space: Space) -> None:
    if space.domain.rows is None and space.point_in({}) is None:
        raise InputError("the domain is empty: no point keeps all of them", "constraints")
