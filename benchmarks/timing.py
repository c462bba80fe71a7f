"""Medians, and a table with each time beside its floor."""

import statistics
import time


def times(work, runs):
    """The seconds that each of `work(0)`, `work(1)`, ... took."""
    taken = []
    for number in range(runs):
        started = time.perf_counter()
        work(number)
        taken.append(time.perf_counter() - started)
    return taken


def median(work, runs=21):
    return statistics.median(times(work, runs))


def heading(title):
    print(f"\n| {title} | Borso, ms | Floor, ms | Ratio | The floor is |\n|---|---|---|---|---|")


def row(name, seconds, floor, floor_is):
    ours, theirs = (f"{1000 * t:,.{int(t < 0.1)}f}" for t in (seconds, floor))
    print(f"| {name} | {ours} | {theirs} | {seconds / floor:.1f} | {floor_is} |", flush=True)
