"""Writing ONNX graphs whose linear layers run in floats or in 8-bit integers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from borso.arrays import Floats

Precision = Literal["float", "int8"]
Rounding = Literal["none", "tensor", "gelu"]
"""How a layer's input becomes bytes: not at all, with one step for the whole tensor, or, coming
from a GELU, with a step for each token and few values below zero."""

_CONTRIBUTED = "com.microsoft"
_GELU_DIP = 0.171
"""How far below zero a GELU goes."""


@dataclass(frozen=True)
class Linear:
    """y = x weight' + bias, as PyTorch stores it."""

    weight: Floats
    """(outputs, inputs)"""
    bias: Floats


def quantise_weights(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return integers shaped like `weight` and one step for each of its rows.

    Processors without VNNI add the products of neighbouring inputs in 16 bits, and saturate. With
    inputs of up to 255, that cannot happen while neighbouring weights add up to at most 128, so
    every processor computes the same sums. It costs half a bit, where 7-bit weights cost a whole.
    """
    single = np.abs(weight).max(axis=1)
    paired = np.abs(weight[:, 1:] + weight[:, :-1]).max(axis=1)
    steps = np.maximum(np.maximum(single, paired) / 127, 1e-20).astype(np.float32)
    return np.rint(weight / steps[:, None]).astype(np.int8), steps


class Graph:
    """A graph with one input, `input`. Tensors are known by the names that the methods return."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self.input = "input"
        self._declared_input = helper.make_tensor_value_info(
            self.input, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
        )
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Add a node. An input that is not a name is a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def linear(self, x: str, layer: Linear, rounding: Rounding = "none") -> str:
        """From (tokens, inputs) to (tokens, outputs)."""
        if rounding == "none":
            return self.apply("Gemm", x, layer.weight, layer.bias, transB=1)
        weight, weight_steps = quantise_weights(layer.weight)
        if rounding == "tensor":
            inputs = (x, weight.T, weight_steps, "", layer.bias)
            return self.apply("DynamicQuantizeMatMul", *inputs, domain=_CONTRIBUTED)

        zero = np.uint8(16)
        steps = self.apply("Div", self.apply("ReduceMax", x, [1]), np.float32(255 - zero))
        steps = self.apply("Max", steps, np.float32(_GELU_DIP / zero))
        flat = self.apply("Reshape", steps, [-1])
        zeros = self.apply("Expand", zero, self.apply("Shape", flat))
        rounded = self.apply("QuantizeLinear", x, flat, zeros, axis=0)
        operands = (rounded, weight.T, np.float32(1), weight_steps, zero)
        product = self.apply("MatMulIntegerToFloat", *operands, domain=_CONTRIBUTED)
        return self.apply("Add", self.apply("Mul", product, steps), layer.bias)

    def serialise(self, output: str) -> bytes:
        declared = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(
            self._nodes, "tower", [self._declared_input], [declared], self._constants
        )
        operators = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIBUTED, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=10)
        return bytes(model.SerializeToString())

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
