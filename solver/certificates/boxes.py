"""Evidence of the kind `boxes`, for `prove`, `equivalent`, `explain` and `recourse`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.forests.regions import Region
from exactree.check.certificates.packing import MOST_NUMBERS, packed_table
from exactree.model.document import model_to_dict
from exactree.model.domain import Domain
from exactree.model.errors import InputError
from exactree.polling import polling
from exactree.solver import kernels
from exactree.solver.certificates.shortfall import BY_LIMIT
from exactree.solver.runtime.run import Run, Stopped

Cases = NDArray[np.int64]  # [case, field]
T = TypeVar("T")
_FIRST_ENTRIES = 64


class NotEmpty(Exception):
    """A region has a point that the verifier cannot rule out."""


def attempted(write: Callable[[], T], run: Run) -> tuple[T | None, str]:
    """Give what `write` makes in the time that is left, or else None and the reason."""
    try:
        with polling(run.poll_late):
            return write(), ""
    except (InputError, Rejected) as error:
        return None, f"its problem cannot be written down ({error})"
    except NotEmpty:
        return None, "the verifier's rules, with their rounding, do not reach it"
    except (Stopped, MemoryError) as stop:
        run.halt_after(stop)
    return None, BY_LIMIT[run.stopped_by or "time"]


def written_domain(domain: Domain) -> dict[str, Any]:
    written = model_to_dict(domain, "classification", None, {}, {})
    written.setdefault("constraints", [])
    return {key: written[key] for key in ("features", "constraints", "rows") if key in written}


def cases_of(regions: Iterable[Region], run: Run) -> list[Cases]:
    """Give the cases that close these regions. It raises NotEmpty if none do."""
    return [part for region in regions for part in _cases_of(region, run)]


def written_cases(parts: Sequence[Cases], run: Run) -> dict[str, str]:
    with run.loading_code():
        from exactree.check.certificates.forests.cases import CASE_FIELDS

    return packed_table(np.concatenate([np.zeros((0, 3), np.int64), *parts]), CASE_FIELDS)


def _cases_of(region: Region, run: Run) -> list[Cases]:
    kernels.load("box_cases", run)
    from exactree.check.certificates.forests import boxes, cases
    from exactree.solver.kernels.certificates import boxes as kernel

    space, parts, count = cases.space_of(region), list[Cases](), 0
    stack, scratch = boxes.new_stack(space, region.box, _FIRST_ENTRIES), kernel.new_scratch(space)
    batch = np.zeros((cases.cases_between_polls(space), 3), np.int64)
    while stack.cells[boxes.TOP]:
        run.poll()
        if stack.cells[boxes.TOP] == len(stack.boxes):
            if 2 * len(stack.boxes) * cases.entry_bytes(space) > cases.MOST_STACK_BYTES:
                raise MemoryError
            stack = stack._replace(
                boxes=np.concatenate([stack.boxes] * 2), live=np.concatenate([stack.live] * 2)
            )
        stack.cells[boxes.CASE] = 0
        outcome = kernel.write_cases(space, stack, scratch, batch)
        top = stack.cells[boxes.TOP]
        if outcome == boxes.MUST_ASK and not region.is_cleared_by_the_model(stack.boxes[top]):
            raise NotEmpty
        parts.append(batch[: stack.cells[boxes.CASE]].copy())
        if (count := count + len(parts[-1])) > MOST_NUMBERS:
            raise MemoryError
    return parts
