"""The `import` job: from a folder, ZIP file, spreadsheet, IIIF document or export to images."""

import gc
from contextlib import ExitStack, suppress
from typing import Any

from borso.archive.archive import Archive
from borso.archive.illustrations import queue_illustrations
from borso.archive.imports import drop_old_uploads, drop_uploads
from borso.errors import NotFound
from indexer.importing.context import Import
from indexer.importing.kinds import import_source
from indexer.running import RunningJob


def run_import(archive: Archive, job: RunningJob) -> dict[str, Any]:
    drop_old_uploads(archive)
    with ExitStack() as resources:
        # A catalogue is millions of lasting objects; scanning them took a quarter of the time.
        resources.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100_000)
        run = Import(archive, job, resources)
        import_source(run)
    result = run.result()
    if run.request.illustrations and run.collection and not run.request.dry_run:
        with run.write() as connection, suppress(NotFound):  # an empty source has no collection
            following = queue_illustrations(connection, run.collection, job.author or "import")
            result["following_jobs"] = [following]
    if not (run.request.dry_run or run.counts["skipped"]):
        drop_uploads(archive, [run.request.source, *run.request.metadata])
    return result
