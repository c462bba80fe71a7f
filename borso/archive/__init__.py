"""The use cases: add, search, tag, predict, export."""
