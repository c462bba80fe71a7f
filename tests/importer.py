"""Runs imports one at a time and encodes nothing, so that tests of the catalogue are quick."""

import threading
from dataclasses import dataclass

from borso.archive.archive import Archive
from borso.archive.images import each_image
from borso.archive.imports import ImportRequest, report_of, start_import
from borso.archive.scope import EVERYTHING
from indexer.importing import run_import
from indexer.running import RunningJob
from tests.pictures import jpeg


class _HeldLock:
    def confirm(self, connection):
        pass


@dataclass
class Importer:
    archive: Archive

    def __call__(self, source, metadata=(), confined=False, **options):
        """The counts that are not zero. `notes` then holds the report, by kind and subject."""
        request = ImportRequest(source=str(source), metadata=list(map(str, metadata)), **options)
        job = start_import(self.archive, request, author="tests", confined=confined)
        running = RunningJob(self.archive, job, _HeldLock(), threading.Event())
        try:
            self.result = run_import(self.archive, running)
        finally:
            with self.archive.database.write() as connection:
                running.report(connection, state="done")
        self.notes = {(it.kind, it.subject): it.reason for it in report_of(self.archive, job)}
        return {name: count for name, count in self.result.items() if type(count) is int and count}

    def images(self, scope=EVERYTHING):
        return {image.name: image for image in each_image(self.archive, scope)}

    def ids(self):
        return {name: image.id for name, image in self.images().items()}


def tags(image):
    return {tag.concept: tag.present for tag in image.tags}


def write(folder, files):
    """A number stands for the small picture with that seed."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int):
            content = jpeg(seed=content, width=64, height=48)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder
