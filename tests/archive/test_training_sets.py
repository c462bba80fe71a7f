from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from borso.archive.models import _worth_keeping
from borso.archive.training_sets import MOST_AT_RANDOM, MOST_DECIDED, draw


def test_a_million_images_give_a_bounded_sample_that_keeps_rare_decisions():
    encoded = np.arange(1, 1_000_001)
    rare = np.array([7, 500_001, 999_999])
    decided = {(1, True): encoded[::2], (2, True): rare, (2, False): encoded[1000:1200]}
    ids, represents = draw(encoded, decided)
    assert MOST_DECIDED / 2 < len(ids) < 1.05 * (MOST_DECIDED + MOST_AT_RANDOM)
    assert np.isin([*rare, *encoded[1000:1200]], ids).all()
    assert represents.sum() == pytest.approx(1_000_000, rel=0.05)
    assert represents[ids % 2 == 1].sum() == pytest.approx(500_000, rel=0.05)


def test_a_days_reviewing_does_not_push_out_earlier_days_models():
    noon = datetime(2026, 3, 20, 12, tzinfo=UTC)
    times = [noon - timedelta(days=day, minutes=m) for day in range(10) for m in range(100)]
    rows = [
        SimpleNamespace(id=number, chosen_at=time, descriptor_id=1, reviewed_at=None)
        for number, time in enumerate(times)
    ]
    assert _worth_keeping(rows) == {0, 1, 2, 3, 4, 100, 200, 300, 400, 500, 600}
