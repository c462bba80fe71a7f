"""What imports remember, so that the next one does only what is new."""

import sqlalchemy as sa

from borso.catalog.columns import Text
from borso.catalog.tables import numbered, owner, required, schema

sources = numbered(
    "sources",
    owner("collection_id", "collections"),
    required("location", Text),  # a path or a URL
    sa.UniqueConstraint("location", "collection_id"),
)

# A file as a source last held it. It names its image by external id, which outlasts a purge.
origins = sa.Table(
    "origins",
    schema,
    required("key", Text, primary_key=True),
    owner("source_id", "sources", primary_key=True),
    required("external_id", Text, index=True),
    required("stamp", Text),
    required("sha256", Text),
    required("size", sa.BigInteger),
    required("pages", sa.Integer),
)
