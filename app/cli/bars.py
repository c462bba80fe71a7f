"""Progress bars, and the plain lines that take their place in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from borso.progress import Progress

PLAIN_SECONDS = 10


def progress_bars() -> progress.Progress:
    """On standard error; they leave nothing behind."""
    console = Console(stderr=True)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


@contextmanager
def one_bar() -> Iterator[Progress]:
    """For work done by the command itself. A total of 0 is one that is not known."""
    printed_at = time.monotonic()
    with progress_bars() as bars:
        bar = bars.add_task("Starting", total=None)

        def show(activity: str, done: int, total: int) -> None:
            nonlocal printed_at
            if not done:
                bars.reset(bar)
            bars.update(bar, description=activity, completed=done, total=total or done + 1)
            if bars.disable and time.monotonic() - printed_at > PLAIN_SECONDS:
                printed_at = time.monotonic()
                print(f"{activity}: {done:,}{f' of {total:,}' if total else ''}.", file=sys.stderr)

        yield show
