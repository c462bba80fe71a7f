"""Running the experiments that were asked for, or else the quick ones that the labels allow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from borso.archive.concepts import FEWEST_EXAMPLES
from borso.descriptors import dictionary
from borso.errors import Conflict, InvalidInput
from borso.evaluation import retrieval, same_picture, studies, tagging
from borso.evaluation.coding import Coder
from borso.evaluation.dataset import Dataset
from borso.evaluation.describer import Describer, Encoded
from borso.evaluation.dictionaries import Lesson, learn
from borso.evaluation.methods import WITH_DICTIONARY, Method, Sizes, parse_methods
from borso.evaluation.results import Results
from borso.evaluation.scoring import METRICS, QUICK_METRICS, metrics_for
from borso.search.sampling import varied_sample

QUICK = ("retrieval", "tagging", "same-picture", "index")
STUDIES = ("diversity", "samples")


@dataclass(frozen=True)
class Plan:
    experiments: Sequence[str] = ()
    descriptors: Sequence[str] = ()
    """By default those that the archive has, and `bovw` and `fisher` for the studies."""
    metrics: Sequence[str] = ()
    sizes: Sizes = field(default_factory=Sizes)
    images: int = 2000
    patches: int | None = None
    repeats: int = 2

    def __post_init__(self) -> None:
        _check("experiment", self.experiments, (*QUICK, *STUDIES))
        _check("metric", self.metrics, METRICS)
        methods = parse_methods(self.descriptors, self.sizes)
        if methods and set(STUDIES) & set(self.experiments) and not any(m.size for m in methods):
            raise InvalidInput("Only bovw and fisher have a dictionary to study.")


def _check(what: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise InvalidInput(f"There is no {what} {name!r}. Choose from {', '.join(known)}.")


def evaluate(
    describer: Describer, dataset: Dataset, plan: Plan, other: Dataset | None = None
) -> Results:
    """`other` is another collection, for the comparison of samples."""
    results = Results(dataset.name, len(dataset), options=asdict(plan))
    dataset = describer.read(dataset.thinned(plan.images))
    wanted = _feasible(dataset, plan, results)
    patches = plan.patches or dictionary.SAMPLE_DESCRIPTORS
    if wanted & set(QUICK):
        complete = [name for name, each in describer.added.items() if each.complete]
        methods = parse_methods(plan.descriptors or complete, plan.sizes)
        methods = [m for m in methods if m.kind != "local" or "same-picture" in wanted]
        coders = _coders(describer, dataset, methods, patches, results)
        dataset = describer.encode(dataset, coders)
        wanted &= _feasible(dataset, plan, results)
        _compare(describer, dataset, coders, wanted, plan.metrics or QUICK_METRICS, results)
    methods = parse_methods(plan.descriptors or WITH_DICTIONARY, plan.sizes)
    design = studies.Design([method for method in methods if method.size], patches, plan.repeats)
    if "diversity" in wanted:
        results.diversity = studies.study_diversity(describer, dataset, design)
    if "samples" in wanted:
        other = other and describer.read(other.thinned(plan.images))
        results.samples = studies.compare_samples(describer, dataset, design, other)
    dataset = describer.readable(dataset)
    results.images, results.held_out = len(dataset), int(dataset.held_out.sum())
    results.concepts = dict(Counter(c for i in dataset.items for c in i.concepts).most_common())
    results.left_out = dict(dataset.left_out)
    return results


def _feasible(dataset: Dataset, plan: Plan, results: Results) -> set[str]:
    """One that was asked for by name and cannot be done is an error."""
    if len(dataset) < 2:
        first = next(iter(dataset.left_out.items()), None)
        why = f" {len(dataset.left_out):,} were left out, as {': '.join(first)}" if first else ""
        raise InvalidInput(f"An evaluation needs at least two readable images.{why}")
    lacks = {}
    if not dataset.concepts or not len(retrieval.Relevance.of(dataset).queries):
        lacks["retrieval"] = lacks["samples"] = "two images that share a label, and one without it"
    if not dataset.concepts or not tagging.Split.of(dataset).concepts:
        lacks["tagging"] = lacks["diversity"] = lacks["samples"] = (
            f"a label on {FEWEST_EXAMPLES} training images and a test image, and images without it"
        )
    if not same_picture.has_answers(dataset):
        lacks["same-picture"] = "a labels CSV with `role` and `matches` columns"
    wanted = plan.experiments or (QUICK if dataset.is_query.any() else QUICK[:2] + QUICK[3:])
    for name in (name for name in wanted if name in lacks):
        note = f"The {name} experiment needs {lacks[name]}."
        if plan.experiments:
            raise Conflict(note)
        if note not in results.notes and (dataset.concepts or not dataset.is_query.any()):
            results.notes.append(note)
    return set(wanted) - set(lacks)


def _coders(
    describer: Describer,
    dataset: Dataset,
    methods: Sequence[Method],
    patches: int,
    results: Results,
) -> list[Coder]:
    """Dictionaries are learnt as the service learns them, but never from a test image."""
    learnt: dict[Method, Coder | None] = {}
    if learners := [method for method in methods if method.size]:
        if not len(dataset.training):
            raise Conflict("A dictionary is learnt from training images, and there are none.")
        pool = dataset.select(dataset.training)
        varied = varied_sample(describer.looks(pool), dictionary.SAMPLE_PICTURES)
        lessons = [Lesson(method, studies.items_at(pool, varied), patches) for method in learners]
        learnt = dict(zip(learners, learn(describer, lessons), strict=True))
    coders = []
    for method in methods:
        if coder := learnt[method] if method.size else describer.coder(method):
            coders.append(coder)
            results.identities[str(method)] = coder.identity
        else:
            results.notes.append(f"The images have too little detail for {method}.")
    return coders


def _compare(
    describer: Describer,
    dataset: Dataset,
    coders: Sequence[Coder],
    wanted: set[str],
    metrics: Sequence[str],
    results: Results,
) -> None:
    global_coders = [coder for coder in coders if coder.method.kind != "local"]
    rankings = [
        (coder, metric) for coder in coders for metric in metrics_for(coder.method, metrics)
    ]
    if not rankings and "same-picture" not in wanted:
        raise Conflict(
            "There is nothing to measure: skl is for an MGD, intersection for bovw, and keypoints "
            f"for the same picture. {' '.join(results.notes)}".strip()
        )

    def load(coder: Coder) -> Encoded:
        return describer.load(dataset, coder)

    if "retrieval" in wanted:
        relevance = retrieval.Relevance.of(dataset)
        results.retrieval = describer.each(
            "Searching",
            lambda each: retrieval.retrieve(dataset, relevance, load(each[0]), each[1]),
            rankings,
        )
    if "tagging" in wanted:
        split = tagging.Split.of(dataset)
        found = describer.each("Tagging", lambda c: tagging.tag(split, load(c)), global_coders)
        results.tagging = [result for each in found for result in each]
        if untested := len(dataset.concepts) - len(split.concepts):
            results.notes.append(f"Labels with too few images for tagging: {untested:,}.")
    if "same-picture" in wanted:
        results.same_picture = describer.each(
            "Matching",
            lambda each: same_picture.by_ranking(dataset, load(each[0]), each[1]),
            rankings,
        )
        results.same_picture += [
            same_picture.by_keypoints(dataset, load(coder), coder.recipe)
            for coder in coders
            if coder.recipe and coder.method.kind == "local"
        ]
    if "index" in wanted:
        results.index = describer.each(
            "Indexing", lambda coder: retrieval.index_recall(load(coder)), global_coders
        )
