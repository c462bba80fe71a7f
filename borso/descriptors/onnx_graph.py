"""Writing ONNX graphs whose linear layers run in floats or in 8-bit integers."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.float32]
Precision = Literal["float", "int8"]

_CONTRIBUTED = "com.microsoft"
_LOWEST_GELU = 0.171


@dataclass(frozen=True)
class Linear:
    """y = x weight' + bias, as PyTorch stores it."""

    weight: Floats
    """(outputs, inputs)"""
    bias: Floats


@dataclass(frozen=True)
class Bytes:
    """The tensor (values - zero) * steps, with one step for each row."""

    values: str
    zero: int
    steps: str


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

    def __init__(self, shape: tuple[int, ...], dtype: type, precision: Precision) -> None:
        self.input = "input"
        self._precision = precision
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

    def operand(self, x: str, *, from_gelu: bool = False) -> str | Bytes:
        """Ready `x`, (tokens, width), for `linear`.

        A few tokens of a trained transformer carry values hundreds of times larger than the
        others do. One step for the whole tensor would round the others to nothing.
        """
        if self._precision == "float":
            return x
        highest = self.apply("ReduceMax", x, [1])
        if from_gelu:
            zero = 16
            needed = np.float32(_LOWEST_GELU / zero)
        else:
            zero = 128
            needed = np.float32(1e-20)
            highest = self.apply("Max", highest, self.apply("Neg", self.apply("ReduceMin", x, [1])))
        steps = self.apply("Max", self.apply("Div", highest, np.float32(255 - zero)), needed)
        flat = self.apply("Reshape", steps, [-1])
        zeros = self.apply("Expand", np.uint8(zero), self.apply("Shape", flat))
        return Bytes(self.apply("QuantizeLinear", x, flat, zeros, axis=0), zero, steps)

    def linear(self, x: str | Bytes, layer: Linear) -> str:
        if isinstance(x, str):
            return self.apply("Gemm", x, layer.weight, layer.bias, transB=1)
        weight, steps = quantise_weights(layer.weight)
        product = self.apply(
            "MatMulIntegerToFloat",
            x.values,
            weight.T,
            np.float32(1),
            steps,
            np.uint8(x.zero),
            domain=_CONTRIBUTED,
        )
        return self.apply("Add", self.apply("Mul", product, x.steps), layer.bias)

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
