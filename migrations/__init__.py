"""Alembic migrations; they run by themselves when an archive is opened."""
