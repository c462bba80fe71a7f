"""Turns a catalogue's rows into descriptions of the files that they name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from borso.errors import InvalidInput
from indexer.sources.entries import Description, Problem, folded, identifier
from indexer.sources.file_names import Pairing
from indexer.sources.joining import join_tables
from indexer.sources.pairing import pair
from indexer.sources.tables import Table, values_of

_RECORD_COLUMNS = ("record", "record id", "object id", "object number", "inventory number")
_YES = frozenset({"1", "1.0", "true", "t", "yes", "y", "x", "public", "ja", "wahr", "oui", "vrai"})
_NO = frozenset(
    {"", "0", "0.0", "false", "f", "no", "n", "private", "nein", "falsch", "non", "faux"}
)


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns that a user named. Those left out are worked out from the tables."""

    key: str | None = None
    pattern: str | None = None
    record: str | None = None
    join: str | None = None
    tags: Sequence[str] = ()
    public: str | None = None


@dataclass(slots=True)
class Match:
    descriptions: dict[int, Description] = field(default_factory=dict)  # by the file's position
    unpaired_rows: list[Problem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    paired_by: list[str] = field(default_factory=list)

    def add(self, position: int, description: Description) -> None:
        earlier = self.descriptions.get(position)
        self.descriptions[position] = combined(earlier, description) if earlier else description


class Catalogue:
    def __init__(self, tables: Sequence[Table], columns: Columns) -> None:
        self.tables = join_tables(tables, columns.join)
        self.columns = columns
        for name in filter(None, (columns.key, columns.record, columns.public, *columns.tags)):
            if not tables:
                raise InvalidInput(f"The column {name!r} needs a spreadsheet: add --metadata.")
            if all(table.find(name) is None for table in self.tables):
                known = ", ".join(column for table in self.tables for column in table.columns)
                raise InvalidInput(f"There is no column {name!r}. The columns are: {known}.")

    def pairing(
        self, table: Table, names: Sequence[str], paths_only: bool = False
    ) -> Pairing | None:
        column = table.find(self.columns.key) if self.columns.key else None
        return pair(
            table, names, column=column, pattern=self.columns.pattern, paths_only=paths_only
        )

    def match(self, names: Sequence[str], settled: Sequence[tuple[Table, Pairing]] = ()) -> Match:
        """Raises if a table describes none of the files. `settled` are pairings already known."""
        match = Match()
        for table in self.tables:
            pairing = next((known for each, known in settled if each is table), None)
            pairing = pairing or self.pairing(table, names)
            if table.rows and names and not (pairing and (pairing.rows_of or pairing.ambiguous)):
                raise InvalidInput(
                    f"No row of {table.name} names any of the images, such as {names[0]}. Its "
                    f"columns are: {', '.join(table.columns)}. Say which column names the files "
                    "(--key-column), and where that key is in a file's name (--pattern)."
                )
            match.unpaired_rows += table.problems
            if pairing:
                _Describer(table, pairing, self.columns, match).describe(names)
        return match


def combined(earlier: Description, later: Description) -> Description:
    stated = {k: v for k, v in later.metadata.items() if v is not None or k not in earlier.metadata}
    return Description(
        {**earlier.metadata, **stated},
        later.record or earlier.record,
        earlier.public if later.public is None else later.public,
        {**earlier.tags, **later.tags},
        external_id=later.external_id or earlier.external_id,
    )


class _Describer:
    def __init__(self, table: Table, pairing: Pairing, columns: Columns, match: Match) -> None:
        self.table, self.pairing, self.match = table, pairing, match
        self.tag_columns = [at for name in columns.tags if (at := table.find(name)) is not None]
        self.public_column = table.find(columns.public) if columns.public else None
        self.record_column = table.find(columns.record) if columns.record else None
        self.id_column = table.find("external_id")
        # CollectionBuilder's compound objects: a row for the whole, and one for each part.
        self.parent_column = table.find("parentid")
        own = table.find("objectid", "id", "pid") if self.parent_column is not None else None
        self.row_by_id = {} if own is None else {c: i for i, c in enumerate(table.cells(own)) if c}
        if self.record_column is None:
            self.record_column = self._likely_record_column()

    def _likely_record_column(self) -> int | None:
        if self.pairing.by_key and self.pairing.column != self.id_column:
            return self.pairing.column
        if self.table.joined_on not in (None, self.pairing.column):
            return self.table.joined_on
        return self.table.find(*_RECORD_COLUMNS)

    def describe(self, names: Sequence[str]) -> None:
        table, pairing, match = self.table, self.pairing, self.match
        match.paired_by.append(f"{table.name}: {table.columns[pairing.column]}")
        files_of = defaultdict(list)
        for position, rows in pairing.rows_of.items():
            files_of[tuple(rows)].append(position)
        used: set[int | None] = set()
        for key, positions in files_of.items():
            rows = list(key)
            parent = self._parent_of(rows[0])
            used.update(rows, [parent])
            description = self._description(rows, parent, [names[each] for each in positions])
            for position in positions:
                match.add(position, description)
        for row, cells in enumerate(table.rows):
            if row not in used:
                cell, column = cells[pairing.column], table.columns[pairing.column]
                reason = f"no image matches {cell}" if cell else f"its {column} is empty"
                match.unpaired_rows.append(
                    Problem(table.places[row], pairing.ambiguous.get(row, reason))
                )

    def _parent_of(self, row: int) -> int | None:
        if self.parent_column is None:
            return None
        return self.row_by_id.get(self.table.rows[row][self.parent_column])

    def _description(self, rows: list[int], parent: int | None, files: list[str]) -> Description:
        table = self.table
        cells = first = table.rows[rows[0]]
        if rows[1:]:  # one row for each maker or subject
            by_column = zip(*(table.rows[row] for row in rows), strict=True)
            cells = ["|".join(dict.fromkeys(filter(None, column))) for column in by_column]
            if table.joined_on is None and any(table.rows[row] != first for row in rows):
                places = ", ".join(table.places[row] for row in rows[:5])
                reason = f"several rows describe it, and their values were combined: {places}"
                self.match.problems.append(Problem(files[0], reason))
        record = None if self.record_column is None else first[self.record_column]
        if parent is not None and self.parent_column is not None:
            record = first[self.parent_column]
            cells = [own or its for own, its in zip(cells, table.rows[parent], strict=True)]
        tags = {
            f"column {table.columns[at].casefold()}": tuple(values_of(cells[at].replace(";", "|")))
            for at in self.tag_columns
        }
        metadata: dict[str, Any] = {
            column: _value(cell) if "|" in cell else cell or None
            for column, cell in zip(table.columns, cells, strict=True)
        }
        record = record or (files[0] if files[1:] else None)
        external_id = None if self.id_column is None or files[1:] else first[self.id_column]
        return Description(
            metadata,
            identifier(record) if record else None,
            self._is_public(cells, rows[0]),
            tags,
            of_record=self.pairing.by_key and record == first[self.pairing.column],
            external_id=identifier(external_id) if external_id else None,
        )

    def _is_public(self, cells: list[str], row: int) -> bool | None:
        if self.public_column is None:
            return None
        cell = cells[self.public_column]
        words = set(values_of(folded(cell)))
        if not words <= _YES | _NO:
            reason = f"{cell!r} is neither yes nor no, so its images are not public"
            self.match.problems.append(Problem(self.table.places[row], reason))
        return bool(words) and words <= _YES


def _value(cell: str) -> str | list[str] | None:
    values = values_of(cell)
    return values if values[1:] else values[0] if values else None
