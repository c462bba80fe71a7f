"""Reading a labelled folder or a labels spreadsheet, for `borso evaluate`."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from borso.catalog.words import comparable
from borso.errors import InvalidInput
from borso.evaluation.dataset import Dataset, Item
from borso.imaging.decoding import IMAGE_SUFFIXES
from indexer.sources.entries import folded, suffix_of
from indexer.sources.folder import list_folder, printable
from indexer.sources.pairing import pair
from indexer.sources.tables import Table, read_table, values_of

_LABEL_COLUMNS = ("label", "labels", "tags", "tag", "class", "category")
_HELD_OUT = {"train": False, "training": False} | dict.fromkeys(
    ("test", "testing", "val", "valid", "validation"), True
)
_IS_QUERY = {"gallery": False, "query": True}


def read_labelled(
    source: Path, columns: Sequence[str], folder: Path | None, leave_out: Path
) -> Dataset:
    """`folder` holds a spreadsheet's images, if they are not beside it."""
    sheet = source / "labels.csv" if source.is_dir() else source
    if sheet.is_file():
        return _from_sheet(sheet, columns, folder or sheet.parent, leave_out)
    if columns or folder:
        raise InvalidInput(f"--label and --folder go with a spreadsheet, and {source} has none.")
    return _from_subfolders(source, leave_out)


def read_unlabelled(folder: Path, leave_out: Path) -> Dataset:
    entries, problems = _pictures(folder, leave_out)
    return Dataset(_title(folder), [Item(name, path) for name, path in entries.items()], problems)


def _title(path: Path) -> str:
    return printable(path.name)


def _pictures(folder: Path, leave_out: Path) -> tuple[dict[str, Path], dict[str, str]]:
    listing = list_folder(folder, leave_out=[leave_out])
    if not listing.entries:
        raise InvalidInput(f"There are no images in {printable(folder)}.")
    problems = {
        problem.item: problem.reason
        for problem in listing.problems
        if problem.item.endswith("/") or suffix_of(problem.item) in IMAGE_SUFFIXES
    }
    return {entry.name: entry.path for entry in listing.entries if entry.path}, problems


def _from_subfolders(root: Path, leave_out: Path) -> Dataset:
    """The label is the first folder in which the files differ; `train` and `test` are splits."""
    paths, left_out = _pictures(root, leave_out)
    folders = {name: name.split("/")[:-1] for name in paths}
    plain = {
        name: [f for f in each if folded(f) not in _HELD_OUT] for name, each in folders.items()
    }
    levels = enumerate(zip_longest(*plain.values()))
    depth = next((at for at, names in levels if len(set(names) - {None}) > 1), 0)
    spellings: dict[str, str] = {}
    labels = {
        name: spellings.setdefault(comparable(each[depth]), each[depth])
        for name, each in plain.items()
        if len(each) > depth
    }
    if len(spellings) < 2:
        raise InvalidInput(
            f"{printable(root)} has no labels. Put its images in a sub-folder for each label, or "
            "name a CSV with `file` and `label` columns."
        )
    left_out |= {name: "It is in no label's folder." for name in paths if name not in labels}
    everything = frozenset(spellings.values())
    items = []
    for name, label in labels.items():
        splits = (_HELD_OUT[folded(f)] for f in folders[name] if folded(f) in _HELD_OUT)
        items.append(Item(name, paths[name], (label,), everything, next(splits, None)))
    return Dataset(_title(root), items, left_out)


def _from_sheet(sheet: Path, names: Sequence[str], folder: Path, leave_out: Path) -> Dataset:
    table = read_table(sheet)
    paths, left_out = _pictures(folder, leave_out)
    files = list(paths)
    pairing = pair(table, files)
    if pairing is None:
        raise InvalidInput(
            f"No column of {table.name} names the images in {printable(folder)}. "
            "If they are elsewhere, give --folder."
        )
    rows_of = {files[position]: rows for position, rows in sorted(pairing.rows_of.items())}
    shown = defaultdict(list)
    for name, rows in rows_of.items():
        for row in rows:
            shown[row].append(name)
    left_out |= {problem.item: problem.reason for problem in table.problems}
    for row, cell in enumerate(table.cells(pairing.column)):
        if row not in shown:
            left_out[table.places[row]] = pairing.ambiguous.get(row, f"There is no file {cell}.")

    matches = _matches(table, pairing.column, shown)
    columns = _label_columns(table, names, optional=bool(matches))
    by_column = [_labels(table, column, prefixed=len(columns) > 1) for column in columns]
    vocabularies = [frozenset(label for row in rows for label in row) for rows in by_column]
    splits = _flags(table, "split", _HELD_OUT)
    record = table.find("record")
    denials: dict[tuple[bool, ...], frozenset[str]] = {}
    items = []
    for name, rows in rows_of.items():
        own = [[label for row in rows for label in labels[row]] for labels in by_column]
        # An empty cell says nothing; a filled one denies the column's other values.
        filled = tuple(map(bool, own))
        if filled not in denials:
            stated = (each for each, has in zip(vocabularies, filled, strict=True) if has)
            denials[filled] = frozenset().union(*stated)
        concepts = tuple(dict.fromkeys(label for labels in own for label in labels))
        if len({splits[row] for row in rows} - {None}) > 1:
            raise InvalidInput(f"{table.name} puts {name} in both the training and the test split.")
        if not concepts and not matches:
            left_out[name] = "It has no label."
            continue
        asked = [row for row in rows if row in matches]
        answers = tuple(match for row in asked for match in matches[row]) if asked else None
        # Files that share a row are views of one object.
        view_of = f"row {rows[0]}" if len(shown[rows[0]]) > 1 else None
        view_of = (record is not None and table.rows[rows[0]][record]) or view_of
        held_out = any(splits[row] for row in rows)
        items.append(Item(name, paths[name], concepts, denials[filled], held_out, view_of, answers))
    return Dataset(f"{_title(sheet.parent)}/{_title(sheet)}", items, left_out)


def _label_columns(table: Table, names: Sequence[str], *, optional: bool) -> list[int]:
    found = [table.find(name) for name in names] if names else [table.find(*_LABEL_COLUMNS)]
    if None in found and (names or not optional):
        missing = names[found.index(None)] if names else "label"
        raise InvalidInput(
            f"{table.name} has no column {missing!r}. With --label, choose from "
            f"{', '.join(map(repr, table.columns))}."
        )
    return list(dict.fromkeys(column for column in found if column is not None))


def _labels(table: Table, column: int, *, prefixed: bool) -> list[list[str]]:
    """By row. Spellings that the archive would take for one concept are one label."""
    prefix = f"{table.columns[column]}: " if prefixed else ""
    spellings: dict[str, str] = {}
    return [
        [prefix + spellings.setdefault(comparable(value), value) for value in values_of(cell)]
        for cell in table.cells(column)
    ]


def _flags(table: Table, name: str, meanings: dict[str, bool]) -> list[bool | None]:
    """By row; None where the cell is empty or there is no such column."""
    column = table.find(name)
    cells = [""] * len(table.rows) if column is None else table.cells(column)
    for place, cell in zip(table.places, cells, strict=True):
        if cell and folded(cell) not in meanings:
            raise InvalidInput(f"{place}: the {name} {cell!r} is none of {', '.join(meanings)}.")
    return [meanings.get(folded(cell)) for cell in cells]


def _matches(table: Table, files: int, shown: dict[int, list[str]]) -> dict[int, list[str]]:
    """For each query's row, the names of the images that it shows."""
    column = table.find("matches")
    if column is None or table.find("role") is None:
        return {}
    # A match whose file is missing keeps a name, so that its query is not taken for a stranger.
    named = {cell: shown.get(row, [cell]) for row, cell in enumerate(table.cells(files))}
    matches = {}
    for row, is_query in enumerate(_flags(table, "role", _IS_QUERY)):
        if is_query:
            values = values_of(table.rows[row][column])
            cells = [
                cell for each in values for cell in ([each] if each in named else each.split())
            ]
            if unknown := [cell for cell in cells if cell not in named]:
                raise InvalidInput(f"{table.places[row]}: no row has the file {unknown[0]!r}.")
            matches[row] = [name for cell in cells for name in named[cell]]
    return matches
