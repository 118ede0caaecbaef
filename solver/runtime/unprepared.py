"""The answer of a verb that meets a limit while it still reads its input."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from exactree.problem.results import Timed
from exactree.solver.runtime.run import Run, Unprepared

P = ParamSpec("P")
R = TypeVar("R", bound=Timed)

# What these fields say when nothing is known.
_UNKNOWN = {"status": "unknown", "answer": "unknown", "lower_bound": 0, "more_regions": True}


def unknown_if_unprepared(verb: Callable[P, R]) -> Callable[P, R]:
    """Makes a verb give a result of its usual type that claims nothing."""

    @wraps(verb)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> R:
        try:
            return verb(*arguments, **keywords)
        except Unprepared as stop:
            run = stop.run
        return _claiming_nothing(get_type_hints(verb)["return"], run)

    return guarded


def _claiming_nothing(kind: type[R], run: Run) -> R:
    options = dict(run.options)
    known: dict[str, Any] = {
        "engine": options.get("engine", "auto"),
        "scope": options.get("scope", "domain" if "constraints" in options else "data"),
        "minimized": options.get("objective"),
        "seconds": run.seconds,
        "stopped_by": run.stopped_by,
    }
    # A result repeats these of its options.
    repeated = ("keep", "splits", "max_size", "penalty", "tolerance", "claim", "norm", "within")
    known |= {name: options[name] for name in repeated if options.get(name) is not None}
    known |= _UNKNOWN
    return kind(
        **{
            name: known[name] if name in known else _empty(field.annotation)
            for name, field in kind.model_fields.items()
            if name in known or field.is_required()
        }
    )


def _empty(annotation: Any) -> Any:
    """Null where that is allowed, and else an empty list or dict, false or 0."""
    return None if type(None) in get_args(annotation) else (get_origin(annotation) or annotation)()
