"""What the types of a caller's arrays mean to the library that a model came from.

A table of ours holds float64 and one kind of gap. Libraries compute in the type that they are
given, and scikit-learn tells None from NaN.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.model.domain import Domain
from exactree.model.errors import InputError, quote

_LAST_EXACT_IN_FLOAT32 = 2**24


def typed_columns(names: Sequence[str], data: Any) -> dict[str, NDArray[Any]]:
    """Give the columns of a dataframe, an array or one row of those, each in its own type.

    Rows in any other form have no types. A sparse matrix's columns are left empty.
    """
    if hasattr(data, "toarray"):
        return dict.fromkeys(names, np.empty(0, data.dtype))
    if hasattr(data, "to_frame") and hasattr(data, "iloc"):
        data = data.to_frame().T
    if hasattr(data, "columns") and hasattr(data, "__getitem__"):
        named = {str(name): name for name in data.columns}
        if named.keys().isdisjoint(names) and len(named) == len(names):
            named = dict(zip(names, named.values(), strict=True))
        return {name: np.asarray(data[named[name]]).ravel() for name in names if name in named}
    if isinstance(data, np.ndarray) and data.ndim in (1, 2) and data.shape[-1] == len(names):
        return dict(zip(names, np.atleast_2d(np.asarray(data)).T, strict=True))
    return {}


def has_rounded_integers(domain: Domain, data: Any) -> bool:
    """Say whether the model's library would read these rows as other numbers."""
    is_array = isinstance(data, np.ndarray) or hasattr(data, "toarray")
    if not (domain.rounds_integers and is_array and data.dtype.kind in "iu"):
        return False
    held = data if isinstance(data, np.ndarray) else data.tocoo().data
    return bool(max(-int(held.min(initial=0)), held.max(initial=0)) > _LAST_EXACT_IN_FLOAT32)


def require_known_gaps(domain: Domain, data: Any) -> None:
    """Refuse a gap of another kind than a Pipeline was fitted on, which it takes for a value."""
    columns = typed_columns(list(domain.by_name), data) if domain.gaps else {}
    for name, kind in domain.gaps:
        if name not in columns or columns[name].dtype.kind not in ("O" if kind == "NaN" else "Of"):
            continue
        for at, value in enumerate(columns[name].tolist()):
            if (found := _kind_of_gap(value)) not in (None, kind):
                cause = f"the Pipeline does not take {found} for a gap; write its gaps as {kind}"
                raise InputError(cause, f"column {quote(name)}, row {at + 1}")


def doubts_about_types(domain: Domain, data: Any) -> Iterator[str]:
    """Name the first column that a Pipeline would scale in another type than its import does."""
    columns = typed_columns(list(domain.by_name), data) if domain.scaled_in else {}
    types = {name: columns[name].dtype for name, _ in domain.scaled_in if name in columns}
    for name, kind in domain.scaled_in:
        # Beside wider columns, a narrow one is scaled in the wider type.
        if name in types and types[name].kind == "f" and kind not in map(str, types.values()):
            yield (
                f"column {quote(name)} is {types[name]}, and the Pipeline was imported for {kind}, "
                "so it may answer otherwise at a threshold; give a verb the Pipeline itself, with "
                "these rows as data"
            )
            return


def _kind_of_gap(value: Any) -> str | None:
    if value is None:
        return "None"
    if type(value).__name__ == "NAType":
        return "pandas.NA"
    return "NaN" if isinstance(value, float | np.floating) and value != value else None
