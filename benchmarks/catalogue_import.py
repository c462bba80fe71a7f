"""How long a catalogue takes to import, at two sizes, beside the bare work on the same files.

The floor parses the sheet, hashes each file and inserts one SQLite row for it. Nothing is encoded.
"""

import argparse
import csv
import hashlib
import json
import random
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

from borso.archive.exports import export
from borso.archive.opening import open_archive
from borso.archive.scope import EVERYTHING
from borso.archive.settings import Settings
from tests.importer import Importer
from tests.pictures import jpeg

HEADER = ["file", "number", "title", "maker", "year", "medium", "department", "subject"]


def write_sheet(path, count, corrected=False):
    """A correction changes one title in ten."""
    rng = random.Random(0)
    words = ["".join(rng.choices("aeioulmnrst", k=7)) for _ in range(5000)]
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(HEADER)
        for n in range(count):
            title = " ".join(rng.choices(words, k=4)) + " (verso)" * (corrected and n % 10 == 0)
            maker, year = rng.choice(words), rng.randrange(1400, 2000)
            kinds = [rng.choice(words[:size]) for size in (200, 12, 40)]
            rows.writerow([f"{n // 1000}/{n}.jpg", f"{year}.{n}", title, maker, year, *kinds])
    return path


def write_files(folder, count):
    content = jpeg(width=32, height=32)
    for n in range(count):
        if n % 1000 == 0:
            (folder / str(n // 1000)).mkdir(parents=True)
        (folder / f"{n // 1000}/{n}.jpg").write_bytes(content + b"%d" % n)
    return folder


def floor(folder, sheet, database):
    with sheet.open(encoding="utf-8", newline="") as file, closing(sqlite3.connect(database)) as db:
        db.execute("CREATE TABLE images (name TEXT UNIQUE, sha256 TEXT UNIQUE, metadata TEXT)")
        rows = (
            (
                row["file"],
                hashlib.sha256((folder / row["file"]).read_bytes()).hexdigest(),
                json.dumps(row),
            )
            for row in csv.DictReader(file)
        )
        db.executemany("INSERT INTO images VALUES (?, ?, ?)", rows)
        db.commit()


def measure(scratch, count, repeats, clock):
    folder = write_files(scratch / "scans", count)
    sheet = write_sheet(scratch / "sheet.csv", count)
    (scratch / "mail").mkdir()
    corrected = write_sheet(scratch / "mail/corrected.csv", count, corrected=True)
    seconds = defaultdict(list)

    @contextmanager
    def timed(step):
        start = clock()
        yield
        seconds[step].append(clock() - start)

    for repeat in range(repeats):
        with timed("floor"):
            floor(folder, sheet, scratch / f"floor{repeat}.db")
        with open_archive(Settings(data=scratch / f"data{repeat}")) as archive:
            run = Importer(archive)
            with timed("files and sheet"):
                assert run(folder, [sheet]) == {"added": count}
            with timed("again, unchanged"):
                assert run(folder, [sheet]) == {"unchanged": count}
            with timed("corrected sheet alone"):
                assert run(corrected)["updated"] == count // 10
            with timed("export as CSV"):
                chunks = export(archive, EVERYTHING, "csv", api="").chunks
                assert sum(chunk.count(b"\r\n") for chunk in chunks) == count + 1
    return {step: statistics.median(each) for step, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=1, help="at the larger size")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    results = []
    for count, repeats in ((options.rows // 10, 3), (options.rows, options.repeats)):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(measure(Path(scratch), count, repeats, clock))
    small, large = results
    print(f"{'seconds':24}{options.rows // 10:>10,}{options.rows:>10,}{'ratio':>8}")
    for step in small:
        print(f"{step:24}{small[step]:10.2f}{large[step]:10.2f}{large[step] / small[step]:8.1f}")


if __name__ == "__main__":
    main()
