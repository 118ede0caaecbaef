"""Vectors of 16 numbers for kernels. LLVM splits them to fit the processor's registers.

Operators work lane by lane, and a plain number stands for itself in every lane. A comparison
gives a *mask*: an integer with one bit for each lane. Several vectors can be `joined` into a wide
one, so that a formula is written once for all of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_INDEX = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"vector_{lanes}_{dtype}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    number = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(blank, number, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, vector.lanes)(None))


def _pointer(context: Any, builder: Any, kinds: Any, arguments: Any, lanes: int) -> Any:
    array, at = arguments[:2]
    if context.enable_boundscheck:
        length = builder.extract_value(
            context.make_array(kinds[0])(context, builder, array).shape, 0
        )
        cgutils.do_boundscheck(context, builder, builder.add(at, at.type(lanes - 1)), length)
    first = builder.gep(context.make_array(kinds[0])(context, builder, array).data, [at])
    vector = context.get_value_type(_Vector(kinds[0].dtype, lanes))
    return builder.bitcast(first, vector.as_pointer())


@intrinsic
def load(_context: Any, array: Any, at: Any) -> Any:
    """`array[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args, arguments, LANES), align=1)

    return _Vector(array.dtype)(array, types.int64), generate


@intrinsic
def load_like(_context: Any, array: Any, at: Any, like: Any) -> Any:
    """As `load`, with as many lanes as another vector has."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _pointer(context, builder, signature.args, arguments, like.lanes)
        return builder.load(place, align=1)

    return _Vector(array.dtype, like.lanes)(array, types.int64, like), generate


@intrinsic
def store(_context: Any, array: Any, at: Any, vector: Any) -> Any:
    lanes = getattr(vector, "lanes", LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = _spread(context, builder, arguments[2], vector, _Vector(array.dtype, lanes))
        place = _pointer(context, builder, signature.args, arguments, lanes)
        builder.store(value, place, align=1)

    return types.none(array, types.int64, vector), generate


@intrinsic
def splat(_context: Any, number: Any, like: Any) -> Any:
    """The number in every lane, in the element type of an array or a vector."""
    vector = _Vector(like.dtype, getattr(like, "lanes", LANES))
    return vector(number, like), lambda c, b, _s, given: _spread(c, b, given[0], number, vector)


@intrinsic
def widen(_context: Any, vector: Any, like: Any) -> Any:
    """Convert to the element type of an array. Only integers may round, and only in float32."""
    wide = _Vector(like.dtype, vector.lanes)

    def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        if wide == vector:
            return arguments[0]
        convert = builder.sitofp if wide.is_float else builder.sext
        convert = builder.fpext if vector.is_float else convert
        return convert(arguments[0], context.get_value_type(wide))

    return wide(vector, like), generate


@intrinsic
def choose(_context: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes of the mask, and `other` in the rest."""
    vector = chosen if isinstance(chosen, _Vector) else other

    def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(vector.lanes))
        lanes = builder.bitcast(bits, ir.VectorType(ir.IntType(1), vector.lanes))
        first = _spread(context, builder, arguments[1], chosen, vector)
        return builder.select(lanes, first, _spread(context, builder, arguments[2], other, vector))

    return vector(types.int64, chosen, other), generate


@intrinsic
def unless_below(_context: Any, vector: Any, counts: Any, least: Any, other: Any) -> Any:
    """As `choose(counts >= least, vector, other)`, also for more lanes than a mask has bits."""

    def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        floor = _spread(context, builder, arguments[2], least, counts)
        rest = _spread(context, builder, arguments[3], other, vector)
        return builder.select(builder.icmp_signed(">=", arguments[1], floor), arguments[0], rest)

    return vector(vector, counts, least, other), generate


@intrinsic
def joined(_context: Any, first: Any, second: Any) -> Any:
    """The lanes of one vector, and then those of another like it."""

    def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, _places(0, 2 * first.lanes))

    return _Vector(first.dtype, 2 * first.lanes)(first, second), generate


@intrinsic
def halves(_context: Any, vector: Any) -> Any:
    """The two vectors that `joined` makes this one of."""
    half = _Vector(vector.dtype, vector.lanes // 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = (_places(first, half.lanes) for first in (0, half.lanes))
        parts = [builder.shuffle_vector(arguments[0], arguments[0], each) for each in places]
        return context.make_tuple(builder, signature.return_type, parts)

    return UniTuple(half, 2)(vector), generate


def _places(first: int, count: int) -> Any:
    return ir.VectorType(_INDEX, count)(list(range(first, first + count)))


@intrinsic
def bytes_of(_context: Any, bits: Any) -> Any:
    """An int32 vector whose 64 bytes are the bits of an integer, from the lowest."""

    def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        flags = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), 4 * LANES))
        spread = builder.zext(flags, ir.VectorType(ir.IntType(8), 4 * LANES))
        return builder.bitcast(spread, ir.VectorType(_INDEX, LANES))

    return _Vector(types.int32)(types.int64), generate


def _builtin(name: str, reduces: bool = False) -> Any:
    def define(_context: Any, vector: Any) -> Any:
        def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
            kind = arguments[0].type
            signature = ir.FunctionType(kind.element if reduces else kind, [kind])
            full_name = f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}"
            function = cgutils.get_or_insert_function(builder.module, signature, full_name)
            return builder.call(function, arguments)

        return (vector.dtype if reduces else vector)(vector), generate

    return intrinsic(define)


# These three take integers only.
count_bits = _builtin("ctpop")
greatest = _builtin("vector.reduce.smax", reduces=True)
least = _builtin("vector.reduce.smin", reduces=True)


@intrinsic
def greatest_real(_context: Any, vector: Any) -> Any:
    """As `greatest`, for floats among which there is no NaN."""

    def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        name = f"llvm.vector.reduce.fmax.v{LANES}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind.element, [kind])
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return vector.dtype(vector), generate


@intrinsic
def log(_context: Any, vector: Any) -> Any:
    """The natural logarithm of positive floats, to within a few units in the last place.

    With x = m × 2^e and m between √½ and √2, it sums the series of 2 atanh((m - 1) / (m + 1)).
    LLVM's own would call the C library once for each lane.
    """
    width = vector.dtype.bitwidth
    fraction_bits, terms = {32: (23, 5), 64: (52, 11)}[width]
    low_end = int(np.array(math.sqrt(0.5), f"float{width}").view(f"int{width}"))

    def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        lanes, fused = vector.lanes, {"flags": ["contract"]}
        floats, integers = arguments[0].type, ir.VectorType(ir.IntType(width), lanes)
        bits, shift = builder.bitcast(arguments[0], integers), integers([fraction_bits] * lanes)
        exponent = builder.ashr(builder.sub(bits, integers([low_end] * lanes)), shift)
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), floats)
        one = floats([1.0] * lanes)
        ratio = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
        square, series = builder.fmul(ratio, ratio), floats([2 / (2 * terms - 1)] * lanes)
        for odd in range(2 * terms - 3, 0, -2):
            product = builder.fmul(series, square, **fused)
            series = builder.fadd(product, floats([2 / odd] * lanes), **fused)
        if width > 32:  # processors convert narrow integers far faster
            exponent = builder.trunc(exponent, ir.VectorType(_INDEX, lanes))
        whole = builder.fmul(builder.sitofp(exponent, floats), floats([math.log(2)] * lanes))
        return builder.fadd(whole, builder.fmul(ratio, series, **fused), **fused)

    return vector(vector), generate


def _define(operation: Any, emit: Callable[[Any, bool, Any, Any], Any], mask: bool = False) -> None:
    def vector_among(first: Any, second: Any) -> Any:
        vectors = {kind for kind in (first, second) if isinstance(kind, _Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def typer(first: Any, second: Any) -> Any:
        vector = vector_among(first, second)
        return types.int64 if mask and vector is not None else vector

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = vector_among(*signature.args)
        given = zip(arguments, signature.args, strict=True)
        operands = (_spread(context, builder, value, kind, vector) for value, kind in given)
        result = emit(builder, vector.is_float, *operands)
        if mask:
            return builder.zext(builder.bitcast(result, ir.IntType(LANES)), ir.IntType(64))
        return result

    type_callable(operation)(lambda _context: typer)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(operation, *kinds)(lower)


def _arithmetic(name: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, is_float, a, b: getattr(builder, "f" * is_float + name)(a, b)


def _comparison(sign: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, is_float, a, b: (
        builder.fcmp_ordered if is_float else builder.icmp_signed
    )(sign, a, b)


def _extreme(sign: str) -> Callable[[Any, bool, Any, Any], Any]:
    compare = _comparison(sign)
    return lambda builder, is_float, a, b: builder.select(compare(builder, is_float, a, b), a, b)


def larger(first: Any, second: Any) -> Any:
    """Lane by lane. Only kernels can call it."""


def smaller(first: Any, second: Any) -> Any:
    """Lane by lane. Only kernels can call it."""


_define(operator.add, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, _arithmetic("mul"))
_define(operator.truediv, _arithmetic("div"))
_define(operator.and_, _arithmetic("and_"))
_define(operator.or_, _arithmetic("or_"))
_define(operator.lshift, _arithmetic("shl"))
_define(operator.rshift, _arithmetic("lshr"))
_define(operator.lt, _comparison("<"), mask=True)
_define(operator.ge, _comparison(">="), mask=True)
_define(larger, _extreme(">"))
_define(smaller, _extreme("<"))
