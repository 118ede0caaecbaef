"""A node of an ONNX graph, as plain data."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.formats import extras
from exactree.model.errors import InputError, quote

# ONNX's numbers for the types of elements
FLOAT, INT32, INT64, STRING, BOOL, DOUBLE = 1, 6, 7, 8, 9, 11

_NODES = (
    "nodes_treeids nodes_nodeids nodes_featureids nodes_modes nodes_values nodes_truenodeids "
    "nodes_falsenodeids nodes_missing_value_tracks_true nodes_hitrates base_values post_transform"
)
# The operators that the reader follows, each with the attributes that it follows or that cannot
# change a prediction. Any other is refused by name, since it might.
_ATTRIBUTES = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Min", "Max", "Exp", "Sigmoid", "Clip"), ""),
    **dict.fromkeys(("IsNaN", "Equal", "Not", "And", "Or", "Where"), ""),
    **dict.fromkeys(("Identity", "ArrayFeatureExtractor", "Slice"), ""),
    **dict.fromkeys(("Concat", "Gather", "Flatten"), "axis"),
    "ArgMax": "axis keepdims select_last_index",
    "Cast": "to saturate round_mode",  # the last two concern only floats of 8 bits
    "Constant": "value",
    "Reshape": "allowzero",
    "Scaler": "offset scale",
    "Imputer": "imputed_value_floats imputed_value_int64s replaced_value_float "
    "replaced_value_int64",
    "OneHotEncoder": "cats_int64s cats_strings zeros",
    "LabelEncoder": "keys_floats keys_int64s keys_strings keys_tensor values_floats values_int64s "
    "values_strings values_tensor default_float default_int64 default_string default_tensor",
    "TreeEnsembleClassifier": f"{_NODES} class_treeids class_nodeids class_ids class_weights "
    "classlabels_int64s classlabels_strings",
    "TreeEnsembleRegressor": f"{_NODES} target_treeids target_nodeids target_ids target_weights "
    "n_targets aggregate_function",
    "TreeEnsemble": "nodes_featureids nodes_modes nodes_splits nodes_truenodeids nodes_trueleafs "
    "nodes_falsenodeids nodes_falseleafs nodes_missing_value_tracks_true nodes_hitrates "
    "membership_values tree_roots leaf_targetids leaf_weights n_targets aggregate_function "
    "post_transform",
}


def ml_version(model: Any) -> int:
    """That of the set of operators `ai.onnx.ml`."""
    versions = (entry.version for entry in model.opset_import if entry.domain == "ai.onnx.ml")
    return max(versions, default=1)


class Operator:
    """`version` is that of `ai.onnx.ml` in its model."""

    def __init__(self, node: Any, version: int) -> None:
        if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise InputError(
                f"the operator {quote(f'{node.domain}.{node.op_type}')} is not supported"
            )
        if node.op_type not in _ATTRIBUTES:
            raise InputError(f"the operator {quote(node.op_type)} is not supported")
        known = set(_ATTRIBUTES[node.op_type].split())
        for given in node.attribute:
            if (name := given.name.removesuffix("_as_tensor")) not in known:
                cause = f"the attribute {quote(given.name)} is not supported"
                raise InputError(cause, f"operator {quote(node.op_type)}")
            known.remove(name)  # of two, it would be unclear which counts
        self._node, self.version = node, version
        self.kind: str = node.op_type
        self.inputs: list[str] = list(node.input)
        self.outputs: list[str] = list(node.output)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """A tensor is a flat list here, and bytes are text."""
        onnx = extras.require("onnx")
        plain = {}
        for given in self._node.attribute:
            value = onnx.helper.get_attribute_value(given)
            if isinstance(value, onnx.TensorProto):
                value = self.array(value).ravel().tolist()
            if isinstance(value, list) and value and isinstance(value[0], bytes):
                value = [entry.decode() for entry in value]
            name = given.name.removesuffix("_as_tensor")
            plain[name] = value.decode() if isinstance(value, bytes) else value
        return plain

    def tensor_type(self, name: str) -> int | None:
        """The type of an attribute's elements, if it is given as a tensor."""
        return next(
            (given.t.data_type for given in self._node.attribute if given.name == name), None
        )

    def listed(self, prefix: str, default: Any = None) -> Any:
        """The attribute of that name with any type, such as `keys_strings` for `keys_`."""
        return next((v for name, v in self.attributes.items() if name.startswith(prefix)), default)

    @staticmethod
    def array(tensor: Any) -> NDArray[np.generic]:
        if tensor.data_location == tensor.EXTERNAL:  # it would name a file to read
            raise InputError("external data is not supported")
        return extras.require("onnx").numpy_helper.to_array(tensor)
