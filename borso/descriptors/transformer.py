"""The pre-norm transformer that SigLIP 2's two towers and DINOv2 share, as ONNX nodes.

Each block computes x += attention(norm(x)), then x += mlp(norm(x)), on (tokens, width).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from borso.descriptors.onnx_graph import Bytes, Floats, Graph, Linear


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
    graph: Graph, x: str, blocks: Iterable[Block], design: Design, *, token: int | None = None
) -> str:
    """Run the blocks. Given `token`, the last block computes and returns that row alone."""
    *earlier, last = blocks
    for block in earlier:
        x = add_mlp(graph, _add_attention(graph, x, block, design, None), block.mlp, design)
    return add_mlp(graph, _add_attention(graph, x, last, design, token), last.mlp, design)


def add_mlp(graph: Graph, x: str, mlp: Mlp, design: Design) -> str:
    normal, (expand,) = _normal_operand(graph, x, mlp.norm, [mlp.expand], design)
    hidden = graph.apply("Gelu", graph.linear(normal, expand), approximate=design.gelu)
    return graph.apply("Add", x, graph.linear(graph.operand(hidden, from_gelu=True), mlp.contract))


def _add_attention(graph: Graph, x: str, block: Block, design: Design, token: int | None) -> str:
    width = len(block.query.bias)
    depth = width // design.heads
    normal, (query, key, value) = _normal_operand(
        graph, x, block.norm, [block.query, block.key, block.value], design
    )

    def by_head(rows: str, order: list[int]) -> str:
        split = graph.apply("Reshape", rows, [-1, design.heads, depth])
        return graph.apply("Transpose", split, perm=order)

    queries = graph.linear(normal, scaled(query, depth**-0.5))
    if token is not None:
        x, queries = graph.apply("Gather", x, [token]), graph.apply("Gather", queries, [token])
    keys = by_head(graph.linear(normal, key), [1, 2, 0])
    values = by_head(graph.linear(normal, value), [1, 0, 2])
    shares = graph.apply("Softmax", graph.apply("MatMul", by_head(queries, [1, 0, 2]), keys))
    mixed = graph.apply("Transpose", graph.apply("MatMul", shares, values), perm=[1, 0, 2])
    joined = graph.apply("Reshape", mixed, [-1, width])
    return graph.apply("Add", x, graph.linear(graph.operand(joined), block.output))


def _normal_operand(
    graph: Graph, x: str, norm: Norm, layers: list[Linear], design: Design
) -> tuple[str | Bytes, list[Linear]]:
    """Normalise `x` for these layers, and return them adjusted to give the same outputs.

    Each channel's importance is split evenly between the activations and the weights, so that
    rounding spends its 8 bits where they matter. This needs no calibration pictures.
    """
    importance = np.abs(norm.gain) * np.sqrt(sum(np.square(each.weight).sum(0) for each in layers))
    gain = np.sqrt(np.maximum(importance, 1e-8))
    adjusted = [
        Linear(each.weight * (norm.gain / gain), each.bias + each.weight @ norm.bias)
        for each in layers
    ]
    return graph.operand(normalise(graph, x, Norm(gain, np.zeros_like(gain)), design)), adjusted
