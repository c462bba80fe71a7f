"""Learning many dictionaries from samples of images, describing each image once."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from borso.arrays import Halves
from borso.descriptors import bovw, dictionary, fisher
from borso.descriptors.presets import preset
from borso.errors import Conflict
from borso.evaluation import coding
from borso.evaluation.cache import digest
from borso.evaluation.coding import Coder
from borso.evaluation.dataset import Item
from borso.evaluation.describer import Describer
from borso.evaluation.methods import Method
from borso.search.exact import widen


@dataclass(frozen=True)
class Lesson:
    """One dictionary to learn."""

    method: Method
    sample: tuple[Item, ...]
    patches: int
    seed: int = 0

    @cached_property
    def key(self) -> str:
        contents = [item.content for item in self.sample]
        version = preset(self.method.name).version
        return f"dictionaries/{digest(self.method, version, contents, self.patches, self.seed)}"

    @property
    def per_image(self) -> int:
        return max(self.patches // len(self.sample), 1)


def learn(describer: Describer, lessons: Sequence[Lesson]) -> list[Coder | None]:
    """None where a sample has too little detail for its dictionary."""
    sharing = defaultdict(list)
    for lesson in lessons:
        if describer.cache.get(lesson.key) is None:
            sharing[lesson.method.local, lesson.method.grid, lesson.seed].append(lesson)
    for group in sharing.values():
        _learn_together(describer, group)
    return [_coder(describer, lesson) for lesson in lessons]


def _learn_together(describer: Describer, lessons: Sequence[Lesson]) -> None:
    """For lessons of one local descriptor, grid and seed."""
    method, seed = lessons[0].method, lessons[0].seed
    wanted: dict[str, int] = defaultdict(int)
    items = {}
    for lesson in lessons:
        for item in lesson.sample:
            wanted[item.content] = max(wanted[item.content], lesson.per_image)
            items[item.content] = item

    def draw(item: Item) -> Halves:
        own_seed = int(digest(item.content, seed), 16)
        arguments = method.local, method.grid, wanted[item.content], own_seed
        return describer.isolated(coding.patches_of, item, *arguments)

    found = describer.each_image(f"Sampling {method.local}", draw, list(items.values()))
    drawn = dict(zip(items, found, strict=True))

    def fit(lesson: Lesson) -> None:
        parts = (drawn[item.content] for item in lesson.sample)
        sample = [part[: lesson.per_image] for part in parts if part is not None]
        size = lesson.method.size
        if sample and size:
            teach = bovw.learn if lesson.method.pooling == "bovw" else fisher.learn
            with suppress(Conflict):
                learnt = teach(widen(np.concatenate(sample)), size, dictionary.COMPONENTS, seed)
                describer.cache.put(lesson.key, vars(learnt))

    describer.each(f"Learning dictionaries of {method.local}", fit, lessons)


def _coder(describer: Describer, lesson: Lesson) -> Coder | None:
    if (arrays := describer.cache.get(lesson.key)) is None:
        return None
    identity = digest(lesson.key, [array.tobytes() for array in arrays.values()])
    return Coder(lesson.method, identity, dictionary=lesson.key)
