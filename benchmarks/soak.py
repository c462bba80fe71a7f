"""32 clients search, upload, tag and delete without a pause: answers, results and memory.

python -m benchmarks.soak --seconds 300 [--database postgresql://...]
"""

import argparse
import time
from collections import Counter

import psutil

from benchmarks.curators import Ledger, admin_client, curators_at_work
from benchmarks.servers import Api, Indexer, check_findings, run_trial, until
from benchmarks.service import settle

ACTIONS = {"search": 45, "thumbnail": 10, "upload": 13, "tag": 22, "delete": 10, "purge": 0.2}
SAMPLES = 10


def megabytes(process):
    """Resident, with its decoding processes."""
    parent = psutil.Process(process.running.pid)
    return sum(each.memory_info().rss for each in (parent, *parent.children())) / 1e6


def run(folder, options):
    seconds, clients, database = options.seconds, options.clients, options.database
    data, ledger = folder / "data", Ledger()
    with (
        Api(data, folder / "api.log", database_url=database) as api,
        Indexer(data, folder / "indexer.log", database_url=database) as indexer,
        admin_client(api.url) as client,
    ):
        until(lambda: api.is_ready() and indexer.terms())
        print("seconds  requests  images  API MB  indexer MB")
        with curators_at_work([api.url], ledger, clients, ACTIONS, seed=0) as going:
            going.set()
            for sample in range(1, SAMPLES + 1):
                time.sleep(seconds / SAMPLES)
                images = len(ledger.images) - len(ledger.deleted_at)
                counts = f"{sample * seconds / SAMPLES:7.0f}{len(ledger.answers):10,}{images:8,}"
                print(f"{counts}{megabytes(api):8.0f}{megabytes(indexer):12.0f}", flush=True)
        settle(client, 600)
        faults = ledger.audit(client)
    for (action, status), count in sorted(Counter(ledger.answers).items(), key=str):
        print(f"{count:8,}  {action} {status}")
    faults += [f"{action} got no answer" for action, status in ledger.answers if status is None]
    faults += [f"{p.log.name} has a traceback" for p in (api, indexer) if p.said("Traceback")]
    return faults + list(map(str, check_findings(data, database_url=database)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--clients", type=int, default=32)
    run_trial(parser, run)


if __name__ == "__main__":
    main()
