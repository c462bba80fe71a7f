"""What a name or an identifier may be."""

import unicodedata

from borso.errors import InvalidInput

_LONGEST_BYTES = 2000  # PostgreSQL cannot index much more


def checked_name(name: str, what: str, longest: int = 1000) -> str:
    """The name trimmed and composed, so that it is the same whichever system typed it."""
    name = unicodedata.normalize("NFC", name).strip()
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InvalidInput(f"{what} may not contain control characters.")
    if not 0 < len(name) <= longest or len(name.encode()) > _LONGEST_BYTES:
        raise InvalidInput(f"{what} must have between 1 and {longest} characters.")
    return name
