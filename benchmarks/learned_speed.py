"""SigLIP 2 on one core: Borso, the same graph in floats, and transformers on PyTorch.

    python -m benchmarks.learned_speed [--peer PYTHON] [--fidelity COUNT]

PYTHON is an interpreter with torch, transformers and pillow. The contestants take turns on each
picture, from its pixels to its vector. With --fidelity, it instead compares the fast path's vectors
and retrieval with the floats', on COUNT pictures of each collection.
"""

import argparse
import os
import statistics
import subprocess
import time
from contextlib import ExitStack

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from PIL import Image

from benchmarks.service import COLLECTIONS, labels
from borso.concepts.quality import average_precision
from borso.descriptors import dinov2, siglip2
from borso.descriptors.checkpoint import download
from borso.descriptors.tower import ImageEncoder, Tower
from borso.search.exact import unit

PEER = """
import sys, time, torch
from PIL import Image
from transformers import SiglipVisionModel
import numpy as np
torch.set_num_threads(1)
model = SiglipVisionModel.from_pretrained(sys.argv[1]).eval()
for path in sys.stdin:
    picture = Image.open(path.strip()).convert("RGB")
    started = time.perf_counter()
    pixels = np.array(picture.resize((224, 224), Image.Resampling.BILINEAR))
    with torch.inference_mode():
        model(pixel_values=torch.from_numpy(pixels).permute(2, 0, 1)[None] / 127.5 - 1)
    print(time.perf_counter() - started, flush=True)
"""
RESAMPLING = {siglip2: Image.Resampling.BILINEAR, dinov2: Image.Resampling.BICUBIC}


def checkpoint_of(method):
    return download(method.RELEASE, lambda *report: None)


def fast_and_exact(method):
    checkpoint = checkpoint_of(method)
    graphs = (method.image_graph(checkpoint, precision) for precision in ("int8", "float"))
    return [ImageEncoder(Tower(graph), RESAMPLING[method]) for graph in graphs]


def read(path):
    return np.asarray(Image.open(path).convert("RGB"))


def timer(encoder):
    def seconds(path):
        pixels, started = read(path), time.perf_counter()
        encoder.encode(pixels)
        return time.perf_counter() - started

    return seconds


def peer_timer(python, stack):
    command = [python, "-c", PEER, checkpoint_of(siglip2).folder]
    quiet = os.environ | {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    peer = stack.enter_context(subprocess.Popen(command, env=quiet, **pipes))

    def seconds(path):
        print(path, file=peer.stdin, flush=True)
        return float(peer.stdout.readline())

    return seconds


def speed(peer, count):
    paths = [COLLECTIONS / "paintings" / row["file"] for row in labels("paintings")[: count + 1]]
    fast, exact = fast_and_exact(siglip2)
    with ExitStack() as stack:
        timers = {"Borso": timer(fast), "ONNX Runtime, floats": timer(exact)}
        if peer:
            timers["transformers on PyTorch"] = peer_timer(peer, stack)
        _, *rounds = [[seconds(path) for seconds in timers.values()] for path in paths]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| SigLIP 2 | ms an image | Times Borso's |\n|---|---|---|")
    for name, median in zip(timers, medians, strict=True):
        print(f"| {name} | {1000 * median:.0f} | {median / medians[0]:.2f} |")


def retrieval(vectors, classes):
    precisions = []
    for query, scores in enumerate(vectors @ vectors.T):
        relevant = np.delete(classes == classes[query], query)
        if relevant.any():
            precisions.append(average_precision(np.delete(scores, query), relevant))
    return np.mean(precisions)


def fidelity(count):
    print(
        "| Model | Collection | Mean cosine | Least | mAP, fast | mAP, floats |\n"
        + "|---" * 6
        + "|"
    )
    for method, collections in ((siglip2, ("objects", "monuments")), (dinov2, ("architecture",))):
        encoders = fast_and_exact(method)
        for collection in collections:
            rows = np.random.default_rng(0).permutation(labels(collection))[:count]
            pictures = (read(COLLECTIONS / collection / row["file"]) for row in rows)
            both = np.array([[each.encode(p).vector for each in encoders] for p in pictures])
            fast, exact = unit(both[:, 0]), unit(both[:, 1])
            cosines, classes = (fast * exact).sum(axis=1), np.array([row["label"] for row in rows])
            figures = cosines.mean(), cosines.min(), *(retrieval(v, classes) for v in (fast, exact))
            cells = [method.MODEL.name, collection, *(f"{figure:.4f}" for figure in figures)]
            print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--count", type=int, default=21)
    parser.add_argument("--fidelity", type=int)
    options = parser.parse_args()
    if options.fidelity:
        fidelity(options.fidelity)
    else:
        speed(options.peer, options.count)


if __name__ == "__main__":
    main()
