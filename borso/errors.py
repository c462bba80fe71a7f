"""The errors that Borso raises on purpose. Each message tells a curator what to do next."""


class BorsoError(Exception):
    """The base of every error whose message is fit to show."""


class InvalidInput(BorsoError):
    """A parameter or a file is wrong."""


class UnreadableImage(InvalidInput):
    """A file is empty, damaged or not an image."""


class Damaged(BorsoError):
    """Something that Borso stored does not read as it was written."""


class TooLarge(BorsoError):
    """An input is past a stated limit."""


class NotFound(BorsoError):
    """There is no such thing, or the caller may not know of it."""


class Conflict(BorsoError):
    """The archive is not in a state to do this: not yet encoded, not added, already taken."""


class Unauthenticated(BorsoError):
    """The key is missing or unknown."""


class Forbidden(BorsoError):
    """The caller's role, or a setting, does not allow this."""


class Busy(BorsoError):
    """Too much is waiting; the same request will work shortly."""


class Unavailable(BorsoError):
    """The database, the disk or another service is failing."""
