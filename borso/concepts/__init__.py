"""The SGD solver, calibration, and the choice of what to review."""
