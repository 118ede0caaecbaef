"""The operators before an ONNX graph's trees, run on one row of derived columns."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.formats import strict_json
from exactree.formats.importers import parts
from exactree.formats.importers.onnx.operators import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT32,
    INT64,
    STRING,
    Operator,
    ml_version,
)
from exactree.formats.importers.steps.derived import REFUSED, Derived, combined, gaps_of
from exactree.model.errors import InputError, placed, quote
from exactree.model.feature import Feature
from exactree.polling import poll

# Text has no gaps in ONNX, so converters write a gap as this word.
GAP_TEXT = "nan"
_NUMBERS = (FLOAT, DOUBLE, INT32, INT64)
_SIGNS = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Min": "min", "Max": "max"}
# By the type of a LabelEncoder's values: the attribute that has its default, and that one's own.
_DEFAULTS: dict[int, tuple[str, Any]] = {
    STRING: ("default_string", "_Unused"),
    INT64: ("default_int64", -1),
    FLOAT: ("default_float", -0.0),
    DOUBLE: ("", -0.0),
}
_MOST_CELLS = 20 * parts.MOST_FEATURES  # in all the tensors together


class Inputs(NamedTuple):
    """What the trees read: `columns` of the `raw` features, as numbers of the type `element`.

    `columns` is None where the trees read the one input itself. Its width may then be unstated,
    and `raw` is empty.
    """

    raw: list[Feature]
    columns: list[Derived] | None
    element: int
    is_integer: bool


class _Tensor(NamedTuple):
    """Unless it is constant, the first axis of `cells` is that of the rows, and has length 1."""

    cells: NDArray[np.object_]
    element: int
    has_rows: bool = True

    @property
    def numbers(self) -> NDArray[np.int64]:
        values = [int(cell.value) for cell in self.cells.ravel()]
        return np.array(values, np.int64).reshape(self.cells.shape)


def inputs_of(model: Any, name: str) -> Inputs:
    """`name` is the tensor that the trees read."""
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    given = {v.name: v.type.tensor_type for v in graph.input if v.name not in constants}
    needed, nodes = {name}, []
    for node in reversed(graph.node):  # they stand in the order in which they can run
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
            nodes.append(node)
    operators = [Operator(node, ml_version(model)) for node in reversed(nodes)]
    _require_safe_fusions(operators)
    names = {entry.key: entry.value for entry in model.metadata_props}.get("feature_names", "")
    stated = strict_json.loads(names) if names.startswith('["') else None
    raw = {key: _features(key, kind, stated, len(given) == 1) for key, kind in given.items()}
    features = [feature for listed in raw.values() for feature in listed]
    casts = [op.attributes["to"] for op in operators if op.kind == "Cast"]
    if len(given) == 1 and len(operators) == len(casts) <= 1 and not needed.isdisjoint(given):
        [element] = (kind.elem_type for kind in given.values())
        if element in _NUMBERS and casts in ([], [FLOAT], [element]):
            return Inputs(features, None, [element, *casts][-1], element in (INT32, INT64))
    if len({feature.name for feature in features}) != len(features) or not all(raw.values()):
        raise InputError("each input needs a stated width, and names that no other has")
    tensors = {key: _constant(tensor) for key, tensor in constants.items() if key in needed}
    for key, kind in given.items():
        cells = _array([_read(feature.name, kind.elem_type) for feature in raw[key]])
        tensors[key] = _Tensor(cells[None] if len(kind.shape.dim) > 1 else cells, kind.elem_type)
    room = _MOST_CELLS
    for node, operator in zip(reversed(nodes), operators, strict=True):
        poll()
        if operator.kind == "Constant":
            tensors[operator.outputs[0]] = _constant(node.attribute[0].t)
            continue
        with placed(f"operator {quote(operator.kind)}"):
            made = _run(operator, [tensors[key] if key else None for key in operator.inputs])
            if (room := room - made.cells.size) < 0:
                raise InputError(f"the graph's tensors hold more than {_MOST_CELLS} values")
        tensors[operator.outputs[0]] = made
    columns, element = list(tensors[name].cells.ravel()), tensors[name].element
    if element not in _NUMBERS:
        raise InputError("the trees need numbers")
    named_gaps = {column.source for column in columns if GAP_TEXT in column.listed}
    features = [replace(f, missing=True) if f.name in named_gaps else f for f in features]
    return Inputs(features, columns, element, is_integer=False)


def _require_safe_fusions(operators: list[Operator]) -> None:
    """ONNX Runtime fuses two LabelEncoders in a row, and overlooks a default that is a tensor."""
    encoders = {op.outputs[0]: op for op in operators if op.kind == "LabelEncoder"}
    for second in encoders.values():
        first = encoders.get(second.inputs[0])
        if first and "default_tensor" in first.attributes | second.attributes:
            cause = '"default_tensor" is not supported where two of them follow each other'
            raise InputError(cause, 'operator "LabelEncoder"')


def _features(name: str, kind: Any, stated: list[str] | None, is_alone: bool) -> list[Feature]:
    sizes = [dimension.dim_value for dimension in kind.shape.dim]
    if kind.elem_type not in (*_NUMBERS, STRING, BOOL) or len(sizes) > 2:
        cause = "only a matrix of float, double, int32, int64, string or bool is supported"
        raise InputError(cause, f"input {quote(name)}")
    width = 1 if len(sizes) == 1 and not is_alone else sizes[-1] if sizes else 0
    if width == 0 and not (is_alone and stated):
        return []
    names = parts.feature_names(stated if is_alone else None, width or len(stated or ()))
    if not is_alone:
        names = [name] if width == 1 else [f"{name}_{at}" for at in range(width)]
    if kind.elem_type == STRING:
        return [Feature(n, "categorical", ("(unseen)",), unseen_as="(unseen)") for n in names]
    if kind.elem_type in (FLOAT, DOUBLE):
        return [Feature(n, "real", missing=True) for n in names]
    return [Feature(n, "boolean" if kind.elem_type == BOOL else "integer") for n in names]


def _read(name: str, element: int) -> Derived:
    if element == STRING:
        return Derived(name).replaced(math.nan, GAP_TEXT)
    return _rounded(Derived(name), element)


def _constant(tensor: Any) -> _Tensor:
    values = Operator.array(tensor)
    if values.size > parts.MOST_FEATURES:
        raise InputError(f"a constant holds more than {parts.MOST_FEATURES} values")
    cells = _array([Derived.constant(value) for value in values.ravel().tolist()])
    return _Tensor(cells.reshape(values.shape), tensor.data_type, has_rows=False)


def _array(items: list[Any]) -> NDArray[np.object_]:
    return np.array(items, object)


def _rounded(column: Derived, element: int) -> Derived:
    """One operation in float64, rounded to float32, is that operation in float32."""
    return column.as_float32() if element == FLOAT else column


def _run(operator: Operator, operands: list[Any]) -> _Tensor:
    first = operands[0]
    if operator.kind == "Concat" and sum(t.cells.size for t in operands) > parts.MOST_FEATURES:
        raise InputError(f"it makes more than {parts.MOST_FEATURES} columns")
    if operator.kind in _MOVES:
        cells = np.asarray(_MOVES[operator.kind](operator, *operands), object)
        return _Tensor(cells, first.element, first.has_rows)
    if operator.kind == "OneHotEncoder":
        return _one_hot(operator, first)
    function, element, extra = _for_each_cell(operator, operands)
    arrays = [*(tensor.cells for tensor in operands if tensor is not None), *map(_array, extra)]
    has_rows = any(tensor.has_rows for tensor in operands if tensor is not None)
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    ranks = {t.cells.ndim for t in operands if t is not None and t.has_rows}
    if math.prod(shape) > parts.MOST_FEATURES or (
        has_rows and (shape[0], ranks) != (1, {len(shape)})
    ):
        raise InputError("its operands' shapes would mix rows")
    with np.errstate(invalid="ignore"):  # NaN stands for a gap, and comparing it sets that flag
        cells = np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)
    return _Tensor(cells, element, has_rows)


def _for_each_cell(
    operator: Operator, operands: list[Any]
) -> tuple[Callable[..., Derived], int, list[list[Any]]]:
    """The function, the type of its result, and the attributes that are further operands."""
    kind, given, element = operator.kind, operator.attributes, operands[0].element
    if kind in _SIGNS and element in (FLOAT, DOUBLE):
        return lambda a, b: _rounded(a.calculated(_SIGNS[kind], b), element), element, []
    if kind == "Clip":
        signs = [s for s, t in zip(("max", "min"), operands[1:], strict=False) if t is not None]
        return partial(_clipped, signs), element, []
    if kind == "Scaler":
        return (
            partial(_scaled, element),
            FLOAT,
            [_by_column(given[key], operands[0]) for key in ("offset", "scale")],
        )
    if kind == "Imputer":
        name = "int64" if element in (INT32, INT64) else "float"
        old = given.get(f"replaced_value_{name}", 0)
        stand_ins = _by_column(given[f"imputed_value_{name}s"], operands[0])
        return lambda x, new: x.replaced(old, new), element, [stand_ins]
    if kind == "Cast":
        return partial(_cast, element, given["to"]), given["to"], []
    if kind == "LabelEncoder":
        return _label_encoder(operator)
    if kind == "Where":
        return Derived.chosen, operands[1].element, []
    if kind in _TRUTHS:
        return _TRUTHS[kind], BOOL, []
    raise InputError("it is not supported before the trees")


def _by_column(numbers: list[Any], tensor: _Tensor) -> list[Any]:
    if len(numbers) != 1 and tensor.cells.shape[1:] != (len(numbers),):
        raise InputError("an attribute needs one number, or one for each column of a matrix")
    return numbers


def _clipped(signs: list[str], column: Derived, *ends: Derived) -> Derived:
    for sign, end in zip(signs, ends, strict=True):
        column = column.calculated(sign, end)
    return column


def _scaled(element: int, column: Derived, offset: float, scale: float) -> Derived:
    if element == DOUBLE:
        return column.calculated("-", offset).calculated("*", scale).as_float32()
    centred = column.as_float32().calculated("-", offset).as_float32()
    return centred.calculated("*", scale).as_float32()


def _cast(was: int, now: int, column: Derived) -> Derived:
    if now != was and (STRING in (was, now) or now not in (*_NUMBERS, BOOL)):
        raise InputError("only numbers and truths can be cast")
    if now == BOOL:
        return _TRUTHS["Not"](column.is_among([0]))
    if now in (INT32, INT64) and was in (FLOAT, DOUBLE):  # what NaN becomes is not defined
        return combined(np.trunc, column.kind, column).refusing(column, gaps_of)
    return _rounded(column, now)


def _label_encoder(operator: Operator) -> tuple[Callable[..., Derived], int, list[list[Any]]]:
    """Of equal keys the first counts. NaN matches itself only from version 4 on."""
    keys, values, given = operator.listed("keys_"), operator.listed("values_"), operator.attributes
    element = operator.tensor_type("values_tensor")
    element = element or {str: STRING, int: INT64, float: FLOAT}[type(values[0])]
    if element not in _DEFAULTS:
        raise InputError("only values of float, double, int64 or string are supported")
    name, other = _DEFAULTS[element]
    [other] = given.get("default_tensor", [given.get(name, other)])
    table: dict[Any, Any] = {}
    for key, value in zip(keys, values, strict=True):
        table.setdefault(key if key == key else None, value)
    gap = table.pop(None, other)
    gap = gap if operator.version >= 4 else other
    return lambda column: column.looked_up(table, other, gap), element, []


def _one_hot(operator: Operator, tensor: _Tensor) -> _Tensor:
    categories = operator.listed("cats_")
    if tensor.cells.size * len(categories) > parts.MOST_FEATURES:
        raise InputError(f"it makes more than {parts.MOST_FEATURES} columns")
    other = -1 if operator.attributes.get("zeros", 1) else REFUSED
    cells = []
    for column in tensor.cells.ravel():
        column = column if tensor.element == STRING else _cast(tensor.element, INT64, column)
        position = column.looked_up({v: at for at, v in enumerate(categories)}, other, other)
        cells += [
            position.entry_of(np.arange(len(categories) + 1) == at) for at in range(len(categories))
        ]
    return _Tensor(_array(cells).reshape(*tensor.cells.shape, -1), FLOAT, tensor.has_rows)


def _equal(a: Derived, b: Derived) -> Derived:
    return b.is_among([a.value]) if a.source is None else a.is_among([b.value])


def _across(tensor: _Tensor, axis: int) -> int:
    if tensor.has_rows and axis % tensor.cells.ndim == 0:
        raise InputError("it would mix rows")
    return axis


def _taken(tensor: _Tensor, positions: NDArray[np.int64], axis: int) -> Any:
    if tensor.cells.size // tensor.cells.shape[axis] * positions.size > parts.MOST_FEATURES:
        raise InputError(f"it makes more than {parts.MOST_FEATURES} columns")
    return tensor.cells.take(positions, _across(tensor, axis))


def _reshaped(operator: Operator, tensor: _Tensor, shape: _Tensor) -> Any:
    if operator.attributes.get("allowzero") and 0 in shape.numbers:
        raise InputError('the attribute "allowzero" is not supported')
    sizes = [size or tensor.cells.shape[at] for at, size in enumerate(shape.numbers.tolist())]
    cells = tensor.cells.reshape(sizes)
    if tensor.has_rows and len(cells) != 1:
        raise InputError("it would mix rows")
    return cells


def _sliced(operator: Operator, tensor: _Tensor, *operands: _Tensor) -> Any:
    starts, ends, axes, *steps = (operand.numbers.tolist() for operand in operands)
    index = [slice(None)] * tensor.cells.ndim
    for at, axis in enumerate(axes):
        index[_across(tensor, axis)] = slice(starts[at], ends[at], steps[0][at] if steps else 1)
    return tensor.cells[tuple(index)]


_TRUTHS: dict[str, Callable[..., Derived]] = {
    "IsNaN": Derived.is_missing,
    "Equal": _equal,
    "Not": lambda truth: Derived.constant(1).calculated("-", truth),
    "And": lambda a, b: a.calculated("min", b),
    "Or": lambda a, b: a.calculated("max", b),
}
_MOVES: dict[str, Callable[..., Any]] = {
    "Identity": lambda _, tensor: tensor.cells,
    "Concat": lambda op, *tensors: np.concatenate(
        [tensor.cells for tensor in tensors], _across(tensors[0], op.attributes["axis"])
    ),
    "Gather": lambda op, tensor, at: _taken(tensor, at.numbers, op.attributes.get("axis", 0)),
    "ArrayFeatureExtractor": lambda _, tensor, at: _taken(tensor, at.numbers.ravel(), -1),
    "Reshape": _reshaped,
    "Flatten": lambda op, t: t.cells.reshape(
        math.prod(t.cells.shape[: _across(t, op.attributes.get("axis", 1))]), -1
    ),
    "Slice": _sliced,
}
