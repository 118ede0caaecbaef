"""The one tree ensemble that lies between an ONNX graph's input and its first output."""

from typing import Any, NamedTuple

from exactree.formats import extras, strict_json
from exactree.model.errors import InputError, quote

_ENSEMBLES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")
_FLOAT, _INT32, _INT64, _DOUBLE = 1, 6, 7, 11


class Ensemble(NamedTuple):
    """With a `lookup`, the ensemble gives the position in it of the prediction."""

    attributes: dict[str, Any]
    is_classifier: bool
    is_double: bool
    is_integer: bool
    width: int
    names: list[str] | None
    output: str
    lookup: list[Any] | None


def read_ensemble(content: bytes) -> Ensemble:
    onnx = extras.require("onnx")
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise InputError("the file is damaged") from None

    def plain(value: Any) -> Any:
        if isinstance(value, onnx.TensorProto):
            if value.data_location == value.EXTERNAL:  # it would name a file to read
                raise InputError("external data is not supported")
            value = onnx.numpy_helper.to_array(value).ravel().tolist()
        if isinstance(value, list):
            return [entry.decode() if isinstance(entry, bytes) else entry for entry in value]
        return value.decode() if isinstance(value, bytes) else value

    graph = model.graph
    if not graph.output:
        raise InputError("the graph has no output")
    makers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    name, lookup, is_cut = graph.output[0].name, None, False
    while (node := makers.pop(name)).op_type not in _ENSEMBLES:
        name = node.input[0]
        if node.op_type == "Gather" and lookup is None and name in constants:
            name, lookup = node.input[1], plain(constants[name])
        elif node.op_type == "Cast" and node.attribute[0].i == _INT64:
            is_cut = lookup is None
        elif node.op_type not in ("Identity", "Reshape"):
            raise InputError(f"the operator {quote(node.op_type)} is not supported")
    is_classifier = node.op_type == _ENSEMBLES[0]
    if name != node.output[0] or (lookup is not None if is_classifier else is_cut):
        raise InputError("the graph's first output is not the ensemble's prediction")
    name, cast = node.input[0], None
    if (source := makers.get(name)) is not None and source.op_type == "Cast":
        name, cast = source.input[0], {a.name: a.i for a in source.attribute}["to"]
    if (source := makers.get(name)) is not None:
        raise InputError(f"the operator {quote(source.op_type)} before the trees is not supported")
    tensor = {given.name: given for given in graph.input}[name].type.tensor_type
    if tensor.elem_type not in (_FLOAT, _DOUBLE, _INT32, _INT64):
        raise InputError("only an input of float, double, int32 or int64 is supported")
    if cast not in (None, _FLOAT, tensor.elem_type):
        raise InputError("before the trees, only a Cast to float is supported")
    attributes = {
        given.name.removesuffix("_as_tensor"): plain(onnx.helper.get_attribute_value(given))
        for given in node.attribute
    }
    names = {entry.key: entry.value for entry in model.metadata_props}.get("feature_names", "")
    return Ensemble(
        attributes,
        is_classifier,
        (cast or tensor.elem_type) == _DOUBLE,
        tensor.elem_type in (_INT32, _INT64),
        tensor.shape.dim[-1].dim_value if tensor.shape.dim else 0,
        strict_json.loads(names) if names.startswith('["') else None,
        graph.output[0].name,
        lookup,
    )
