"""Models with the publishers' files and tensor names, small and with random weights."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS, LAYERS, PATCH, SIDE, LENGTH = 64, 2, 3, 8, 32, 8
MEAN, DEVIATION = [0.48, 0.45, 0.4], [0.23, 0.22, 0.25]
WORDS = ["<pad>", "<eos>", "<unk>", "a", "ship", "storm", "stripes", "dots", "früchte"]


class _Weights(dict):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def add(self, name, *shape, centre=0.0, spread=0.3):
        self[name] = self.rng.normal(centre, spread, shape).astype(np.float32)

    def linear(self, name, outputs=WIDTH, *inputs):
        inputs = inputs or (WIDTH,)
        self.add(f"{name}.weight", outputs, *inputs, spread=np.prod(inputs) ** -0.5)
        self.add(f"{name}.bias", outputs)

    def norm(self, name):
        self.add(f"{name}.weight", WIDTH, centre=1)
        self.add(f"{name}.bias", WIDTH)

    def mlp(self, name):
        self.linear(f"{name}.mlp.fc1", 4 * WIDTH)
        self.linear(f"{name}.mlp.fc2", WIDTH, 4 * WIDTH)

    def save(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        save_file(dict(self), folder / "model.safetensors")
        for name, content in settings.items():
            (folder / f"{name}.json").write_text(json.dumps(content))
        return folder


def _preprocessing(key):
    return {key: {"height": SIDE, "width": SIDE}, "image_mean": MEAN, "image_std": DEVIATION}


def siglip2_folder(folder, seed=0):
    weights = _Weights(seed)
    for tower in ("vision_model", "text_model"):
        for layer in range(LAYERS):
            name = f"{tower}.encoder.layers.{layer}"
            weights.norm(f"{name}.layer_norm1")
            weights.norm(f"{name}.layer_norm2")
            weights.mlp(name)
            for part in ("q", "k", "v", "out"):
                weights.linear(f"{name}.self_attn.{part}_proj")
    weights.linear("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    weights.add("vision_model.embeddings.position_embedding.weight", (SIDE // PATCH) ** 2, WIDTH)
    weights.norm("vision_model.post_layernorm")
    weights.add("vision_model.head.probe", 1, 1, WIDTH, spread=1)
    weights.add("vision_model.head.attention.in_proj_weight", 3 * WIDTH, WIDTH)
    weights.add("vision_model.head.attention.in_proj_bias", 3 * WIDTH)
    weights.linear("vision_model.head.attention.out_proj")
    weights.norm("vision_model.head.layernorm")
    weights.mlp("vision_model.head")
    weights.add("text_model.embeddings.token_embedding.weight", len(WORDS), WIDTH, spread=1)
    weights.add("text_model.embeddings.position_embedding.weight", LENGTH, WIDTH)
    weights.norm("text_model.final_layer_norm")
    weights.linear("text_model.head")
    tower = {"num_attention_heads": HEADS, "num_hidden_layers": LAYERS}
    return weights.save(
        folder,
        config={"vision_config": tower, "text_config": tower},
        preprocessor_config=_preprocessing("size"),
        tokenizer=_tokenizer(),
    )


def _tokenizer():
    text, end = {"Sequence": {"id": "A", "type_id": 0}}, {"id": "<eos>", "type_id": 0}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": 1, "content": "<eos>", "special": True, **flags}],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [text, {"SpecialToken": end}],
            "pair": [text, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {"<eos>": {"id": "<eos>", "ids": [1], "tokens": ["<eos>"]}},
        },
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(WORDS)},
            "unk_token": "<unk>",
        },
    }


def dinov2_folder(folder, seed=0):
    """It was trained, as the real one was, on a larger grid of patches than it is run on."""
    weights = _Weights(seed)
    for layer in range(LAYERS):
        name = f"encoder.layer.{layer}"
        weights.mlp(name)
        for number in (1, 2):
            weights.norm(f"{name}.norm{number}")
            weights.add(f"{name}.layer_scale{number}.lambda1", WIDTH, centre=0.7)
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            weights.linear(f"{name}.attention.{part}")
    weights.linear("embeddings.patch_embeddings.projection", WIDTH, 3, PATCH, PATCH)
    weights.add("embeddings.cls_token", 1, 1, WIDTH)
    weights.add("embeddings.position_embeddings", 1, 1 + 7 * 7, WIDTH)
    weights.norm("layernorm")
    config = {
        "num_attention_heads": HEADS,
        "num_hidden_layers": LAYERS,
        "layer_norm_eps": 1e-6,
        "patch_size": PATCH,
    }
    return weights.save(folder, config=config, preprocessor_config=_preprocessing("crop_size"))
