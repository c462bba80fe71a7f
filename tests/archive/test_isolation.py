import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from borso.archive.isolation import Isolation
from borso.errors import UnreadableImage


def test_a_crash_or_a_hang_costs_only_that_call():
    isolation = Isolation(slots=1, seconds=2, memory=100)
    assert isolation.run(os.getenv, "OMP_NUM_THREADS") == "1"
    with pytest.raises(UnreadableImage, match="crashed the decoder"):
        isolation.run(os._exit, 9)
    with pytest.raises(UnreadableImage, match="over 2 seconds"):
        isolation.run(time.sleep, 600)
    os.kill(isolation.run(os.getpid), 9)  # not the next call's doing
    assert isolation.run(pow, 2, 5) == 32
    isolation.close()


def test_calls_that_would_pass_the_memory_budget_take_turns():
    isolation = Isolation(slots=2, seconds=60, memory=100)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(isolation.run, os.getpid, memory=size) for size in (60, 60, 60, 900)]
    assert len({call.result() for call in calls}) == 1  # the second process was never needed
    isolation.close()
