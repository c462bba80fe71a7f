"""DINOv2 (Oquab et al., 2023): the class token of a self-supervised vision transformer."""

import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from borso.arrays import Floats
from borso.descriptors import transformer
from borso.descriptors.checkpoint import Checkpoint, Release
from borso.descriptors.contract import Encoder, Preparation
from borso.descriptors.onnx_graph import Graph, Linear, Precision
from borso.descriptors.pretrained import Pretrained
from borso.descriptors.tower import ImageEncoder, Tower
from borso.descriptors.transformer import Block, Design, Mlp

RELEASE = Release(
    "facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    digest="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)


def image_graph(checkpoint: Checkpoint, precision: Precision = "int8") -> bytes:
    kernel = checkpoint.linear("embeddings.patch_embeddings.projection")
    settings = checkpoint.settings()
    design = Design(settings["num_attention_heads"], settings["layer_norm_eps"], gelu="none")
    side = checkpoint.settings("preprocessor_config.json")["crop_size"]["height"]
    positions = checkpoint.tensor("embeddings.position_embeddings")[0]

    graph = Graph((side, side, 3), np.uint8)
    x = transformer.embed_patches(graph, kernel, side, *checkpoint.colour_statistics())
    x = graph.apply("Add", x, _resize_grid(positions[1:], side // settings["patch_size"]))
    class_token = checkpoint.tensor("embeddings.cls_token")[0] + positions[0]
    x = graph.apply("Concat", class_token, x, axis=0)
    blocks = [
        _block(checkpoint, f"encoder.layer.{layer}")
        for layer in range(settings["num_hidden_layers"])
    ]
    x = transformer.transform(graph, x, blocks, design, precision, token=0)
    return graph.serialise(transformer.normalise(graph, x, checkpoint.norm("layernorm"), design))


def _block(checkpoint: Checkpoint, name: str) -> Block:
    def with_layer_scale(layer: str, number: int) -> Linear:
        factors = checkpoint.tensor(f"{name}.layer_scale{number}.lambda1")
        return transformer.scaled(checkpoint.linear(f"{name}.{layer}"), factors)

    return Block(
        norm=checkpoint.norm(f"{name}.norm1"),
        query=checkpoint.linear(f"{name}.attention.attention.query"),
        key=checkpoint.linear(f"{name}.attention.attention.key"),
        value=checkpoint.linear(f"{name}.attention.attention.value"),
        output=with_layer_scale("attention.output.dense", 1),
        mlp=Mlp(
            checkpoint.norm(f"{name}.norm2"),
            checkpoint.linear(f"{name}.mlp.fc1"),
            with_layer_scale("mlp.fc2", 2),
        ),
    )


def _resize_grid(positions: Floats, across: int) -> Floats:
    """Fit the trained square of positions, (patches, width), to ours. OpenCV's cubic is Torch's."""
    trained = math.isqrt(len(positions))
    planes = [
        cv2.resize(plane.reshape(trained, trained), (across, across), interpolation=cv2.INTER_CUBIC)
        for plane in positions.T
    ]
    return np.array(planes, np.float32).reshape(-1, across**2).T


MODEL = Pretrained(
    "dinov2",
    RELEASE,
    {"image.onnx": lambda checkpoint, path: path.write_bytes(image_graph(checkpoint))},
)


def prepare(name: str, preparation: Preparation) -> bytes:
    return MODEL.prepare(preparation)


def load(name: str, parameters: bytes, models: Path) -> Encoder:
    folder = MODEL.built(parameters, models)
    with MODEL.reading():
        return ImageEncoder(Tower(folder / "image.onnx"), Image.Resampling.BICUBIC)
