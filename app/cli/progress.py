"""Following background work from the command line, and doing it if no worker is running."""

import sys
import time
from contextlib import suppress

from app.cli.bars import PLAIN_SECONDS, progress_bars
from app.cli.terminal import printable
from borso.archive.archive import Archive
from borso.archive.jobs import Job, cancel_job, get_job
from borso.archive.keys import COMMAND_LINE
from borso.archive.status import archive_status
from borso.errors import BorsoError, Conflict, Unavailable
from indexer.worker import Worker

_POLL_SECONDS = 0.1
_NEARLY_DONE = 100
_DOING = {
    "import": "Importing",
    "illustrations": "Finding illustrations",
    "descriptor": "Preparing",
    "train": "Training",
    "index": "Indexing",
}


def follow(archive: Archive, job_id: int) -> Job:
    """Show progress until the job has ended and all that it set off can be searched."""
    pending, most_pending, printed_at = 0, 0, time.monotonic()
    with progress_bars() as bars:
        job_bar, encoding_bar = bars.add_task(""), bars.add_task("Encoding", visible=False)
        while True:
            with suppress(Unavailable):
                job, status = get_job(archive, job_id), archive_status(archive)
                upkeep = [other for other in status.jobs if other.author is None]
                pending = status.pending_encodings
                if job.finished and (job.state != "done" or not (pending or upkeep)):
                    return job
                shown = upkeep[0] if job.finished and upkeep and not pending else job
                activity = printable(shown.error or shown.activity or _DOING[shown.kind])
                most_pending = max(most_pending, pending)
                bars.update(job_bar, description=activity, visible=not shown.finished)
                bars.update(job_bar, completed=shown.done, total=shown.total or None)
                bars.update(encoding_bar, completed=most_pending - pending, total=most_pending)
                bars.update(encoding_bar, visible=pending > 0)
                if bars.disable and time.monotonic() - printed_at > PLAIN_SECONDS:
                    printed_at = time.monotonic()
                    print(_plain_line(activity, shown, pending), file=sys.stderr)
            time.sleep(_POLL_SECONDS * (5 if pending > _NEARLY_DONE else 1))


def _plain_line(activity: str, job: Job, pending: int) -> str:
    """In place of the bars, where standard error is not a terminal."""
    parts = []
    if not job.finished:
        parts.append(f"{activity}: {job.done:,} done." if job.done else f"{activity}.")
    if pending:
        parts.append(f"{pending:,} to encode.")
    return " ".join(parts)


def run_job(archive: Archive, job_id: int) -> Job:
    """Return the job once it is done, or raise its error. Ctrl-C cancels it."""
    with Worker(archive):
        try:
            job = follow(archive, job_id)
        except KeyboardInterrupt:
            with suppress(Conflict):
                cancel_job(archive, job_id, COMMAND_LINE)
            raise
    if job.state != "done":
        raise BorsoError(job.error or "The job was cancelled.")
    return job
