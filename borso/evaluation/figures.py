"""Which charts go with which table of the report."""

from collections import defaultdict
from collections.abc import Iterator
from math import log2, log10

from borso.evaluation.plots import MOST_SERIES, Point, bars, chart
from borso.evaluation.results import Results
from borso.evaluation.tables import name_of

_MOST_BARS = 16


def figures(results: Results) -> dict[str, list[str]]:
    """By the table's title."""
    return {
        "Retrieval": list(_retrieval(results)),
        "Tagging": list(_tagging(results)),
        "Semantic diversity": list(_diversity(results)),
    }


def _retrieval(results: Results) -> Iterator[str]:
    ranked = sorted(results.retrieval, key=lambda r: -r.mean_average_precision)
    named = [(f"{name_of(r.descriptor, r.size)}, {r.metric}", r) for r in ranked]
    if named:
        yield bars("mAP", {name: r.mean_average_precision for name, r in named[:_MOST_BARS]})
        lines = {name: list(r.precision_at.items()) for name, r in named[:MOST_SERIES]}
        yield chart("Precision among the first results", "Results", lines)
    by_size: dict[str, list[Point]] = defaultdict(list)
    for r in ranked:
        if r.size:
            by_size[f"{r.descriptor}, {r.metric}"].append((log2(r.size), r.mean_average_precision))
    if several := [(name, sorted(line)) for name, line in by_size.items() if len(line) > 1]:
        yield chart(
            "mAP by dictionary size", "Entries, as a power of 2", dict(several[:MOST_SERIES])
        )


def _tagging(results: Results) -> Iterator[str]:
    ranked = sorted(results.tagging, key=lambda t: -t.mean_average_precision)
    named = [(name_of(t.descriptor, t.size), t) for t in ranked if t.by_epoch][:MOST_SERIES]
    if named:
        epochs = {name: list(t.by_epoch.items()) for name, t in named}
        yield chart("Test mAP by epoch, before calibration", "Epochs", epochs)
        sweeps = {name: [(log10(x), y) for x, y in t.lambda_sweep.items()] for name, t in named}
        yield chart("mAP on half of the training images", "Lambda, as a power of 10", sweeps)


def _diversity(results: Results) -> Iterator[str]:
    for study in results.diversity:
        causes, fit = [trial.diversity for trial in study.trials], study.on_diversity
        rows = zip(causes, study.standardised_logits, strict=True)
        line = [(x, fit.intercept + fit.slope * x) for x in (min(causes), max(causes))]
        yield chart(
            f"{name_of(study.descriptor, study.size)}: standardised logits; lower is better",
            "Semantic diversity S",
            {f"slope {fit.slope:+.4f}": line},
            [(cause, logit) for cause, logits in rows for logit in logits],
        )
