"""Whether this process can answer a search now."""

from borso.archive import indexes
from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor
from borso.archive.scope import EVERYTHING
from borso.errors import Busy, Conflict, Unavailable


def confirm_ready(archive: Archive) -> None:
    """Raises Unavailable, with the cause. A full disk or a missing indexer still lets us search."""
    with archive.database.read() as connection:
        descriptor = choose_descriptor(archive, connection)
    archive.store.exists("ready")  # only a failure to answer matters
    try:
        indexes.select(archive, descriptor, EVERYTHING)
    except (Busy, Conflict) as error:
        raise Unavailable(str(error)) from error
