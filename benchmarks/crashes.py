"""kill -9, again and again, while curators upload, tag, delete and train. Nothing may be lost.

python -m benchmarks.crashes --rounds 50 [--database postgresql://...]
"""

import argparse
import random
import time
from collections import Counter
from contextlib import suppress

import sqlalchemy as sa

from benchmarks.curators import Ledger, admin_client, curators_at_work
from benchmarks.servers import Api, Indexer, check_findings, run_trial, until
from benchmarks.service import settle
from borso.archive.opening import open_archive
from borso.archive.settings import Settings
from borso.catalog.tables import encodings, jobs

ACTIONS = {"upload": 30, "tag": 50, "delete": 12, "search": 5, "train": 2, "purge": 1}
ROUNDS = (  # the moment that is waited for, and who is then killed
    ("requests", ("api",)),
    ("index", ("api", "indexer")),
    ("training", ("indexer",)),
    ("requests", ("api", "indexer")),
    ("index", ("indexer",)),
    ("requests", ("api",)),
    ("encoding", ("indexer",)),
)


def unfinished(archive):
    """The kinds of job that are running, and "encoding" if any is pending."""
    with archive.database.read() as connection:
        kinds = set(connection.scalars(sa.select(jobs.c.kind).where(jobs.c.state == "running")))
        pending = connection.scalar(sa.exists().where(encodings.c.state == "pending").select())
    return kinds | {"encoding"} if pending else kinds


def wait_for_moment(moment, archive, ledger, weights, chance):
    def progress():
        return ledger.acknowledged()["upload"]

    weights.update(ACTIONS)
    wanted = progress() + chance.randint(2, 8)
    until(lambda: progress() >= wanted, pause=0.02)
    if moment == "index":  # without its snapshot, the indexer has to write one
        weights["upload"] = 0  # which it puts off for as long as there is a backlog
        for key in list(archive.store.keys("indexes")):
            if not key.endswith(".draft"):
                archive.store.delete(key)
        until(lambda: any(archive.store.keys("indexes")), pause=0.001)
    elif moment != "requests":
        kind = {"training": "train"}.get(moment, moment)
        until(lambda: kind in unfinished(archive), pause=0.01)
    time.sleep(chance.uniform(0, 0.003 if moment == "index" else 0.05))


def run(folder, rounds, seed=0, database=None):
    """Return the faults, and a tally of what happened."""
    data, chance, ledger, tally = folder / "data", random.Random(seed), Ledger(), Counter()
    settings = {"database_url": database, "workers": 1}
    with (
        open_archive(Settings(data=data, database_url=database)) as archive,
        Api(data, folder / "api.log", **settings) as api,
        Indexer(data, folder / "indexer.log", **settings) as indexer,
        admin_client(api.url) as client,
    ):
        processes = {"api": api, "indexer": indexer}
        weights = dict(ACTIONS)
        with curators_at_work([api.url], ledger, 4, weights, seed) as going:
            for number in range(rounds):
                until(lambda: api.is_ready() and indexer.terms() > tally["kills of the indexer"])
                moment, victims = ROUNDS[number % len(ROUNDS)]
                going.set()
                with suppress(TimeoutError):  # the audit says why nothing moves
                    wait_for_moment(moment, archive, ledger, weights, chance)
                    tally["rounds"] += 1
                for victim in victims:
                    processes[victim].running.kill()
                going.clear()
                for victim in victims:
                    processes[victim].kill()
                    tally[f"kills of the {victim}"] += 1
                if "indexer" in victims:
                    tally.update(f"work cut short: {kind}" for kind in unfinished(archive))
                for victim in victims:
                    processes[victim].start()
        until(api.is_ready)
        settle(client, 600)
        faults = ledger.audit(client)
    tally.update(
        f"request cut short: {action}" for action, status in ledger.answers if status is None
    )
    tally.update({f"acknowledged: {a}": count for a, count in ledger.acknowledged().items()})
    findings = check_findings(data, **settings)
    tally["orphans left for `borso check`"] = sum(finding["harmless"] for finding in findings)
    faults += [str(finding) for finding in findings if not finding["harmless"]]
    faults += [f"{p.log.name} has a traceback" for p in (api, indexer) if p.said("Traceback")]
    return faults + ["a round never reached its moment"] * (rounds - tally["rounds"]), tally


def report(folder, options):
    faults, tally = run(folder, options.rounds, options.seed, options.database)
    for name, count in sorted(tally.items()):
        print(f"{count:8,}  {name}")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seed", type=int, default=0)
    run_trial(parser, report)


if __name__ == "__main__":
    main()
