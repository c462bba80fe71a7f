"""The pre-norm transformer that SigLIP 2's two towers and DINOv2 share, as ONNX nodes.

Each block computes x += attention(norm(x)), then x += mlp(norm(x)), on (tokens, width).

Three things let 8-bit integers follow the floats, none of which needs calibration pictures:

- The first block stays in floats. There a soft or blank picture's patches differ so little that
  rounding would be most of what the later blocks see.
- Inside the MLP a few tokens carry values hundreds of times larger than the others do, so there
  each token is rounded with a step of its own.
- A few channels do the same, so they are mixed with their neighbours before rounding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from borso.arrays import Floats
from borso.descriptors.onnx_graph import Graph, Linear, Precision

_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4) / 4
"""(16, 16), orthogonal and symmetric."""


@dataclass(frozen=True)
class Design:
    heads: int
    epsilon: float
    gelu: Literal["tanh", "none"]
    """How GELU is approximated."""


@dataclass(frozen=True)
class Norm:
    gain: Floats
    bias: Floats


@dataclass(frozen=True)
class Mlp:
    norm: Norm
    expand: Linear
    contract: Linear


@dataclass(frozen=True)
class Block:
    norm: Norm
    query: Linear
    key: Linear
    value: Linear
    output: Linear
    mlp: Mlp


def scaled(layer: Linear, factors: Floats | float) -> Linear:
    """The layer whose outputs are this one's times `factors`."""
    column = np.asarray(factors, np.float32).reshape(-1, 1)
    return Linear(layer.weight * column, layer.bias * column[:, 0])


def embed_patches(graph: Graph, kernel: Linear, side: int, mean: Floats, deviation: Floats) -> str:
    """From the graph's input, (side, side, 3) bytes, to (patches, width).

    `kernel.weight` is the convolution's, (width, 3, patch, patch).
    """
    width, _, patch, _ = kernel.weight.shape
    across = side // patch
    x = graph.apply("Reshape", graph.input, [across, patch, across, patch * 3])
    x = graph.apply("Reshape", graph.apply("Transpose", x, perm=[0, 2, 1, 3]), [across**2, -1])
    x = graph.apply("Sub", graph.apply("CastLike", x, mean), np.tile(255 * mean, patch**2))
    weight = kernel.weight.transpose(0, 2, 3, 1) / (255 * deviation)
    return graph.linear(x, Linear(weight.reshape(width, -1), kernel.bias))


def normalise(graph: Graph, x: str, norm: Norm, design: Design) -> str:
    return graph.apply("LayerNormalization", x, norm.gain, norm.bias, epsilon=design.epsilon)


def transform(
    graph: Graph,
    x: str,
    blocks: Sequence[Block],
    design: Design,
    precision: Precision,
    token: int | None = None,
) -> str:
    """Run the blocks. Given `token`, the last block computes and returns that row alone."""
    for block in blocks:
        in_bytes = precision == "int8" and block is not blocks[0]
        kept = token if block is blocks[-1] else None
        x = _add_attention(graph, x, block, design, in_bytes, kept)
        x = add_mlp(graph, x, block.mlp, design, in_bytes)
    return x


def add_mlp(graph: Graph, x: str, mlp: Mlp, design: Design, in_bytes: bool = False) -> str:
    (expanded,) = _normalise_and_project(graph, x, mlp.norm, [mlp.expand], design, in_bytes)
    hidden = graph.apply("Gelu", expanded, approximate=design.gelu)
    return graph.apply("Add", x, graph.linear(hidden, mlp.contract, "gelu" if in_bytes else "none"))


def _add_attention(
    graph: Graph, x: str, block: Block, design: Design, in_bytes: bool, token: int | None
) -> str:
    width = len(block.query.bias)
    depth = width // design.heads
    if depth % len(_HADAMARD):
        raise ValueError(f"its heads are {depth} wide, not a multiple of {len(_HADAMARD)}")

    def by_head(rows: str, order: list[int]) -> str:
        split = graph.apply("Reshape", rows, [-1, design.heads, depth])
        return graph.apply("Transpose", split, perm=order)

    # Attention only averages the values, so mixing their channels costs nothing when it runs.
    value = Linear(_mix(block.value.weight.T).T, _mix(block.value.bias))
    output = Linear(_mix(block.output.weight), block.output.bias)
    layers = [scaled(block.query, depth**-0.5), block.key, value]
    queries, keys, values = _normalise_and_project(graph, x, block.norm, layers, design, in_bytes)
    if token is not None:
        x, queries = graph.apply("Gather", x, [token]), graph.apply("Gather", queries, [token])
    logits = graph.apply("MatMul", by_head(queries, [1, 0, 2]), by_head(keys, [1, 2, 0]))
    means = graph.apply("MatMul", graph.apply("Softmax", logits), by_head(values, [1, 0, 2]))
    joined = graph.apply("Reshape", graph.apply("Transpose", means, perm=[1, 0, 2]), [-1, width])
    return graph.apply("Add", x, graph.linear(joined, output, "tensor" if in_bytes else "none"))


def _normalise_and_project(
    graph: Graph, x: str, norm: Norm, layers: list[Linear], design: Design, in_bytes: bool
) -> list[str]:
    if not in_bytes:
        normal = normalise(graph, x, norm, design)
        return [graph.linear(normal, layer) for layer in layers]
    # Each channel's importance is split evenly between activations and weights, so that both
    # spend their 8 bits where they matter. The weights undo the new gain and the mixing.
    importance = np.abs(norm.gain) * np.sqrt(sum(np.square(each.weight).sum(0) for each in layers))
    gain = np.sqrt(np.maximum(importance, 1e-8))
    normal = normalise(graph, x, Norm(gain, np.zeros_like(gain)), design)
    groups = graph.apply("Reshape", normal, [-1, len(_HADAMARD)])
    mixed = graph.apply("Reshape", graph.apply("MatMul", groups, _HADAMARD), [-1, len(gain)])
    adjusted = [
        Linear(_mix(each.weight * (norm.gain / gain)), each.bias + each.weight @ norm.bias)
        for each in layers
    ]
    return [graph.linear(mixed, layer, "tensor") for layer in adjusted]


def _mix(rows: Floats) -> Floats:
    """Rotate each run of 16 channels, which are the last axis. Doing it twice changes nothing."""
    return np.asarray(rows.reshape(-1, len(_HADAMARD)) @ _HADAMARD, np.float32).reshape(rows.shape)
