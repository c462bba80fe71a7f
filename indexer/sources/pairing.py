"""Works out which rows of a catalogue describe which files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from borso.archive.imports import is_url
from borso.errors import InvalidInput
from indexer.sources.entries import PICTURE_SUFFIXES, folded, suffix_of
from indexer.sources.sheets import Table, values_of

_SAMPLE = 2000
_MOST_NAMESAKES = 20  # enough to tell that a name is ambiguous
_BOUNDARY = re.compile(r"[_\-\s(]|\.(?!\d)")  # 67.265 is not the key of 67.265.9
_NOT_IN_FILE_NAMES = re.compile(r"[/\\:]")
_DERIVATIVE = re.compile(r"thumb|small|preview|icon", re.IGNORECASE)


@dataclass(slots=True)
class Pairing:
    column: int
    rows_of: dict[int, list[int]] = field(default_factory=dict)  # by the file's position
    ambiguous: dict[int, str] = field(default_factory=dict)  # why, by the row's position
    by_key: bool = False  # the column holds identifiers, not file names


def pair(
    table: Table,
    names: Sequence[str],
    *,
    column: int | None = None,
    pattern: str | None = None,
    paths_only: bool = False,
) -> Pairing | None:
    """`names` are paths with forward slashes. None means that no column names any of them."""
    expression = _compiled(pattern) if pattern else None
    if column is None:
        sample = names[:: len(names) // _SAMPLE + 1]
        column = _likely_column(table, _Files(sample, expression), paths_only)
        if column is None and len(sample) < len(names):
            column = _likely_column(table, _Files(names, expression), paths_only)
    return None if column is None else _Files(names, expression).pair(table.cells(column), column)


def is_derivative(column: str) -> bool:
    return _DERIVATIVE.search(column) is not None


def path_in(cell: str) -> str:
    """A path from any system, or a URL's path, with forward slashes and no leading one."""
    if is_url(cell) or cell.startswith("file:"):
        cell = unquote(re.split(r"[?#]", cell)[0])
    return cell.replace("\\", "/").removeprefix("./").strip("/")


def _without_suffix(path: str) -> str:
    """A sheet often names the TIFF master of the JPEG that is at hand."""
    return path[: path.rfind(".")] if suffix_of(path) in PICTURE_SUFFIXES else path


def _tails(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.partition("/")[2]


def _compiled(pattern: str) -> re.Pattern[str]:
    if pattern.count("{key}") != 1 or pattern.count("*") > 3:
        raise InvalidInput("A pattern has {key} once and at most three *, as in {key}_*.tif.")
    expression = re.escape(folded(_without_suffix(pattern.removesuffix(".*"))))
    expression = expression.replace(r"\*", "[^/]*").replace(r"\{key\}", "\0")
    before, _, after = expression.partition("\0")
    return re.compile(f"(?:^|/){before}([^/]+?){after}$")


class _Files:
    """The files' names, indexed by each way in which a cell may refer to them."""

    def __init__(self, names: Sequence[str], pattern: re.Pattern[str] | None) -> None:
        self.names = names
        self.pattern = pattern
        self.stems = [_without_suffix(folded(name)) for name in names]
        self.by_tail: dict[str, list[int]] = defaultdict(list)
        self.by_stem: dict[str, list[int]] = defaultdict(list)
        for position, stem in enumerate(self.stems):
            self.by_stem[stem].append(position)
            for tail in _tails(stem):
                self.by_tail[tail].append(position)

    def pair(self, cells: Sequence[str], column: int) -> Pairing:
        pairing = Pairing(column)
        values = [(row, value) for row, cell in enumerate(cells) for value in values_of(cell)]
        paths = [(row, path_in(value)) for row, value in values]
        file_names = sum(suffix_of(path) in PICTURE_SUFFIXES for _, path in paths)
        pairing.by_key = 2 * file_names <= len(paths)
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
                claims[position].append((row, path))
        for position, claimants in claims.items():
            if len({path for _, path in claimants}) > 1:
                claimants = self._closest(self.names[position], claimants, pairing)
            if claimants:
                pairing.rows_of[position] = list(dict.fromkeys(row for row, _ in claimants))

    def _named_by(self, path: str) -> list[int]:
        """The files whose path ends with this one; else the file with whose path this ends."""
        stem = _without_suffix(folded(path))
        found = self.by_stem.get(stem) or self.by_tail.get(stem, [])[:_MOST_NAMESAKES]
        found = found or next((self.by_stem[it] for it in _tails(stem) if it in self.by_stem), [])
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
            for spelling in {_NOT_IN_FILE_NAMES.sub(stand_in, key) for stand_in in "_-"}:
                rows_by_key[spelling].append(row)
        most = {mark: max((key.count(mark) for key in rows_by_key), default=0) for mark in "_- "}
        for position, stem in enumerate(self.stems):
            for key, rest in self.keys_in(stem):
                # Among keys like 12-3-4, the file 12-3-9 is another object, not a view of 12-3.
                mark = rest[:1]
                extends = rest[1:2].isdigit() and key.count(mark) < most.get(mark, 0)
                if key in rows_by_key and not extends:
                    pairing.rows_of[position] = rows_by_key[key]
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


def _agreement(name: str, path: str) -> tuple[bool, bool]:
    """Whether two paths end in the same file name but for case, and whether exactly."""
    ours, theirs = name.rpartition("/")[2], path.rpartition("/")[2]
    return folded(ours) == folded(theirs), name.endswith(path) or path.endswith(name)


def _likely_column(table: Table, files: _Files, paths_only: bool) -> int | None:
    words = {stem.rpartition("/")[2] for stem in files.stems}
    words |= {_NOT_IN_FILE_NAMES.sub("_", k) for s in files.stems for k, _ in files.keys_in(s)}
    words = {word.replace("-", "_") for word in words}
    scored = []
    for column in range(len(table.columns)):
        cells = table.cells(column)
        if not _mentions_any(cells, words):
            continue
        pairing = files.pair(cells, column)
        # A year or a category is shared by many rows, and so identifies none.
        repeats = Counter(cells)
        score = sum(
            1 / repeats[cells[rows[0]]] if pairing.by_key and column != table.joined_on else 1
            for rows in pairing.rows_of.values()
        )
        # A few numbers in any column may be in files' names by chance.
        least = max(1, min(len(files.names), len(cells)) / 10) if pairing.by_key else 1
        if (score >= least or pairing.ambiguous) and not (paths_only and pairing.by_key):
            scored.append((score, pairing))
    if not scored:
        return None
    top = max(score for score, _ in scored)
    close = [(score, pairing) for score, pairing in scored if score >= 0.8 * top]
    close.sort(key=lambda it: (is_derivative(table.columns[it[1].column]), it[1].by_key, -it[0]))
    best = close[0][1]
    for _, rival in close[1:]:
        differing = sum(
            not set(rows) & set(best.rows_of.get(position, rows))
            for position, rows in rival.rows_of.items()
        )
        if rival.by_key == best.by_key and 2 * differing > len(rival.rows_of):
            raise InvalidInput(
                f"In {table.name}, both {table.columns[best.column]!r} and "
                f"{table.columns[rival.column]!r} match the files' names, but differently: "
                "choose with --key-column."
            )
    return best.column


def _mentions_any(cells: Sequence[str], words: set[str]) -> bool:
    """A quick look, on the column as one string, that spares most columns the full pairing."""
    text = folded("|".join(set(cells)))
    text = unquote(text) if "%" in text else text
    text = text.replace("-", "_").replace("\\", "/").replace(":", "_")
    for value in values_of(text):
        name = value.partition("?")[0].rpartition("/")[2]
        if _without_suffix(name) in words or value.replace("/", "_") in words:
            return True
    return False
