"""The history of decisions, and trained models."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "tag_changes",
        sa.Column("id", Id, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("decisions", sa.BigInteger(), nullable=False),
        sa.Column("concept_id", Id, nullable=True),
        sa.Column("undone", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tag_changes")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        sa.Column("id", Id, nullable=False),
        sa.Column("descriptor_id", Id, nullable=False),
        sa.Column("descriptor_named", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("last_image_id", Id, nullable=False),
        sa.Column("seconds", sa.Float(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("chosen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("reviewed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["descriptor_id"],
            ["descriptors.id"],
            name=op.f("fk_models_descriptor_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "model_parts",
        sa.Column("id", Id, nullable=False),
        sa.Column("model_id", Id, nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("chosen_lambda", sa.Float(), nullable=True),
        sa.Column("concepts", sa.JSON(), nullable=False),
        sa.Column("arrays", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=op.f("fk_model_parts_model_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_parts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_model_parts_model_id"), "model_parts", ["model_id"], unique=False)
    op.create_table(
        "tag_history",
        sa.Column("image_id", Id, nullable=False),
        sa.Column("concept_id", Id, nullable=False),
        sa.Column("change_id", Id, nullable=False),
        sa.Column("present", sa.Boolean(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("decided_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["change_id"],
            ["tag_changes.id"],
            name=op.f("fk_tag_history_change_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["concept_id"],
            ["concepts.id"],
            name=op.f("fk_tag_history_concept_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name=op.f("fk_tag_history_image_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("image_id", "concept_id", "change_id", name=op.f("pk_tag_history")),
    )
    op.create_index(op.f("ix_tag_history_change_id"), "tag_history", ["change_id"], unique=False)
    op.add_column("concepts", sa.Column("retired_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("concepts", sa.Column("successor_id", Id, nullable=True))
    op.add_column("concepts", sa.Column("needs", sa.Text(), nullable=True))
