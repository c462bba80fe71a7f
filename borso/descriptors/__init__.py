"""From pixels to arrays: one contract, one file per method, named presets."""
