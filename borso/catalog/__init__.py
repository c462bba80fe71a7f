"""SQL tables and queries, and the file store."""
