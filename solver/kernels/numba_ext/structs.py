"""Records of arrays that kernels pass as one pointer, and calls through an address.

Numba passes a tuple of arrays as seven arguments for each, and compiles a callee again into
every caller. Either would cost more than the work that a small kernel does.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.ccallback import CFunc
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

from exactree.solver.kernels.numba_ext.cache import KernelCache

_WORD = ir.IntType(64)
_CELLS = 5  # for each field: its value or address, and up to four extents


class Struct:
    """Fields are integers, contiguous arrays and other structs.

    Kernels may assign to the integers. Python may replace any field while no kernel runs.
    """

    def __init__(self, **fields: Any) -> None:
        kinds: list[tuple[str, Any]] = []
        numbers: list[int] = []
        for name, value in fields.items():
            if type(value) is int:  # most are, and need none of the general steps
                kinds.append((name, None))
                numbers += (value, 0, 0, 0, 0)
                continue
            kinds.append((name, kind := _kind_of(value)))
            numbers += _cells_of(value)
            if kind is not None:
                vars(self)[name] = value
        cells = np.array(numbers, np.int64).reshape(-1, _CELLS)
        vars(self).update(
            _cells=cells,
            _kinds=kinds,
            _positions={name: at for at, name in enumerate(fields)},
            _numba_type_=_struct_type(type(self).__name__, tuple(kinds)),
            address=cells.ctypes.data,
        )

    def keep(self, *structs: "Struct") -> None:
        """Keep alive those structs whose addresses are held as plain integers."""
        vars(self)["_kept"] = structs

    def __getattr__(self, name: str) -> Any:
        if name not in self._positions:
            raise AttributeError(name)
        return int(self._cells[self._positions[name], 0])

    def __setattr__(self, name: str, value: Any) -> None:
        at = self._positions[name]
        if (kind := _kind_of(value)) != self._kinds[at][1]:
            raise TypeError(f"{name} cannot change its type")
        if kind is None:
            self._cells[at, 0] = value
        else:
            self._cells[at], vars(self)[name] = _cells_of(value), value


def address_of(function: Callable[[Any, int], int], struct: Struct) -> int:
    """Compile `function(struct, number)` apart from its callers, who reach it with `call`."""
    return int(compiled_for(function, struct._numba_type_).address)


@intrinsic
def call(_context: Any, function: Any, struct: Any, number: Any) -> Any:
    """Call what `address_of` gave, with a struct's address and a number."""

    def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD, _WORD]).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], kind), arguments[1:])

    return types.int64(types.int64, types.int64, types.int64), generate


@functools.cache
def compiled_for(function: Callable[..., int], kind: "_StructType") -> Any:
    """Give what `address_of` gives the address of, for structs of one type."""
    options = {"_nrt": False, "error_model": "numpy"}
    compiled: Any = CFunc(function, ((kind, types.int64), types.int64), {}, options)
    compiled._cache = KernelCache(function)
    compiled.compile()
    return compiled


def _kind_of(value: Any) -> Any:
    """A stand-in for the Numba type, which is slow to hash. It is None for an integer."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise TypeError("a struct holds only contiguous arrays")
        return value.dtype, value.ndim
    return value._numba_type_ if isinstance(value, Struct) else None


def _cells_of(value: Any) -> tuple[int, ...]:
    if isinstance(value, np.ndarray):
        return (value.ctypes.data, *value.shape, 0, 0, 0, 0)[:_CELLS]
    return value.address if isinstance(value, Struct) else value, 0, 0, 0, 0


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, tuple):
        return types.Array(numba.from_dtype(kind[0]), kind[1], "C")
    return types.int64 if kind is None else kind


class _StructType(types.Type):
    def __init__(self, name: str, kinds: tuple[tuple[str, Any], ...]) -> None:
        self.kinds = kinds = tuple((field, _numba_type(kind)) for field, kind in kinds)
        # Compiled symbols are named after it, so it must tell the variants of a struct apart.
        elements = (str(getattr(kind, "dtype", kind)) for _, kind in kinds)
        super().__init__(name + "".join(element[0] + element[-1] for element in elements))

    @property
    def key(self) -> Any:
        return self.name, self.kinds

    def __hash__(self) -> int:
        return hash(self.name)


_struct_type = functools.cache(_StructType)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return types.int64 if name == "address" else dict(struct.kinds).get(name)


@unbox(_StructType)
def _unbox(_kind: Any, struct: Any, unboxing: Any) -> Any:
    address = unboxing.pyapi.object_getattr_string(struct, "address")
    value = unboxing.pyapi.long_as_longlong(address)
    unboxing.pyapi.decref(address)
    return NativeValue(value)


def _cell(builder: Any, struct: _StructType, address: Any, name: str, offset: int = 0) -> Any:
    at = [field for field, _ in struct.kinds].index(name) * _CELLS + offset
    return builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [_WORD(at)])


@lower_getattr_generic(_StructType)
def _get(context: Any, builder: Any, struct: _StructType, address: Any, name: str) -> Any:
    if name == "address":
        return address
    kind = dict(struct.kinds)[name]
    if kind == types.int64:
        return builder.load(_cell(builder, struct, address, name))

    def constant(offset: int) -> Any:
        value = builder.load(_cell(builder, struct, address, name, offset))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, _StructType):
        return constant(0)
    array = context.make_array(kind)(context, builder)
    shape = [constant(1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    data = builder.inttoptr(constant(0), array.data.type)
    shape, strides = cgutils.pack_array(builder, shape), cgutils.pack_array(builder, strides)
    populate_array(array, data, shape, strides, builder.extract_value(strides, kind.ndim - 1), None)
    return array._getvalue()


@lower_setattr_generic(_StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    value = context.cast(builder, arguments[1], signature.args[1], types.int64)
    builder.store(value, _cell(builder, signature.args[0], arguments[0], name))
