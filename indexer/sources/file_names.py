"""Matches the cells of one column to files: by path, by file name, or by a key in the name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote

from borso.archive.imports import is_url
from borso.errors import InvalidInput
from borso.imaging.decoding import IMAGE_SUFFIXES
from indexer.sources.entries import folded, suffix_of
from indexer.sources.tables import values_of

_MOST_NAMESAKES = 20  # enough to tell that a name is ambiguous
_BOUNDARY = re.compile(r"[_\-\s(]|\.(?!\d)")  # 67.265 is not the key of 67.265.9
NOT_IN_FILE_NAMES = re.compile(r"[/\\:]")


@dataclass(slots=True)
class Pairing:
    column: int
    rows_of: dict[int, list[int]] = field(default_factory=dict)  # by the file's position
    ambiguous: dict[int, str] = field(default_factory=dict)  # why, by the row's position
    by_key: bool = False  # the column holds identifiers, not file names


def path_in(cell: str) -> str:
    """A path from any system, or a URL's path, with forward slashes and no leading one."""
    if is_url(cell) or cell.startswith("file:"):
        cell = unquote(re.split(r"[?#]", cell)[0])
    return cell.replace("\\", "/").removeprefix("./").strip("/")


def without_suffix(path: str) -> str:
    """A sheet often names the TIFF master of the JPEG that is at hand."""
    return path[: path.rfind(".")] if suffix_of(path) in IMAGE_SUFFIXES else path


def _tails(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def compiled_pattern(pattern: str) -> re.Pattern[str]:
    if pattern.count("{key}") != 1 or pattern.count("*") > 3:
        raise InvalidInput("A pattern has {key} once and at most three *, as in {key}_*.tif.")
    expression = re.escape(folded(without_suffix(pattern.removesuffix(".*"))))
    expression = expression.replace(r"\*", "[^/]*").replace(r"\{key\}", "\0")
    before, _, after = expression.partition("\0")
    return re.compile(f"(?:^|/){before}([^/]+?){after}$")


class FileNames:
    """The files' names, indexed by each way in which a cell may refer to them."""

    def __init__(self, names: Sequence[str], pattern: re.Pattern[str] | None) -> None:
        self.names = names
        self.pattern = pattern

    @cached_property
    def stems(self) -> list[str]:
        return [without_suffix(folded(name)) for name in self.names]

    @cached_property
    def by_stem(self) -> dict[str, list[int]]:
        return _positions(self.stems)

    @cached_property
    def stems_by_tail(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for stem in self.by_stem:
            for tail in _tails(stem):
                found[tail].append(stem)
        return found

    def pair(self, cells: Sequence[str], column: int) -> Pairing:
        by_name = {} if self.pattern else _positions(self.names)
        pairing, values = Pairing(column), []
        for row, cell in enumerate(cells):
            if cell in by_name:
                for position in by_name[cell]:
                    pairing.rows_of.setdefault(position, []).append(row)
            else:
                values += [(row, value) for value in values_of(cell)]
        paths = [(row, path_in(value)) for row, value in values]
        exact = len(pairing.rows_of)
        file_names = exact + sum(suffix_of(path) in IMAGE_SUFFIXES for _, path in paths)
        pairing.by_key = 2 * file_names <= exact + len(paths)
        if pairing.by_key or self.pattern:
            self._pair_keys(values, pairing)
        if not self.pattern:
            self._pair_paths(paths, pairing)
        if not self.pattern and not pairing.rows_of and not pairing.by_key:
            # The sheet was written where the folders had other names.
            self._pair_paths(paths, pairing, ignore_folders=True)
        return pairing

    def _pair_paths(
        self, paths: list[tuple[int, str]], pairing: Pairing, ignore_folders: bool = False
    ) -> None:
        claims: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for row, path in paths:
            if pairing.by_key and "/" not in path:
                continue  # a bare identifier has been paired as a key
            found = self._named_by(path.rpartition("/")[2] if ignore_folders else path)
            if len({self.stems[position] for position in found}) > 1:
                listed = ", ".join(self.names[position] for position in found[:3])
                pairing.ambiguous[row] = f"{path} could be any of {listed}: give its folder too"
                continue
            for position in found:
                if position not in pairing.rows_of or self.names[position] == path:
                    claims[position].append((row, path))
        for position, claimants in claims.items():
            if len({path for _, path in claimants}) > 1:
                claimants = self._closest(self.names[position], claimants, pairing)
            if claimants:
                rows = {*pairing.rows_of.get(position, ()), *(row for row, _ in claimants)}
                pairing.rows_of[position] = sorted(rows)

    def _named_by(self, path: str) -> list[int]:
        """The files whose path ends with this one; else the file with whose path this ends."""
        stem = without_suffix(folded(path))
        longer = [] if stem in self.by_stem else self.stems_by_tail.get(stem, [])[:_MOST_NAMESAKES]
        stems = longer or [tail for tail in _tails(stem) if tail in self.by_stem][:1]
        found = [position for each in stems for position in self.by_stem[each]]
        if len(found) > 1:
            best = max(_agreement(self.names[position], path) for position in found)
            return [each for each in found if _agreement(self.names[each], path) == best]
        return found

    def _closest(
        self, name: str, claimants: list[tuple[int, str]], pairing: Pairing
    ) -> list[tuple[int, str]]:
        """Rows that name a/1.jpg and b/1.jpg cannot both describe the file 1.jpg."""
        ranks = [(_agreement(name, path), folded(path) == folded(name)) for _, path in claimants]
        best = max(ranks)
        closest = [each for each, rank in zip(claimants, ranks, strict=True) if rank == best]
        if len({folded(path) for _, path in closest}) == 1:
            return closest
        for row, path in closest:
            pairing.ambiguous[row] = f"{path} and another row's path both end in {name}"
        return []

    def _pair_keys(self, values: list[tuple[int, str]], pairing: Pairing) -> None:
        rows_by_key: dict[str, list[int]] = defaultdict(list)
        for row, value in values:
            key = folded(value)
            rows_by_key[NOT_IN_FILE_NAMES.sub("_", key)].append(row)
            if NOT_IN_FILE_NAMES.search(key):
                rows_by_key[NOT_IN_FILE_NAMES.sub("-", key)].append(row)
        most = {mark: max((key.count(mark) for key in rows_by_key), default=0) for mark in "_- "}
        for position, stem in enumerate(self.stems):
            for key, rest in self.keys_in(stem):
                # Among keys like 12-3-4, the file 12-3-9 is another object, not a view of 12-3.
                mark = rest[:1]
                extends = rest[1:2].isdigit() and key.count(mark) < most.get(mark, 0)
                if key in rows_by_key and not extends:
                    pairing.rows_of.setdefault(position, rows_by_key[key])
                    break

    def keys_in(self, stem: str) -> Iterator[tuple[str, str]]:
        """What may be a file's key, the likeliest first, and the text that follows it."""
        *folders, name = stem.split("/")
        starts = [boundary.start() for boundary in _BOUNDARY.finditer(name)]
        if self.pattern is None:
            yield name, ""
            yield from ((name[:start], name[start:]) for start in reversed(starts))
            yield from ((folder, "") for folder in reversed(folders))
        elif match := self.pattern.search(stem):
            # The key may itself hold what follows it in the pattern, as demo_001 does in {key}_*.
            first, end = match.span(1)
            for longer in range(len(stem), end, -1):
                if self.pattern.search(stem[:first] + "k" + stem[longer:]):
                    yield stem[first:longer], ""
            yield match[1], ""


def _positions(texts: Sequence[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for position, text in enumerate(texts):
        found.setdefault(text, []).append(position)
    return found


def _agreement(name: str, path: str) -> tuple[bool, bool]:
    """Whether two paths end in the same file name but for case, and whether exactly."""
    ours, theirs = name.rpartition("/")[2], path.rpartition("/")[2]
    return folded(ours) == folded(theirs), name.endswith(path) or path.endswith(name)
