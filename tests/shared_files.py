"""Real collections and files, kept beside the checkout because not all of them may be shared."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the real collections and files in ../shared are absent"
)
