"""The results as tables of text, for the terminal and the report alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from borso.evaluation.results import Results
from borso.evaluation.retrieval import DEPTHS, RECALL_DEPTH
from borso.evaluation.studies import WHOLE, SampleResult


@dataclass(frozen=True)
class Table:
    title: str
    explanation: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    detailed: bool = False
    """Too long for a terminal."""


def name_of(descriptor: str, size: int | None) -> str:
    return f"{descriptor} {size}" if size else descriptor


def summary(results: Results) -> str:
    return (
        f"{results.source}: {results.images:,} of {results.offered:,} images, "
        f"{len(results.concepts):,} labels, {results.held_out:,} images held out for testing."
    )


def tables(results: Results) -> Iterator[Table]:
    makers = _retrieval, _tagging, _concepts, _same_picture, _index, _diversity, _samples, _left_out
    return (table for make in makers if (table := make(results)).rows)


def _figures(*values: float) -> list[str]:
    return [f"{value:.3f}" for value in values]


def _retrieval(results: Results) -> Table:
    return Table(
        "Retrieval",
        "Every labelled image searches the others, and a result is right if it shares a label. "
        "P@5 is the share of the first five that are right; mAP judges the whole ranking, and 1 is "
        "perfect. A gap under twice the standard error may be chance.",
        ("Descriptor", "Metric", "mAP", "Std. error", *(f"P@{depth}" for depth in DEPTHS)),
        [
            (
                name_of(r.descriptor, r.size),
                r.metric,
                *_figures(r.mean_average_precision, r.standard_error, *r.precision_at.values()),
            )
            for r in sorted(results.retrieval, key=lambda r: -r.mean_average_precision)
        ],
    )


def _tagging(results: Results) -> Table:
    return Table(
        "Tagging",
        "Each label is learnt on the training images and ranks the held-out ones. Accuracy is how "
        "often an image has its likeliest label. SGD is the service's own training.",
        ("Descriptor", "Classifier", "mAP", "Accuracy", "Lambda"),
        [
            (
                name_of(t.descriptor, t.size),
                t.classifier,
                *_figures(t.mean_average_precision, t.accuracy),
                f"{t.chosen_lambda:.0e}" if t.chosen_lambda else "",
            )
            for t in sorted(results.tagging, key=lambda t: -t.mean_average_precision)
        ],
    )


def _concepts(results: Results) -> Table:
    taggers = results.tagging
    return Table(
        "Average precision by label",
        "A label with few images has few to test on, so its figure is rough.",
        ("Label", "Images", *(f"{name_of(t.descriptor, t.size)}, {t.classifier}" for t in taggers)),
        [
            (concept, count, *_figures(*(t.average_precision[concept] for t in taggers)))
            for concept, count in results.concepts.items()
            if taggers and concept in taggers[0].average_precision
        ],
        detailed=True,
    )


def _same_picture(results: Results) -> Table:
    return Table(
        "Same picture",
        "The share of queries whose first result is the work that they show. False matches are "
        "queries of works outside the gallery that got a result; only keypoints can give none.",
        ("Descriptor", "Metric", "Queries", "Accuracy", "False matches"),
        [
            (
                name_of(s.descriptor, s.size),
                s.metric,
                s.queries,
                *_figures(s.accuracy),
                "" if s.false_matches is None else f"{s.false_matches} of {s.strangers}",
            )
            for s in sorted(results.same_picture, key=lambda s: -s.accuracy)
        ],
    )


def _index(results: Results) -> Table:
    return Table(
        "Index against exact search",
        f"The share of the exact {RECALL_DEPTH} nearest by cosine that a search through the index "
        "returns, among the images evaluated.",
        ("Descriptor", "Queries", "Shortlist", "Recall"),
        [
            (name_of(i.descriptor, i.size), i.queries, i.shortlist, *_figures(i.recall))
            for i in results.index
        ],
    )


def _diversity(results: Results) -> Table:
    rows = []
    for study in results.diversity:
        means = [trial.mean_average_precision for trial in study.trials]
        for cause, fit in (("S", study.on_diversity), ("classes", study.on_classes)):
            start = name_of(study.descriptor, study.size), len(means), _spread(means), cause
            chances = f"{fit.p_value:.2g}", f"{fit.p_value_by_dictionary:.2g}"
            rows.append((*start, f"{fit.slope:+.4f}", *chances))
    return Table(
        "Semantic diversity",
        "Dictionaries are learnt from more and more classes. Each label's logit is regressed on "
        "the diversity S and on the number of classes; a negative slope means that more is better. "
        "The second p-value counts each dictionary once, and is the safer.",
        ("Descriptor", "Dictionaries", "mAP", "Against", "Slope", "p", "p by dictionary"),
        rows,
    )


def _spread(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f} ({min(values):.3f}-{max(values):.3f})"


def _samples(results: Results) -> Table:
    wholes = {(s.descriptor, s.size): s for s in results.samples if s.sample == WHOLE}

    def row(result: SampleResult) -> list[object]:
        cells: list[object] = [
            name_of(result.descriptor, result.size),
            result.sample,
            result.images,
        ]
        whole = wholes.get((result.descriptor, result.size))
        for task in ("retrieval", "tagging"):
            own = getattr(result, task)
            gap = f"{fmean(own) - fmean(getattr(whole, task)):+.3f}" if whole else ""
            cells += [_spread(own), gap]
        return cells

    return Table(
        "Dictionary samples",
        "Dictionaries learnt from different images: the mean and range of the repeats, and the gap "
        "to the whole training split.",
        ("Descriptor", "Sample", "Images", "Retrieval mAP", "Gap", "Tagging mAP", "Gap"),
        [row(result) for result in results.samples],
    )


def _left_out(results: Results) -> Table:
    rows = list(results.left_out.items())
    return Table("Left out", "These count in no figure.", ("File", "Why"), rows, detailed=True)
