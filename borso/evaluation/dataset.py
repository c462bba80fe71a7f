"""The labelled images that an evaluation runs on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from borso.archive.originals import Picture
from borso.archive.training_sets import joined_groups
from borso.arrays import Ids, Mask
from borso.concepts.evidence import Evidence, Labels
from borso.concepts.training import deal


@dataclass(frozen=True)
class Item:
    name: str
    source: Path | Picture
    concepts: tuple[str, ...] = ()
    absent: frozenset[str] = frozenset()
    """The concepts that it is known not to have."""
    held_out: bool | None = None
    """None where the source names no split."""
    record: str | None = None
    """Views of one record neither find each other nor part at the split."""
    matches: tuple[str, ...] | None = None
    """For a same-picture query, the names of the images that it shows. None for the rest."""
    image_id: int | None = None
    content: str = ""
    """Equal for equal pixels, once it has been read."""


@dataclass(frozen=True)
class Dataset:
    name: str
    items: Sequence[Item]
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why, by name."""

    def __len__(self) -> int:
        return len(self.items)

    def select(self, positions: Ids) -> Self:
        return type(self)(self.name, [self.items[at] for at in positions], self.left_out)

    def without(self, reasons: Mapping[str, str]) -> Self:
        kept = [item for item in self.items if item.name not in reasons]
        return type(self)(self.name, kept, {**self.left_out, **reasons})

    @cached_property
    def concepts(self) -> list[str]:
        return sorted({concept for item in self.items for concept in item.concepts})

    @cached_property
    def labels(self) -> Labels:
        """(images, concepts): +1 for yes, -1 for no, 0 where nothing is said."""
        column_of = {concept: column for column, concept in enumerate(self.concepts)}
        labels = np.zeros((len(self), len(column_of)), np.int8)
        denied = {
            absent: [column_of[concept] for concept in absent if concept in column_of]
            for absent in {item.absent for item in self.items}
        }
        for row, item in zip(labels, self.items, strict=True):
            row[denied[item.absent]] = -1
            row[[column_of[concept] for concept in item.concepts]] = 1
        return labels

    @cached_property
    def judged(self) -> Mask:
        """(images, concepts): where the truth is known, by the service's own rule."""
        return Evidence(self.labels, np.ones(len(self))).judged()

    @cached_property
    def records(self) -> Ids:
        """(images,): equal for the views of one record."""
        keys = [f"+{item.record}" if item.record else f"-{item.name}" for item in self.items]
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def groups(self) -> Ids:
        """(images,): equal for views and for copies, which must stay on one side of a split."""
        contents = np.unique([item.content for item in self.items], return_inverse=True)[1]
        return joined_groups(self.records, contents)

    @cached_property
    def is_query(self) -> Mask:
        return np.array([item.matches is not None for item in self.items], bool)

    @cached_property
    def held_out(self) -> Mask:
        """The source's test split; failing that, a third of each concept."""
        stated = np.array([bool(item.held_out) for item in self.items])
        if stated.any() or not self.concepts:
            return stated
        return np.asarray(deal(self.labels, self.groups, seed=0) % 3 == 2)

    @cached_property
    def training(self) -> Ids:
        return np.flatnonzero(~self.held_out & ~self.is_query)

    def thinned(self, most: int) -> Self:
        """About `most` images, with each concept's share kept. Queries and their matches stay."""
        if len(self) <= most:
            return self
        matched = {name for item in self.items for name in item.matches or ()}
        fixed = self.is_query | [item.name in matched for item in self.items]
        tagged = np.array([bool(item.concepts) for item in self.items])
        labelled, rest = np.flatnonzero(tagged & ~fixed), np.flatnonzero(~tagged & ~fixed)
        room = max(most - int(fixed.sum()), 0)
        random = np.random.default_rng(0)
        labelled = sorted_by_concept(self, random.permutation(labelled))
        labelled = evenly(labelled, room - min(len(rest), room // 4))
        rest = random.permutation(rest)[: room - len(labelled)]
        return self.select(np.sort(np.concatenate([np.flatnonzero(fixed), labelled, rest])))


def sorted_by_concept(dataset: Dataset, positions: Ids) -> Ids:
    def stratum(at: int) -> tuple[tuple[str, ...], bool]:
        return dataset.items[at].concepts[:1], bool(dataset.items[at].held_out)

    return np.array(sorted(positions, key=stratum), np.int64)


def evenly(positions: Ids, most: int) -> Ids:
    """Up to `most` of them, at even steps."""
    if len(positions) <= most:
        return positions
    return positions[((np.arange(most) + 0.5) * len(positions) / max(most, 1)).astype(np.int64)]
