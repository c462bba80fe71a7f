"""Runs inside the transaction that `borso.catalog.migration` opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
