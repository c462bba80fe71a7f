"""`bovw` and `fisher` beside the same pipelines on VLFeat, on one core, at 640x480."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import vlfeat
from borso.descriptors import dictionary, presets
from borso.descriptors.contract import Preparation
from borso.descriptors.local import opponent, scaled


def points_of(pixels, grid, axes):
    reference = vlfeat.reference()
    reference.STEP = grid.step
    _, descriptors = reference.phow(opponent(scaled(pixels, grid)) * 255)
    return dictionary.joined(descriptors) @ axes


def bag_of_words(encoder, pixels):
    axes, words = encoder.vocabulary.axes, encoder.vocabulary.words
    nearest = vlfeat.quantise(points_of(pixels, encoder.grid, axes), words)
    return np.sqrt(np.bincount(nearest, minlength=len(words)))


def fisher_vector(encoder, pixels):
    points = points_of(pixels, encoder.grid, encoder.mixture.axes)
    return vlfeat.fisher_encode(points, encoder.mixture)


def main():
    pictures = vlfeat.photographs(14)
    sample, timed = pictures[:10], pictures[10:]
    preparation = Preparation(Path(), lambda _: sample, lambda *_: None)
    print(f"{'':8}{'VLFeat ms':>10}{'Borso ms':>10}{'ratio':>8}  least cosine")
    for name, pipeline in (("bovw", bag_of_words), ("fisher", fisher_vector)):
        encoder = presets.load(presets.prepare(name, preparation))
        peer = partial(pipeline, encoder)
        theirs, ours = vlfeat.race(peer, encoder.encode, timed)
        agreement = min(vlfeat.cosine(peer(p), encoder.encode(p).vector) for p in timed)
        print(
            f"{name:8}{theirs:10.1f}{ours:10.1f}{theirs / ours:7.1f}x  {agreement:.5f}", flush=True
        )


if __name__ == "__main__":
    main()
