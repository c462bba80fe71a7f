"""SigLIP 2 (Tschannen et al., 2025): pictures and words of many languages in one space."""

import threading
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Padding, Tokenizer, Truncation

from borso.arrays import Floats
from borso.descriptors import transformer
from borso.descriptors.checkpoint import WEIGHTS, Checkpoint, Release
from borso.descriptors.contract import Encoder, Encoding, Pixels, Preparation
from borso.descriptors.onnx_graph import Graph, Precision
from borso.descriptors.pretrained import Pretrained
from borso.descriptors.tower import ImageEncoder, Tower
from borso.descriptors.transformer import Block, Design, Mlp

RELEASE = Release(
    "google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    digest="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    files=("config.json", "preprocessor_config.json", "tokenizer.json", WEIGHTS),
)


def image_graph(checkpoint: Checkpoint, precision: Precision = "int8") -> bytes:
    kernel = checkpoint.linear("vision_model.embeddings.patch_embedding")
    design, blocks = _encoder(checkpoint, "vision")
    side = checkpoint.settings("preprocessor_config.json")["size"]["height"]
    graph = Graph((side, side, 3), np.uint8)
    x = transformer.embed_patches(graph, kernel, side, *checkpoint.colour_statistics())
    positions = checkpoint.tensor("vision_model.embeddings.position_embedding.weight")
    x = transformer.transform(graph, graph.apply("Add", x, positions), blocks, design, precision)
    x = transformer.normalise(graph, x, checkpoint.norm("vision_model.post_layernorm"), design)
    x = _pool(graph, x, checkpoint, design.heads)
    mlp = _mlp(checkpoint, "vision_model.head", "layernorm")
    return graph.serialise(transformer.add_mlp(graph, x, mlp, design))


def text_graph(checkpoint: Checkpoint, precision: Precision = "int8") -> bytes:
    """Its input is the tokens' embeddings: their table is too large to keep in memory."""
    design, blocks = _encoder(checkpoint, "text")
    positions = checkpoint.tensor("text_model.embeddings.position_embedding.weight")
    graph = Graph(positions.shape, np.float32)
    x = graph.apply("Add", graph.input, positions)
    x = transformer.transform(graph, x, blocks, design, precision, token=-1)
    x = transformer.normalise(graph, x, checkpoint.norm("text_model.final_layer_norm"), design)
    return graph.serialise(graph.linear(x, checkpoint.linear("text_model.head")))


def _encoder(checkpoint: Checkpoint, tower: str) -> tuple[Design, list[Block]]:
    # The published configuration leaves out whatever has the architecture's usual value.
    usual = {"num_attention_heads": 12, "num_hidden_layers": 12, "layer_norm_eps": 1e-6}
    settings = usual | checkpoint.settings()[f"{tower}_config"]
    names = [f"{tower}_model.encoder.layers.{i}" for i in range(settings["num_hidden_layers"])]
    blocks = [
        Block(
            norm=checkpoint.norm(f"{name}.layer_norm1"),
            query=checkpoint.linear(f"{name}.self_attn.q_proj"),
            key=checkpoint.linear(f"{name}.self_attn.k_proj"),
            value=checkpoint.linear(f"{name}.self_attn.v_proj"),
            output=checkpoint.linear(f"{name}.self_attn.out_proj"),
            mlp=_mlp(checkpoint, name, "layer_norm2"),
        )
        for name in names
    ]
    return Design(settings["num_attention_heads"], settings["layer_norm_eps"], "tanh"), blocks


def _mlp(checkpoint: Checkpoint, name: str, norm: str) -> Mlp:
    return Mlp(
        checkpoint.norm(f"{name}.{norm}"),
        checkpoint.linear(f"{name}.mlp.fc1"),
        checkpoint.linear(f"{name}.mlp.fc2"),
    )


def _pool(graph: Graph, x: str, checkpoint: Checkpoint, heads: int) -> str:
    """One learnt query attends to all the patches, (patches, width), giving (1, width).

    Per head, q'(Kx + b) = (K'q)'x + a constant that softmax ignores, and a weighted mean of
    Vx + b is V(the mean of x) + b. So no patch's key or value is ever computed.
    """
    name = "vision_model.head"
    probe = checkpoint.tensor(f"{name}.probe").ravel()
    depth = len(probe) // heads
    weights = checkpoint.tensor(f"{name}.attention.in_proj_weight").reshape(3, heads, depth, -1)
    biases = checkpoint.tensor(f"{name}.attention.in_proj_bias").reshape(3, heads, depth)
    query = (weights[0] @ probe + biases[0]) * depth**-0.5
    directions = np.einsum("hd,hdw->hw", query, weights[1])
    shares = graph.apply("Softmax", graph.apply("Gemm", directions, x, transB=1))
    means = graph.apply("Reshape", graph.apply("MatMul", shares, x), [heads, 1, -1])
    values = graph.apply("MatMul", means, weights[2].transpose(0, 2, 1))
    joined = graph.apply("Add", graph.apply("Reshape", values, [1, -1]), biases[2].ravel())
    return graph.linear(joined, checkpoint.linear(f"{name}.attention.out_proj"))


def _write_embeddings(checkpoint: Checkpoint, path: Path) -> None:
    table = checkpoint.tensor("text_model.embeddings.token_embedding.weight")
    np.save(path, table.astype(np.float16))


def _write_tokenizer(checkpoint: Checkpoint, path: Path) -> None:
    Tokenizer.from_file(checkpoint.folder / "tokenizer.json").save(path, pretty=False)


MODEL = Pretrained(
    "siglip2",
    RELEASE,
    {
        "image.onnx": lambda checkpoint, path: path.write_bytes(image_graph(checkpoint)),
        "text.onnx": lambda checkpoint, path: path.write_bytes(text_graph(checkpoint)),
        "embeddings.npy": _write_embeddings,
        "tokenizer.json": _write_tokenizer,
    },
)


class TextReader:
    """From words to the text tower's input."""

    def __init__(self, folder: Path, length: int) -> None:
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.truncation = Truncation(max_length=length)
        tokenizer.padding = Padding(length=length)
        self._tokenizer = tokenizer.compile()
        self._table = np.load(folder / "embeddings.npy", mmap_mode="r")

    def token_ids(self, text: str) -> list[int]:
        # The model was trained on lower case, and keyboards differ in how they compose accents.
        plain = " ".join(unicodedata.normalize("NFC", text).lower().split())
        return list(self._tokenizer.encode(plain, encode_special_tokens=True).ids)

    def embeddings(self, text: str) -> Floats:
        return np.asarray(self._table[self.token_ids(text)], np.float32)


class Siglip2:
    """Each tower is loaded by its first use: the indexer reads no text."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loading = threading.Lock()
        # Each page of a search's results asks for the same text again.
        self._text_vector = lru_cache(maxsize=1024)(self._encode_one_text)

    def encode(self, pixels: Pixels) -> Encoding:
        with self._loading, MODEL.reading():
            encoder = self._image_encoder
        return encoder.encode(pixels)

    def encode_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.array([self._text_vector(text) for text in texts], np.float32)

    def _encode_one_text(self, text: str) -> Floats:
        with self._loading, MODEL.reading():
            reader, tower = self._text_parts
        return tower(reader.embeddings(text))

    @cached_property
    def _image_encoder(self) -> ImageEncoder:
        return ImageEncoder(Tower(self._folder / "image.onnx"), Image.Resampling.BILINEAR)

    @cached_property
    def _text_parts(self) -> tuple[TextReader, Tower]:
        tower = Tower(self._folder / "text.onnx")
        return TextReader(self._folder, tower.shape[0]), tower


def prepare(name: str, preparation: Preparation) -> bytes:
    return MODEL.prepare(preparation)


def load(name: str, parameters: bytes, models: Path) -> Encoder:
    return Siglip2(MODEL.built(parameters, models))
