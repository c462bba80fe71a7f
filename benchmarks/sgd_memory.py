"""Peak memory of a whole training at the paper's size, on synthetic vectors in a 3.9 GB file.

    python -m benchmarks.sgd_memory [--epochs 30]

One epoch, the default, reads the vectors a block at a time. The service's 30 make the Gram matrix
worth keeping, which takes more memory and a few minutes.
"""

import argparse
import resource
import tempfile
import time

import numpy as np

from borso.concepts.spool import Spool
from borso.concepts.training import train

COUNT, DIMENSION, CONCEPTS = 9_594, 201_216, 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=1)
    epochs = parser.parse_args().epochs
    rng = np.random.default_rng(0)
    shown = rng.integers(0, CONCEPTS, COUNT)
    # Windows on one long run of noise are all but orthogonal, and cost nothing to draw.
    noise = rng.normal(size=DIMENSION + COUNT).astype(np.float16)
    signals = rng.normal(0, 0.5, (CONCEPTS, DIMENSION // 50)).astype(np.float16)
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        for row, concept in enumerate(shown):
            vector = noise[row : row + DIMENSION].copy()
            vector[: signals.shape[1]] += signals[concept]
            spool.append(vector[None])
        wall, cpu = time.perf_counter(), time.process_time()
        found = train(spool, np.eye(CONCEPTS, dtype=np.int8)[shown], epochs=epochs)
    quality = np.mean([each.average_precision for each in found.qualities])
    print(f"{COUNT:,} x {DIMENSION:,}, {CONCEPTS} concepts, {epochs} epochs")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    print(f"{time.perf_counter() - wall:.0f} s ({time.process_time() - cpu:.0f} s of CPU)")
    print(f"held-out mAP {quality:.3f}")


if __name__ == "__main__":
    main()
