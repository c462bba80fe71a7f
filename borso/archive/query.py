"""What a search asks for, and which descriptor answers it."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import Descriptor, added_descriptors, choose_descriptor
from borso.concepts.quality import LIKELY
from borso.descriptors.presets import DEFAULT, PRESETS, preset
from borso.errors import InvalidInput
from borso.imaging.source import Box, Source

Metric = Literal["cosine", "l2", "skl"]
Match = Literal["similar", "same"]
Grouping = Literal["record"]

MOST_RESULTS = 1000
FURTHEST_OFFSET = 10_000
LONGEST_SHORTLIST = 10_000
MOST_EXAMPLES = 50
LONGEST_TEXT = 1000

_LOCAL = next(name for name, known in PRESETS.items() if known.kind == "local")
_READS_TEXT = next(name for name, known in PRESETS.items() if known.reads_text)


@dataclass(frozen=True)
class Query:
    picture: Source | int | None = None
    """A file, or the id of an image in the archive."""
    region: Box | None = None
    text: str = ""
    like: tuple[int, ...] = ()
    unlike: tuple[int, ...] = ()
    metric: Metric | None = None
    descriptor: str | None = None
    shortlist: int | None = None
    match: Match = "similar"
    group: Grouping | None = None
    suggested: str | None = None
    """Only the images that this concept is suggested for."""
    min_probability: float = LIKELY
    own_views: bool = False
    """Whether the other views of a stored `picture`'s record may be results."""
    limit: int = 20
    offset: int = 0

    def __post_init__(self) -> None:
        examples = (self.picture is not None) + len(self.like) + bool(self.text.strip())
        if not examples:
            raise InvalidInput("Give a picture, a text or a liked image to search for.")
        if self.region and self.picture is None:
            raise InvalidInput("A region needs a picture to lie on.")
        if both := set(self.unlike) & {*self.like, self.picture}:
            raise InvalidInput(f"Image {min(both)} cannot be both liked and disliked.")
        if self.match == "same":
            if self.picture is None or examples > 1 or self.unlike or self.metric:
                raise InvalidInput("match=same takes one picture, and no text, examples or metric.")
            if self.descriptor and self.descriptor != _LOCAL:
                raise InvalidInput(f"match=same always uses the descriptor {_LOCAL}.")
        if self.metric and (examples > 1 or self.unlike):
            raise InvalidInput("A metric compares with one example. Leave it out to use several.")
        if self.metric == "skl" and self.text.strip():
            raise InvalidInput("metric=skl compares pictures, not words.")


def parse_region(text: str | None) -> Box | None:
    """Fractions of a pixel, as a browser reports them, are rounded."""
    if text is None:
        return None
    try:
        x, y, width, height = (round(float(part)) for part in text.split(","))
    except (ValueError, OverflowError):
        raise InvalidInput("A region is four numbers, x,y,w,h, such as 10,20,300,200.") from None
    if min(width, height) < 1:
        raise InvalidInput("A region's width and height must be at least 1 pixel.")
    return x, y, width, height


def descriptor_for(archive: Archive, connection: sa.Connection, query: Query) -> Descriptor:
    """The one named or, of those that can answer the query, the one that serves by default."""
    if query.match == "same":
        return choose_descriptor(archive, connection, _LOCAL)
    name, has_text = query.descriptor, bool(query.text.strip())
    if name is None and has_text:
        readers = (d.name for d in added_descriptors(connection) if d.preset.reads_text)
        name = next(readers, _READS_TEXT)
    if name is None and query.metric == "skl":
        usual = choose_descriptor(archive, connection)
        name = usual.name if usual.preset.kind == "gaussian" else DEFAULT
    if name is not None:
        if has_text and not preset(name).reads_text:
            raise InvalidInput(f"The descriptor {name} does not read words; {_READS_TEXT} does.")
        if query.metric == "skl" and preset(name).kind != "gaussian":
            raise InvalidInput(f"metric=skl compares Gaussians, which {name} does not have.")
    return vector_descriptor(archive, connection, name)


def vector_descriptor(archive: Archive, connection: sa.Connection, name: str | None) -> Descriptor:
    if name is not None and preset(name).kind == "local":
        raise InvalidInput(f"The descriptor {name} only serves match=same.")
    return choose_descriptor(archive, connection, name)
