"""The built graphs against the architectures written out plainly in NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from borso.descriptors import dinov2, siglip2
from borso.descriptors.checkpoint import Checkpoint
from borso.descriptors.onnx_graph import Graph, Linear, quantise_weights
from borso.descriptors.tower import Tower
from tests.descriptors import tiny_models as tiny
from tests.pictures import picture

PIXELS = picture("dots", width=tiny.SIDE, height=tiny.SIDE)
EMBEDDINGS = np.random.default_rng(0).normal(size=(tiny.LENGTH, tiny.WIDTH)).astype(np.float32)


def linear(w, name, x):
    return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]


def norm(w, name, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
    return standard * w[f"{name}.weight"] + w[f"{name}.bias"]


def attend(*queries_keys_values):
    heads = zip(*(np.hsplit(each, tiny.HEADS) for each in queries_keys_values), strict=True)
    return np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])


def patches(w, name):
    x = ((PIXELS / 255 - tiny.MEAN) / tiny.DEVIATION).transpose(2, 0, 1)
    cuts = [slice(start, start + tiny.PATCH) for start in range(0, tiny.SIDE, tiny.PATCH)]
    sums = [(w[f"{name}.weight"] * x[:, r, c]).sum(axis=(1, 2, 3)) for r in cuts for c in cuts]
    return np.array(sums) + w[f"{name}.bias"]


def siglip_mlp(w, name, x):
    x = linear(w, f"{name}.mlp.fc1", x)
    x = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return linear(w, f"{name}.mlp.fc2", x)


def siglip_encoder(w, tower, x):
    x = x + w[f"{tower}.embeddings.position_embedding.weight"]
    for layer in range(tiny.LAYERS):
        name = f"{tower}.encoder.layers.{layer}"
        normal = norm(w, f"{name}.layer_norm1", x)
        mixed = attend(*(linear(w, f"{name}.self_attn.{part}_proj", normal) for part in "qkv"))
        x = x + linear(w, f"{name}.self_attn.out_proj", mixed)
        x = x + siglip_mlp(w, name, norm(w, f"{name}.layer_norm2", x))
    return x


def siglip_image(w):
    x = siglip_encoder(w, "vision_model", patches(w, "vision_model.embeddings.patch_embedding"))
    x, head = norm(w, "vision_model.post_layernorm", x), "vision_model.head"
    weights = np.split(w[f"{head}.attention.in_proj_weight"], 3)
    biases = np.split(w[f"{head}.attention.in_proj_bias"], 3)
    sources = zip((w[f"{head}.probe"][0], x, x), weights, biases, strict=True)
    x = linear(w, f"{head}.attention.out_proj", attend(*(s @ a.T + b for s, a, b in sources)))
    return (x + siglip_mlp(w, head, norm(w, f"{head}.layernorm", x)))[0]


def siglip_text(w):
    x = norm(w, "text_model.final_layer_norm", siglip_encoder(w, "text_model", EMBEDDINGS))
    return linear(w, "text_model.head", x[-1])


def bicubic(source, target, a=-0.75):
    """The matrix of Keys's interpolation, with the edges repeated."""
    matrix = np.zeros((target, source))
    for row in range(target):
        place = (row + 0.5) * source / target - 0.5
        for column in range(int(np.floor(place)) - 1, int(np.floor(place)) + 3):
            d = abs(place - column)
            near, far = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * (d**3 - 5 * d**2 + 8 * d - 4)
            matrix[row, np.clip(column, 0, source - 1)] += near if d <= 1 else far
    return matrix


def dino_image(w):
    positions, shrink = w["embeddings.position_embeddings"][0], bicubic(7, tiny.SIDE // tiny.PATCH)
    x = patches(w, "embeddings.patch_embeddings.projection")
    x = x + np.kron(shrink, shrink) @ positions[1:]
    x = np.vstack([w["embeddings.cls_token"][0] + positions[0], x])
    for layer in range(tiny.LAYERS):
        name = f"encoder.layer.{layer}"
        normal, parts = norm(w, f"{name}.norm1", x), ("query", "key", "value")
        mixed = attend(*(linear(w, f"{name}.attention.attention.{p}", normal) for p in parts))
        mixed = linear(w, f"{name}.attention.output.dense", mixed)
        x = x + w[f"{name}.layer_scale1.lambda1"] * mixed
        hidden = linear(w, f"{name}.mlp.fc1", norm(w, f"{name}.norm2", x))
        hidden = hidden / 2 * (1 + erf(hidden / np.sqrt(2)))
        x = x + w[f"{name}.layer_scale2.lambda1"] * linear(w, f"{name}.mlp.fc2", hidden)
    return norm(w, "layernorm", x)[0]


@pytest.mark.parametrize(
    ("make", "build", "given_input", "transcription"),
    [
        (tiny.siglip2_folder, siglip2.image_graph, PIXELS, siglip_image),
        (tiny.siglip2_folder, siglip2.text_graph, EMBEDDINGS, siglip_text),
        (tiny.dinov2_folder, dinov2.image_graph, PIXELS, dino_image),
    ],
    ids=["siglip2 image", "siglip2 text", "dinov2"],
)
def test_a_tower_computes_its_architecture(tmp_path, make, build, given_input, transcription):
    folder = make(tmp_path)
    expected = transcription(load_file(folder / "model.safetensors"))
    expected /= np.linalg.norm(expected)
    in_floats = Tower(build(Checkpoint(folder), "float"))(given_input)
    in_bytes = Tower(build(Checkpoint(folder)))(given_input)
    np.testing.assert_allclose(in_floats, expected, atol=3e-6)
    assert 0.999 < in_bytes @ expected < 0.9999999


@settings(derandomize=True, deadline=None)
@given(arrays(np.float32, (3, 16), elements=st.floats(-100, 100, width=32)))
def test_rounded_weights_are_close_and_cannot_saturate_sixteen_bits(weight):
    rounded, steps = quantise_weights(weight)
    assert np.all(np.abs(rounded * steps[:, None] - weight) <= 0.501 * steps[:, None])
    assert 255 * np.abs(rounded[:, 1:].astype(int) + rounded[:, :-1]).max() <= 32767


def run_layer(x, weight, rounding):
    graph = Graph(x.shape, np.float32)
    layer = Linear(weight, np.zeros(len(weight), np.float32))
    return Tower(graph.serialise(graph.linear(graph.input, layer, rounding)))(x)


@pytest.mark.parametrize("rounding", ["tensor", "gelu"])
def test_the_largest_inputs_and_weights_do_not_saturate_this_processor(rounding):
    weight = np.array([[1, 1] * 32, [1, 0] * 32, [-1, -1] * 32], np.float32)
    result = run_layer(np.ones((4, 64), np.float32), weight, rounding).reshape(4, 3)
    np.testing.assert_allclose(result / result[0, 1], [[2, 1, -2]] * 4, rtol=0.01)


def test_one_huge_token_does_not_round_the_others_away():
    rng = np.random.default_rng(0)
    x = rng.uniform(-0.17, 2, (2, 64)).astype(np.float32)
    x[0, 0] = 2000
    weight = rng.normal(size=(16, 64)).astype(np.float32)
    assert np.corrcoef(run_layer(x, weight, "gelu")[16:], weight @ x[1])[0, 1] > 0.999
