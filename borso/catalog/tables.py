"""The catalogue's tables.

A *file* is bytes. A *picture* is a page of a file, or a box on that page; it is decoded and encoded
once. An *image* is a catalogue entry that shows a picture, and may be one view of a *record*.
"""

from typing import Any

import sqlalchemy as sa

from borso.catalog.columns import Id, Json, Moment, Text

schema = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def numbered(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    """A table whose ids are never reused."""
    identifier = sa.Column("id", Id, primary_key=True)
    return sa.Table(name, schema, identifier, *items, sqlite_autoincrement=True)


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def owner(name: str, table: str, **options: Any) -> sa.Column[Any]:
    """A reference to the row that this one is deleted with."""
    reference = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, Id, reference, nullable=False, **options)


def _index_where_set(column: str) -> sa.Index:
    """Leaves out the NULLs, which would tempt SQLite's planner to use it for `IS NULL`."""
    is_set = sa.text(f"{column} IS NOT NULL")
    return sa.Index(None, column, sqlite_where=is_set, postgresql_where=is_set)


counters = sa.Table(
    "counters", schema, required("name", Text, primary_key=True), required("value", sa.BigInteger)
)

keys = numbered(
    "keys",
    required("name", Text, unique=True),
    required("role", Text),
    required("hash", Text, unique=True),
    required("created_at", Moment),
)

sessions = sa.Table(
    "sessions",
    schema,
    required("hash", Text, primary_key=True),
    required("key_hash", Text),
    required("is_ticket", sa.Boolean),
    required("expires_at", Moment),
)

collections = numbered(
    "collections", required("name", Text, unique=True), required("public", sa.Boolean)
)

files = numbered(
    "files",
    required("sha256", Text, unique=True),
    required("size", sa.BigInteger),
    required("stored", sa.Boolean),  # otherwise it lies at an image's `location`
)

pictures = numbered(
    "pictures",
    owner("file_id", "files"),
    required("page", sa.Integer),
    required("box", Text),  # "x,y,w,h", or empty for the whole page
    sa.Column("width", sa.Integer),  # known, and the preview made, once it has been decoded
    sa.Column("height", sa.Integer),
    sa.UniqueConstraint("file_id", "page", "box"),
)

records = numbered(
    "records",
    owner("collection_id", "collections"),
    required("key", Text),
    required("metadata", Json),
    sa.UniqueConstraint("collection_id", "key"),
)

images = numbered(
    "images",
    sa.Column("collection_id", Id, sa.ForeignKey("collections.id"), nullable=False, index=True),
    sa.Column("picture_id", Id, sa.ForeignKey("pictures.id"), nullable=False, index=True),
    sa.Column("record_id", Id, sa.ForeignKey("records.id")),
    sa.Column("parent_id", Id, sa.ForeignKey("images.id", ondelete="CASCADE")),
    sa.Column("deleted_at", Moment),
    sa.Column("deleted_by", Text),  # empty when an import pruned it
    sa.Column("public", sa.Boolean),  # a curator's word
    sa.Column("imported_public", sa.Boolean),
    required("record_edited", sa.Boolean, default=False),
    required("revision", sa.BigInteger, index=True),  # of any change, for the feed
    required("pixel_revision", sa.BigInteger, index=True),  # of its picture, deletion or return
    required("created_at", Moment),
    required("external_id", Text),
    required("name", Text),
    required("source", Text),  # what brought it: upload, import, detector or curator
    sa.Column("location", Text),  # the original's path, when it stays in an imported folder
    sa.Column("stamp", Text),  # that file's size and time when it was hashed
    sa.Column("link", Json),  # where it is published, such as its IIIF canvas
    sa.Column("metadata", Json),  # as imported or uploaded
    sa.Column("edits", Json),  # {field: {"value", "by", "at"}}; a null value removes the field
    sa.UniqueConstraint("external_id", "collection_id"),
    _index_where_set("record_id"),
    _index_where_set("parent_id"),
    _index_where_set("deleted_at"),
)

purged = sa.Table(
    "purged",
    schema,
    required("image_id", Id, primary_key=True, autoincrement=False),
    owner("collection_id", "collections"),
    required("external_id", Text, index=True),
    sa.Column("parent_id", Id, index=True),
    sa.Column("box", Text),
    sa.Column("deleted_by", Text),
    required("revision", sa.BigInteger, index=True),
)

# One row for each distinct field and value. The migration adds a full-text index on `words`.
terms = sa.Table(
    "terms",
    schema,
    required("id", Id, primary_key=True, autoincrement=False),
    required("digest", sa.BigInteger, unique=True),
    required("field_key", Text, index=True),
    required("field", Text),
    required("value", Text),
    required("words", Text),
)

# No foreign keys: checking them doubles the time that a large catalogue takes to import.
image_terms = sa.Table(
    "image_terms",
    schema,
    required("image_id", Id, primary_key=True),
    required("term_id", Id, primary_key=True),
    sa.Index(None, "term_id", "image_id"),
    sqlite_with_rowid=False,
)

descriptors = numbered(
    "descriptors",
    required("name", Text, unique=True),
    required("identity", Text),
    required("complete", sa.Boolean),  # it has once covered the whole archive
    sa.Column("snapshot", Text),  # the file store's key of its newest index
    required("parameters", sa.LargeBinary),
)


def _per_encoding(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    picture = owner("picture_id", "pictures", primary_key=True)
    return sa.Table(
        name, schema, picture, owner("descriptor_id", "descriptors", primary_key=True), *items
    )


encodings = _per_encoding(
    "encodings",
    required("state", Text),  # pending, ready or failed
    required("priority", sa.Integer),  # the lowest goes first
    required("revision", sa.BigInteger),
    required("attempts", sa.Integer, default=0),
    sa.Column("error", Text),
    required("transient", sa.Boolean, default=False),  # the fault was not in the file's bytes
    sa.Index(None, "state", "priority", "picture_id", "descriptor_id"),
    sa.Index(None, "revision", "descriptor_id"),
)
vectors = _per_encoding("vectors", required("data", sa.LargeBinary))
details = _per_encoding("details", required("data", sa.LargeBinary))

jobs = numbered(
    "jobs",
    required("kind", Text),
    required("state", Text, index=True),  # queued, running, done, failed or cancelled
    required("parameters", Json),
    sa.Column("author", Text),  # empty when Borso asked for it by itself
    required("created_at", Moment),
    required("not_before", Moment),
    sa.Column("finished_at", Moment),
    required("attempts", sa.Integer, default=0),
    required("cancelling", sa.Boolean, default=False),
    required("activity", Text, default=""),
    required("done", sa.BigInteger, default=0),
    required("total", sa.BigInteger, default=0),
    sa.Column("result", Json),
    sa.Column("error", Text),
)

job_notes = numbered(
    "job_notes",
    owner("job_id", "jobs", index=True),
    required("kind", Text),
    required("subject", Text),
    required("reason", Text),
)
