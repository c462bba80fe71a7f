"""Opening an archive, which creates or upgrades it as needed."""

from borso.archive.archive import Archive
from borso.archive.descriptors import keep_descriptors_current
from borso.archive.settings import Settings
from borso.catalog.migration import migrate


def open_archive(settings: Settings) -> Archive:
    archive = Archive(settings)
    try:
        migrate(archive.database)
        keep_descriptors_current(archive)
    except BaseException:
        archive.close()
        raise
    return archive
