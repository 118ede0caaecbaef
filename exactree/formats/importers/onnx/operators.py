"""A node of an ONNX graph, as plain data."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.formats import extras
from exactree.model.errors import InputError, quote

# ONNX's numbers for the types of elements
FLOAT, INT32, INT64, STRING, BOOL, DOUBLE = 1, 6, 7, 8, 9, 11


class Operator:
    def __init__(self, node: Any) -> None:
        if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise InputError(
                f"the operator {quote(f'{node.domain}.{node.op_type}')} is not supported"
            )
        self._node = node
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

    def listed(self, prefix: str, default: Any = None) -> Any:
        """The attribute of that name with any type, such as `keys_strings` for `keys_`."""
        return next((v for name, v in self.attributes.items() if name.startswith(prefix)), default)

    @staticmethod
    def array(tensor: Any) -> NDArray[np.generic]:
        if tensor.data_location == tensor.EXTERNAL:  # it would name a file to read
            raise InputError("external data is not supported")
        return extras.require("onnx").numpy_helper.to_array(tensor)
