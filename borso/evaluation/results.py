"""All that an evaluation found. Its JSON is this, field for field."""

from dataclasses import dataclass, field

from borso.evaluation.diversity import DiversityStudy
from borso.evaluation.retrieval import IndexRecall, Retrieval
from borso.evaluation.same_picture import SamePicture
from borso.evaluation.studies import SampleResult
from borso.evaluation.tagging import Tagging


@dataclass
class Results:
    source: str
    offered: int
    """How many images the source has."""
    images: int = 0
    """How many of them were used."""
    held_out: int = 0
    concepts: dict[str, int] = field(default_factory=dict)
    """How many images have each."""
    options: dict[str, object] = field(default_factory=dict)
    identities: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    retrieval: list[Retrieval] = field(default_factory=list)
    tagging: list[Tagging] = field(default_factory=list)
    same_picture: list[SamePicture] = field(default_factory=list)
    index: list[IndexRecall] = field(default_factory=list)
    diversity: list[DiversityStudy] = field(default_factory=list)
    samples: list[SampleResult] = field(default_factory=list)
