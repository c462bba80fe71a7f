"""Search by text through the REST API: precision at 10 for the monuments' names.

    python -m benchmarks.text_search [--data FOLDER]

The first run encodes 986 pictures with siglip2; name a data folder to keep them for the next.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.service import COLLECTIONS, borso, labels, serving


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    label_of = {Path(row["file"]).name: row["label"] for row in labels("monuments")}
    precisions, seconds = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        data = options.data or scratch
        borso(data, "import", COLLECTIONS / "monuments" / "images")
        borso(data, "descriptors", "add", "siglip2")
        with serving(data, "--no-worker") as client:
            for label in sorted(set(label_of.values())):
                started = time.perf_counter()
                answer = client.get(
                    "/search", params={"text": label.replace("_", " "), "limit": 10}
                )
                seconds.append(time.perf_counter() - started)
                results = answer.raise_for_status().json()["results"]
                precisions[label] = sum(label_of[each["name"]] == label for each in results) / 10
    print(
        f"Precision at 10 over {len(precisions)} names: {statistics.mean(precisions.values()):.3f}"
    )
    print("Below 1:", {label: value for label, value in precisions.items() if value < 1})
    print(f"First query {seconds[0]:.1f} s; median {1000 * statistics.median(seconds):.0f} ms")


if __name__ == "__main__":
    main()
