"""The tables of concepts, of curators' decisions with their history, and of trained models."""

import sqlalchemy as sa

from borso.catalog.columns import Id, Json, Moment, Text
from borso.catalog.tables import numbered, owner, required, schema

# A concept that was deleted, merged or renamed leaves a retired row, which has no decisions. It
# keeps the history, and tells an import what became of the name.
concepts = numbered(
    "concepts",
    required("key", Text, unique=True),  # the name, made `comparable`
    required("name", Text),
    required("description", Text, default=""),
    sa.Column("authority", Text),
    sa.Column("retired_at", Moment),
    sa.Column("successor_id", Id),
    sa.Column("needs", Text),  # why the last training could not learn it from examples
)

decisions = sa.Table(
    "decisions",
    schema,
    owner("image_id", "images", primary_key=True),
    owner("concept_id", "concepts", primary_key=True),
    required("present", sa.Boolean),
    required("source", Text),  # curator or import
    required("author", Text),
    required("decided_at", Moment),
    sa.Index(None, "concept_id", "present", "image_id"),
)

# One request's worth of changes to decisions, which is undone as a whole.
tag_changes = numbered(
    "tag_changes",
    required("action", Text),
    required("author", Text),
    required("made_at", Moment),
    required("decisions", sa.BigInteger),
    sa.Column("concept_id", Id),
    required("undone", sa.Boolean, default=False),
)

# Each decision as a change left it. Without `present` there is none; if that has a `source`, a
# curator withdrew it.
tag_history = sa.Table(
    "tag_history",
    schema,
    owner("image_id", "images", primary_key=True),
    owner("concept_id", "concepts", primary_key=True),
    owner("change_id", "tag_changes", primary_key=True, index=True),
    sa.Column("present", sa.Boolean),
    sa.Column("source", Text),
    sa.Column("author", Text),
    sa.Column("decided_at", Moment),
)

models = numbered(
    "models",
    owner("descriptor_id", "descriptors"),
    required("descriptor_named", sa.Boolean),  # then later trainings keep to that descriptor
    required("fingerprint", Text),  # of what it was trained on
    required("last_image_id", Id),
    required("seconds", sa.Float),
    required("created_at", Moment),
    required("chosen_at", Moment),  # the one chosen last is in use
    sa.Column("reviewed_at", Moment),  # when a queue was last paged by it
)

# Up to a hundred concepts that were trained together.
model_parts = numbered(
    "model_parts",
    owner("model_id", "models", index=True),
    required("basis", Text),  # examples or name
    sa.Column("chosen_lambda", sa.Float),
    required("concepts", Json),  # for each column: id, examples and held-out quality
    required("arrays", sa.LargeBinary),  # a NumPy .npz file
)
