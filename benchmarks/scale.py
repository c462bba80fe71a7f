"""Measures the archives that benchmarks.scale_archives has built, through a real server.

    python -m benchmarks.scale FOLDER [NAME ...]

Times are milliseconds over HTTP for one client. "First" is the first request with a filter, which
has to list the filter's images; later ones reuse that list. The tags that it sets are withdrawn.
"""

import argparse
import ctypes
import gc
import json
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.scale_archives import ARCHIVES, FILTERS
from benchmarks.service import serving, settle
from borso.archive import snapshots
from borso.archive.descriptors import choose_descriptor
from borso.archive.opening import open_archive
from borso.archive.settings import Settings
from borso.search.index import Index
from borso.search.snapshot import Snapshot

TAGGED = 200


def timed(work):
    started = time.perf_counter()
    result = work()
    return 1000 * (time.perf_counter() - started), result


def resident_bytes():
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # freed memory would blur a difference
    return psutil.Process().memory_info().rss


def index_bytes(data):
    """What the process's memory grows by while it holds the index, and the projection's share."""
    with open_archive(Settings(data=data)) as archive, archive.database.read() as connection:
        key = choose_descriptor(archive, connection).snapshot
        snapshot = snapshots.load(archive, key, Snapshot.read)
    warmed = Index.of(snapshot)  # so that FAISS's own code and buffers are not counted
    before = resident_bytes()
    index = Index.of(snapshot)
    grown = resident_bytes() - before
    shared = sum(array.nbytes for array in (index.ids, index.lengths, index.cells))
    return (grown + shared) / len(warmed.ids), index.projection.axes.nbytes


def measure_search(get, truth, count):
    queries = truth["queries"][:: max(1, len(truth["queries"]) // count)]
    for name, wanted in FILTERS.items():
        filters = {"filter": "=".join(wanted)} if wanted else {}
        exact = dict(zip(truth["queries"], truth["nearest"][name], strict=True))
        first, _ = timed(lambda f=filters: get(f"/images/{queries[0]}/similar", **f))
        line = f"  search, filter {name:12} first {first:6.0f}"
        for metric in ({}, {"metric": "cosine"}):
            asked = filters | metric
            runs = [timed(lambda q=q, a=asked: get(f"/images/{q}/similar", **a)) for q in queries]
            median, p95 = np.percentile([spent for spent, _ in runs], [50, 95])
            line += f" | {metric.get('metric', 'default')} median {median:5.1f} p95 {p95:5.1f}"
        recalls = [
            np.isin(
                [i for i in exact[q] if i != q], [r["id"] for r in found["results"][:10]]
            ).mean()
            for q, (_, found) in zip(queries, runs, strict=True)
        ]
        print(f"{line} recall@10 {np.mean(recalls):.3f}", flush=True)


def measure_catalogue(get, size):
    for name, path, parameters in (
        ("list 100", "/images", {"cursor": size // 2}),
        ("list 100, a twentieth", "/images", {"filter": "century=7"}),
        ("list 100, keyword", "/images", {"q": "bronzes"}),
        ("facets", "/facets", {}),
        ("facets, a twentieth", "/facets", {"filter": "century=7"}),
    ):
        times = [timed(lambda p=path, q=parameters: get(p, **q))[0] for _ in range(4)]
        print(f"  {name:27} first {times[0]:6.0f} | then {np.median(times[1:]):5.1f}", flush=True)


def measure_tagging(client, get):
    chosen = {
        image["id"]: subject == "bronzes"
        for subject in ("bronzes", "paintings")
        for image in get("/images", filter=f"subject={subject}", limit=TAGGED // 2)["items"]
    }

    def tag(image_id):
        answer = client.put(f"/images/{image_id}/tags/bronze", json={"present": chosen[image_id]})
        answer.raise_for_status()

    try:
        times = [timed(lambda i=image_id: tag(i))[0] for image_id in chosen]
        print(f"  {'set a tag':27} median {np.median(times):5.1f}")
        after, _ = timed(lambda: get(f"/images/{next(iter(chosen))}/similar", filter="side=recto"))
        print(f"  {'search half, after tagging':27} {after:5.1f}")
        settle(client)
        training, _ = timed(lambda: (client.post("/concepts/train"), settle(client)))
        print(f"  {f'train on {len(chosen)} tags':27} {training:5.0f}")
        review = f"/concepts/{get('/concepts', name='bronze')['items'][0]['id']}/review"
        times = [timed(lambda: get(review))[0] for _ in range(4)]
        print(f"  {'suggestions':27} first {times[0]:6.0f} | then {np.median(times[1:]):5.1f}")
    finally:
        withdrawn = [{"image": i, "concept": "bronze", "present": None} for i in chosen]
        client.post("/tags", json={"decisions": withdrawn}).raise_for_status()


def measure(data, size, count):
    truth = json.loads((data / "truth.json").read_text())
    each, axes = index_bytes(data)
    print(f"{data.name}: {size:,} images, vectors of {truth['dimension']:,} values")
    print(f"  index: {each:.0f} bytes an image, and {axes / 1e6:.1f} MB of axes")
    print(f"  refit: {truth['refit_cpu_seconds']:.0f} s of processor time")
    started = time.perf_counter()
    with serving(data) as client:

        def get(path, **parameters):
            return client.get(path, params=parameters).raise_for_status().json()

        while client.get("/images/1/similar").status_code == 429:  # the index is still loading
            time.sleep(0.1)
        get("/images/1/similar")
        print(f"  from start to the first results: {time.perf_counter() - started:.1f} s")
        settle(client)
        measure_search(get, truth, count)
        measure_catalogue(get, size)
        measure_tagging(client, get)
        print(f"  server's memory: {psutil.Process(client.process.pid).memory_info().rss >> 20} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(ARCHIVES))
    parser.add_argument("--queries", type=int, default=100, help="for each filter and ranking")
    options = parser.parse_intermixed_args()
    for name in options.names:
        measure(options.folder / name, ARCHIVES[name], options.queries)


if __name__ == "__main__":
    main()
