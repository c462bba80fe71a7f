"""The two experiments that vary the images from which a dictionary is learnt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from borso.arrays import Ids
from borso.errors import Conflict
from borso.evaluation import diversity
from borso.evaluation.coding import Coder
from borso.evaluation.dataset import Dataset, Item
from borso.evaluation.describer import Describer
from borso.evaluation.dictionaries import Lesson, learn
from borso.evaluation.methods import Method
from borso.evaluation.retrieval import Relevance, retrieve
from borso.evaluation.tagging import Split, batch_svm
from borso.search.exact import best, similarities
from borso.search.sampling import varied_sample

VARIED_SIZES = (10, 25, 50, 100)
WHOLE = "whole"
_COMPARED_SIZE = 50
_MOST_IMAGES = 1000  # of a sample; more would give only a few patches each


@dataclass(frozen=True)
class Design:
    methods: Sequence[Method]
    patches: int
    repeats: int


@dataclass(frozen=True)
class SampleResult:
    descriptor: str
    size: int | None
    sample: str
    images: int
    retrieval: list[float]
    """mAP by cosine, for each repeat."""
    tagging: list[float]
    """mAP of the batch SVM, for each repeat."""


def items_at(dataset: Dataset, positions: Ids) -> tuple[Item, ...]:
    return tuple(dataset.items[at] for at in positions)


def study_diversity(
    describer: Describer, dataset: Dataset, design: Design
) -> list[diversity.DiversityStudy]:
    classes = Split.of(dataset).concepts
    columns = np.searchsorted(dataset.concepts, classes)
    members = dataset.labels[dataset.training] > 0
    choices, lessons = [], []
    for method, seed in product(design.methods, range(design.repeats)):
        for chosen in diversity.class_sets(len(classes), seed):
            images = _at_most(dataset.training[members[:, columns[chosen]].any(axis=1)], seed)
            choices.append(columns[chosen])
            lessons.append(Lesson(method, items_at(dataset, images), design.patches, seed))
    coders, encoded = _encode(describer, dataset, lessons)
    split = Split.of(encoded)

    def measure(position: int) -> diversity.Trial:
        scores = batch_svm(split, describer.load(encoded, coders[position]))
        return diversity.Trial(
            [dataset.concepts[column] for column in choices[position]],
            len(lessons[position].sample),
            diversity.semantic_diversity(members, choices[position]),
            dict(zip(split.concepts, split.average_precisions(scores), strict=True)),
        )

    trials = defaultdict(list)
    for at, trial in zip(coders, describer.each("Tagging", measure, list(coders)), strict=True):
        trials[lessons[at].method].append(trial)
    return [diversity.conclude(method, found) for method, found in trials.items()]


def compare_samples(
    describer: Describer, dataset: Dataset, design: Design, other: Dataset | None
) -> list[SampleResult]:
    """A varied few, a few that look alike, a varied few of another collection, and the whole."""
    pool = dataset.select(dataset.training)
    looks = describer.looks(pool)
    samples: list[tuple[str, int, tuple[Item, ...]]] = []
    for seed in range(design.repeats):
        varied = varied_sample(looks, max(VARIED_SIZES), seed)
        sizes = (size for size in VARIED_SIZES if size < len(pool))
        samples += [("varied", seed, items_at(pool, varied[:size])) for size in sizes]
        alike = best(similarities(looks, looks[varied[0]], "cosine"), _COMPARED_SIZE)
        if len(alike) < len(pool):
            samples.append(("alike", seed, items_at(pool, alike)))
        if other:
            foreign = varied_sample(describer.looks(other), _COMPARED_SIZE, seed)
            samples.append(("other collection", seed, items_at(other, foreign)))
        samples.append((WHOLE, seed, items_at(pool, _at_most(np.arange(len(pool)), seed))))
    planned = list(product(design.methods, samples))
    lessons = [Lesson(method, items, design.patches, seed) for method, (_, seed, items) in planned]
    coders, dataset = _encode(describer, dataset, lessons)
    split, relevance = Split.of(dataset), Relevance.of(dataset)

    def measure(coder: Coder) -> tuple[float, float]:
        encoded = describer.load(dataset, coder)
        found = retrieve(dataset, relevance, encoded, "cosine").mean_average_precision
        return found, float(np.mean(split.average_precisions(batch_svm(split, encoded))))

    results: dict[tuple[Method, str, int], SampleResult] = {}
    measured = describer.each("Comparing samples", measure, list(coders.values()))
    for at, (retrieval, tagging) in zip(coders, measured, strict=True):
        method, (name, _, items) = planned[at]
        empty = SampleResult(method.descriptor, method.size, name, len(items), [], [])
        result = results.setdefault((method, name, len(items)), empty)
        result.retrieval.append(retrieval)
        result.tagging.append(tagging)
    return list(results.values())


def _at_most(positions: Ids, seed: int) -> Ids:
    return np.sort(np.random.default_rng(seed).permutation(positions)[:_MOST_IMAGES])


def _encode(
    describer: Describer, dataset: Dataset, lessons: Sequence[Lesson]
) -> tuple[dict[int, Coder], Dataset]:
    """Coders by their lesson's position, less those whose sample was too plain to learn from."""
    coders = {at: coder for at, coder in enumerate(learn(describer, lessons)) if coder}
    if not coders:
        raise Conflict("These images have too little detail. Ask for fewer words or Gaussians.")
    return coders, describer.encode(dataset, list(coders.values()))
