"""What is compared: the service's presets, and poolings of any local descriptor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from borso.descriptors import bovw, dictionary, fisher
from borso.descriptors.grid import Grid
from borso.descriptors.local import LOCAL_DESCRIPTORS
from borso.descriptors.presets import preset
from borso.errors import InvalidInput

WITH_DICTIONARY = ("bovw", "fisher")


@dataclass(frozen=True)
class Method:
    name: str
    """A preset's name."""
    local: str | None = None
    """With a local descriptor, it is pooled on `grid`; without one, it is the preset itself."""
    grid: Grid | None = None
    size: int | None = None
    """Words or Gaussians."""

    @property
    def pooling(self) -> str:
        return preset(self.name).module

    @property
    def kind(self) -> str:
        return preset(self.name).kind

    @property
    def descriptor(self) -> str:
        return f"{self.name}:{self.local}" if self.local else self.name

    def __str__(self) -> str:
        return f"{self.descriptor} {self.size}" if self.size else self.descriptor


@dataclass(frozen=True)
class Sizes:
    """The service's own, where one is not given."""

    words: Sequence[int] = ()
    gaussians: Sequence[int] = ()
    area: int | None = None


def parse_methods(names: Sequence[str], sizes: Sizes) -> list[Method]:
    """Each name is `PRESET`, `POOLING:LOCAL` or `POOLING:all`."""
    return list(dict.fromkeys(method for name in names for method in _parse(name, sizes)))


def _parse(text: str, sizes: Sizes) -> Iterator[Method]:
    name, _, local = text.partition(":")
    pooling = preset(name).module
    if not local and pooling not in WITH_DICTIONARY:
        yield Method(name)
        return
    if name.removesuffix("-pyramid") not in ("mgd", *WITH_DICTIONARY):
        raise InvalidInput(f"{name} takes no local descriptor; only mgd, bovw and fisher do.")
    if local not in ("", "all", *LOCAL_DESCRIPTORS):
        choices = ", ".join(LOCAL_DESCRIPTORS)
        raise InvalidInput(f"There is no local descriptor {local!r}. Choose all, or {choices}.")
    grid = dictionary.grid_of(name)
    grid = replace(grid, area=sizes.area or grid.area)
    entries: dict[str, Sequence[int | None]] = {
        "mgd": [None],
        "bovw": sizes.words or [bovw.WORDS],
        "fisher": sizes.gaussians or [fisher.GAUSSIANS],
    }
    for each in LOCAL_DESCRIPTORS if local == "all" else [local or dictionary.LOCAL]:
        yield from (Method(name, each, grid, size) for size in entries[pooling])
