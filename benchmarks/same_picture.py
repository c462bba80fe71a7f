"""match=same through the REST API: photographs of a gallery's works, and details of paintings.

    python -m benchmarks.same_picture [--data FOLDER] [--every N]

The first run imports 554 pictures; name a data folder to keep them for the next.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.service import COLLECTIONS, borso, labels, serving

GALLERY, PAINTINGS = COLLECTIONS / "gallery-photos", COLLECTIONS / "paintings"


def detail(path, rng, share=1 / 3):
    """A JPEG of a turned and enlarged window of the picture, and the window's centre."""
    pixels = cv2.imread(str(path))
    size = np.array(pixels.shape[1::-1])
    centre = rng.uniform(size * share / 2, size * (1 - share / 2))
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(-10, 10), 1.3)
    matrix[:, 2] += size * share * 1.3 / 2 - centre
    window = cv2.warpAffine(pixels, matrix, (size * share * 1.3).astype(int).tolist())
    return cv2.imencode(".jpg", window, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes(), centre


def mirrored(path):
    return cv2.imencode(".jpg", cv2.imread(str(path))[:, ::-1])[1].tobytes()


def ask(client, queries):
    """Each query's results, and a note of the median time."""
    answers, seconds = [], []
    for query in queries:
        start = time.perf_counter()
        answer = client.post("/search", params={"match": "same"}, files={"file": query})
        seconds.append(time.perf_counter() - start)
        answers.append(answer.raise_for_status().json()["results"])
    return answers, f"median {statistics.median(seconds) * 1000:.0f} ms"


def report(title, hits, timing):
    print(f"{title}: {sum(hits)} of {len(hits)} = {np.mean(hits):.3f}, {timing}", flush=True)


def photographs(client, rows):
    present = [row for row in rows if row["matches"]]
    for title, read in (("Photographs", Path.read_bytes), ("Mirrored photographs", mirrored)):
        answers, timing = ask(client, [read(GALLERY / row["file"]) for row in present])
        firsts = [f"gallery/{results[0]['name']}" if results else None for results in answers]
        report(
            title, [f in r["matches"].split() for f, r in zip(firsts, present, strict=True)], timing
        )


def absent_works(client, rows):
    paths = [GALLERY / row["file"] for row in rows if not row["matches"]]
    others = [COLLECTIONS / "monuments" / row["file"] for row in labels("monuments")[:20]]
    for title, files in (("Absent works", paths), ("Unrelated pictures", others)):
        answers, timing = ask(client, [file.read_bytes() for file in files])
        report(f"{title} with no result", [not results for results in answers], timing)


def details(client, rows):
    rng = np.random.default_rng(0)
    paths = [PAINTINGS / row["file"] for row in rows]
    queries, centres = zip(*(detail(path, rng) for path in paths), strict=True)
    answers, timing = ask(client, queries)
    hits = [bool(a) and a[0]["name"] == path.name for a, path in zip(answers, paths, strict=True)]
    report("Details", hits, timing)
    boxes = np.array([results[0]["region"] for results in answers if results])
    wanted = [centre for centre, results in zip(centres, answers, strict=True) if results]
    errors = np.linalg.norm(boxes[:, :2] + boxes[:, 2:] / 2 - wanted, axis=1)
    print(f"Error of the region's centre: median {np.median(errors):.1f} px")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="query with every Nth painting")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = options.data or scratch
        borso(data, "descriptors", "add", "keypoints")
        for folder in (GALLERY / "gallery", PAINTINGS / "images"):
            borso(data, "import", folder)
        with serving(data, "--no-worker") as client:
            queries = [row for row in labels("gallery-photos") if row["role"] == "query"]
            photographs(client, queries)
            absent_works(client, queries)
            details(client, labels("paintings")[:: options.every])


if __name__ == "__main__":
    main()
