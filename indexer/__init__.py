"""The worker: imports, encoding, index upkeep and training."""
