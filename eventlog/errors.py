"""Expected failures. Each message names the cause and the next step."""

import errno


class LorelogError(Exception):
    """Something that the user can understand and mend."""


class BadRequest(LorelogError):
    """An argument that cannot be right, whatever the archive holds."""


class NotFound(LorelogError):
    """A ref or a name that the archive does not hold."""

    @classmethod
    def of(cls, ref: str) -> "NotFound":
        return cls(f"Nothing in the archive is named {ref!r}. Find its ref with a search.")


class Stale(LorelogError):
    """A decision on something that has changed since the user saw it."""


class Unreadable(LorelogError):
    """An original that cannot be read any further."""


def cause_of(error: Exception) -> str:
    """Without the number and the path that an OSError prints."""
    if getattr(error, "errno", None) == errno.EADDRINUSE:  # Windows has a long sentence for it
        return "Address already in use"
    return getattr(error, "strerror", None) or str(error)
