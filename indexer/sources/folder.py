"""Lists the pictures in a folder and in the folders below it."""

import os
from collections import deque
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from borso.archive.imports import is_within
from borso.errors import InvalidInput
from indexer.sources.entries import (
    Entry,
    Listing,
    Problem,
    composed,
    identifier,
    is_litter,
    why_not_a_picture,
)


def list_folder(
    root: Path,
    *,
    within: Sequence[Path] | None = None,
    leave_out: Collection[Path] = (),
    check_in: Callable[[], object] = lambda: None,
) -> Listing:
    """Reads names only. Links are followed, each folder once, and never out of `within`."""
    listing = Listing()
    entries: dict[str, Entry] = {}
    visited = {_identity(path) for path in leave_out if path.exists()}
    folders = deque([(root, "")])
    while folders:
        check_in()
        folder, prefix = folders.popleft()
        try:
            identity = _identity(folder)
            if identity in visited:
                continue
            visited.add(identity)
            with os.scandir(folder) as scan:
                children = [child for child in scan if not is_litter(child.name)]
        except OSError as error:
            if not prefix:
                raise InvalidInput(f"The folder {root} cannot be read: {error.strerror}.") from None
            listing.problems.append(Problem(prefix, f"cannot be read: {error.strerror}"))
            children = []
        if not children:
            listing.unseen.append(prefix)
        for child in sorted(children, key=lambda child: child.name):
            path, written = folder / child.name, printable(child.name)
            name = identifier(prefix + composed(written))
            if child.is_symlink() and (reason := _why_not_followed(path, within)):
                listing.problems.append(Problem(name, reason))
                listing.unseen.append(name)
            elif child.is_dir():
                # Links go last, so that a folder reached both ways keeps its real name.
                add = folders.append if child.is_symlink() else folders.appendleft
                add((path, name + "/"))
            elif reason := why_not_a_picture(written) if child.is_file() else "not a regular file":
                listing.problems.append(Problem(name, reason))
            else:
                while name in entries:  # two spellings of one accent, side by side
                    name = name.removesuffix(path.suffix) + "~" + path.suffix
                entries[name] = Entry(name, name, path)
    listing.entries = [entries[name] for name in sorted(entries)]
    return listing


def entry_at(root: Path, path: Path) -> Entry:
    """As `list_folder(root)` gives it."""
    name = identifier(composed(printable(path.relative_to(root).as_posix())))
    return Entry(name, name, path)


def printable(name: str | Path) -> str:
    """Bytes that are not UTF-8 appear as \\xe9, so that two such names stay different."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _identity(folder: Path) -> tuple[int, int] | Path:
    status = folder.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()


def _why_not_followed(link: Path, within: Sequence[Path] | None) -> str | None:
    if within is not None and not is_within(link, within):
        return "a link that leads outside the folders that may be imported"
    return None if os.path.exists(link) else "a link that leads nowhere"  # noqa: PTH110
