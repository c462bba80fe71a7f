"""The tables of concepts and of curators' decisions."""

import sqlalchemy as sa

from borso.catalog.columns import Moment, Text
from borso.catalog.tables import numbered, owner, required, schema

concepts = numbered(
    "concepts",
    required("key", Text, unique=True),  # the name, made `comparable`
    required("name", Text),
    required("description", Text, default=""),
    sa.Column("authority", Text),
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
