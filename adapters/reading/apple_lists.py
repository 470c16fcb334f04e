"""Apple's property lists."""

import plistlib
from xml.parsers.expat import ExpatError


def loaded(data: bytes) -> object:
    """None for one that is damaged."""
    try:
        return plistlib.loads(data)
    except (ValueError, ExpatError, LookupError, AttributeError):
        return None
