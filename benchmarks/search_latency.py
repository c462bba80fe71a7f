"""How long a search for 20 results takes over HTTP, beside what no search can avoid.

    python -m benchmarks.search_latency [--data FOLDER] [--queries 100]

The archive is `monuments`; the uploads are photographs from it. With --data it is imported once.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.service import COLLECTIONS, all_images, borso, serving
from borso.descriptors.presets import DEFAULT, Recipe, load
from borso.imaging.previews import make_preview

PICTURES = COLLECTIONS / "monuments" / "images"
WARM_UP = 5


def measure(data, count):
    borso(data, "import", PICTURES)
    uploads = [file.read_bytes() for file in sorted(PICTURES.iterdir())[: count + WARM_UP]]
    encoder = load(Recipe(DEFAULT))
    with serving(data) as client:
        ids = [image["id"] for image in all_images(client)]

        def upload(**parameters):
            return lambda n: client.post(
                "/search", files={"file": uploads[n]}, params=parameters
            ).raise_for_status()

        def stored(**parameters):
            return lambda n: client.get(
                f"/images/{ids[n]}/similar", params=parameters
            ).raise_for_status()

        ways = {
            "floor: decode and encode": lambda n: encoder.encode(make_preview(uploads[n]).pixels),
            "floor: GET one image": lambda n: client.get(f"/images/{ids[n]}").raise_for_status(),
            "upload": upload(),
            "upload, cosine": upload(metric="cosine"),
            "upload, skl": upload(metric="skl"),
            "stored image": stored(),
            "stored image, cosine": stored(metric="cosine"),
        }
        for name, way in ways.items():
            times = []
            for number in range(len(uploads)):
                started = time.perf_counter()
                way(number)
                times.append(1000 * (time.perf_counter() - started))
            median, p95 = np.percentile(times[WARM_UP:], [50, 95])
            print(f"{name:26} median {median:5.1f} ms   p95 {p95:5.1f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--queries", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.data or Path(scratch), options.queries)


if __name__ == "__main__":
    main()
