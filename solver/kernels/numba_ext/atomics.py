"""Machine instructions on a cell of an integer array that threads share."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _cell(context: Any, builder: Any, cells: Any, arguments: Any) -> Any:
    data = context.make_array(cells)(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _update(operation: str) -> Any:
    def define(_context: Any, cells: Any, at: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> Any:
            cell = _cell(context, builder, cells, arguments)
            return builder.atomic_rmw(operation, cell, arguments[2], "acq_rel")

        return types.int64(cells, types.int64, types.int64), generate

    return intrinsic(define)


# Each takes (cells, at, value) and returns what the cell held before.
shared_add = _update("add")
shared_max = _update("max")
shared_min = _update("min")


@intrinsic
def shared_claim(_context: Any, cells: Any, at: Any, value: Any) -> Any:
    """Write the value if the cell holds 0, and say whether it did."""

    def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        cell = _cell(context, builder, cells, arguments)
        new = context.cast(builder, arguments[2], types.int64, cells.dtype)
        return builder.extract_value(
            builder.cmpxchg(cell, new.type(0), new, "acq_rel", "acquire"), 1
        )

    return types.boolean(cells, types.int64, types.int64), generate


@intrinsic
def prefetch(_context: Any, cells: Any, at: Any) -> Any:
    """Start to bring a cell into the cache."""

    def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> None:
        cell, number = _cell(context, builder, cells, arguments), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(cell, cgutils.voidptr_t), *map(number, (0, 3, 1))])

    return types.none(cells, types.int64), generate
