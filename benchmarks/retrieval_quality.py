"""Retrieval quality through the REST API, and how exact the exact metrics are.

    python -m benchmarks.retrieval_quality FOLDER [--descriptor NAME] [COLLECTION ...]

Each collection is imported once, into FOLDER/COLLECTION. Every image queries all the others, and
those with its label are relevant. The API pages to 11,000 results, so mAP covers the whole ranking.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.service import COLLECTIONS, all_images, borso, labels, serving
from borso.archive.descriptors import choose_descriptor, list_descriptors
from borso.archive.encodings import load_details, load_vectors
from borso.archive.opening import open_archive
from borso.archive.settings import Settings
from borso.concepts.quality import average_precision
from borso.descriptors.gaussian import symmetric_kl

RECALL_QUERIES = 200


def similar(client, image_id, count, **parameters):
    results, offset = [], 0
    while offset is not None and len(results) < count:
        page = {"limit": min(count, 1000), "offset": offset, **parameters}
        answer = client.get(f"/images/{image_id}/similar", params=page).raise_for_status().json()
        results += answer["results"]
        offset = answer["next_offset"]
    return [result["id"] for result in results], [result["score"] for result in results]


def quality(rankings, label_of):
    """mAP and precision at 10 of {query: ids, best first}."""
    hits = [np.array([label_of[i] == label_of[q] for i in ids]) for q, ids in rankings.items()]
    precisions = [average_precision(-np.arange(len(row), dtype=float), row) for row in hits]
    return f"mAP {np.mean(precisions):.3f}, P@10 {np.mean([row[:10] for row in hits]):.3f}"


def brute_force(ids, rows, queries):
    """{metric: {query: the other ids, best first}}, by NumPy alone."""
    rows, positions = rows.astype(np.float32), np.searchsorted(ids, queries)
    products, lengths = rows[positions] @ rows.T, np.linalg.norm(rows, axis=1)
    scores = {"cosine": products / lengths, "l2": 2 * products - lengths**2}
    for table in scores.values():
        table[np.arange(len(queries)), positions] = -np.inf
    return {
        metric: dict(zip(queries, ids[np.argsort(-table, axis=1)[:, :-1]], strict=True))
        for metric, table in scores.items()
    }


def recall(found, exact):
    return np.mean([np.isin(exact[query][:10], ids[:10]).mean() for query, ids in found.items()])


def check_skl(client, details, queries, descriptor):
    found, exact, in_order = {}, {}, 0
    for query in queries:
        others = [image_id for image_id in details if image_id != query]
        divergences = symmetric_kl(details[query], [details[other] for other in others])
        exact[query] = np.array(others)[np.argsort(divergences)]
        found[query], _ = similar(client, query, 100, metric="skl", descriptor=descriptor)
        in_order += found[query] == [i for i in exact[query].tolist() if i in found[query]]
    print(
        f"  skl: recall@10 {recall(found, exact):.3f}; {in_order} of {len(queries)} in exact order"
    )


def measure(data, collection, options):
    if not data.exists():
        borso(data, "import", COLLECTIONS / collection / "images")
    with open_archive(Settings(data=data)) as archive:
        complete = {each.name for each in list_descriptors(archive) if each.complete}
    if options.descriptor not in complete:
        borso(data, "descriptors", "add", options.descriptor)
    by_name = {Path(row["file"]).name: row["label"] for row in labels(collection)}
    with serving(data, "--no-worker") as client, open_archive(Settings(data=data)) as archive:
        label_of = {image["id"]: by_name[Path(image["name"]).name] for image in all_images(client)}
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection, options.descriptor)
            ids, rows = load_vectors(connection, descriptor, sorted(label_of))
            details = load_details(connection, descriptor, ids)
        shuffled = np.random.default_rng(0).permutation(ids).tolist()
        queries, checked = shuffled[: options.queries], shuffled[:RECALL_QUERIES]
        named = {"descriptor": options.descriptor}
        print(f"{collection}, {options.descriptor}: {len(queries)} queries among {len(ids)} images")
        exact = brute_force(ids, rows, max(queries, checked, key=len))
        ranked = {query: similar(client, query, len(ids), **named)[0] for query in queries}
        print(f"  default: {quality(ranked, label_of)}")
        plain = {query: exact["cosine"][query] for query in queries}
        print(f"  plain cosine: {quality(plain, label_of)}")
        for metric in exact:
            found = {q: similar(client, q, 10, metric=metric, **named)[0] for q in checked}
            print(f"  {metric}: recall@10 {recall(found, exact[metric]):.4f}", flush=True)
        if descriptor.preset.kind == "gaussian":
            check_skl(client, details, shuffled[: options.skl_queries], options.descriptor)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("collections", nargs="*", default=["objects", "monuments"])
    parser.add_argument("--descriptor", default="mgd")
    parser.add_argument("--queries", type=int, help="a random sample, in place of every image")
    parser.add_argument("--skl-queries", type=int, default=30)
    options = parser.parse_intermixed_args()
    for collection in options.collections:
        measure(options.folder / collection, collection, options)


if __name__ == "__main__":
    main()
