"""What a check looks at, and what it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from borso.archive.archive import Archive
from borso.progress import Progress


@dataclass(frozen=True)
class Inspection:
    archive: Archive
    progress: Progress
    quick: bool = False
    """See that files are there, without reading them."""
    backup: Path | None = None
    """Where lost originals may be found."""


@dataclass(frozen=True)
class Fault:
    kind: str
    subject: str
    remedy: str
    """What `mend` does; without one, what a person should do."""
    mend: Callable[[], object] | None = None
    harmless: bool = False
    """It only takes up space. Any crash may leave such things."""
