"""`borso check`: finds what is missing, damaged, stuck or left over, while the service runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from borso.archive.backup import read_manifest
from borso.archive.check.faults import Fault, Inspection
from borso.archive.check.files import file_faults
from borso.archive.check.leftovers import leftovers
from borso.archive.check.rows import database_faults, stuck_rows
from borso.archive.check.snapshots import index_faults
from borso.errors import BorsoError

__all__ = ["Finding", "Inspection", "check"]


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    mended: bool
    harmless: bool
    note: str
    """What was done, or what is to be done."""


def check(inspection: Inspection, *, mend: bool = True) -> Iterator[Finding]:
    """No mend loses anything that cannot be made again."""
    if inspection.backup:
        read_manifest(inspection.backup)
    for look in (database_faults, stuck_rows, file_faults, index_faults, leftovers):
        for fault in look(inspection):
            mended, note = _attempt(fault, mend)
            yield Finding(fault.kind, fault.subject, mended, fault.harmless, note)
            if fault.kind == "damaged database":
                return  # what it says of the files cannot be trusted


def _attempt(fault: Fault, mend: bool) -> tuple[bool, str]:
    if fault.mend is None:
        return False, fault.remedy
    if not mend:
        return False, "`borso check` can mend this."
    try:
        fault.mend()
    except (BorsoError, OSError) as error:
        return False, str(error)
    return True, fault.remedy
