"""Long results, of which a session holds a preview while the whole lies in a file that goes when the session does."""

import re
from pathlib import Path

from lorelog.adapters.original import Original
from lorelog.adapters.reading import records, text

MAX_BYTES = 32 << 20
_NOTICE = 1500


def whole(original: Original, preview: str, root: Path, steps: str) -> object:
    """`steps` matches the end of the path, below `root`. Its start is not used: the home may have moved since."""
    notice = preview if len(preview) < 2 * _NOTICE else f"{preview[:_NOTICE]}\n{preview[-_NOTICE:]}"
    named = re.search(rf"(?:saved to|output see|available at)\b.*?/({steps}/[\w.-]*\w)", notice.replace("\\", "/"))
    if not named or ".." in named[1] or (path := root / named[1]).is_symlink():
        return None
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        original.problem(f"the saved output {path.name} cannot be read ({error.strerror})")
        return None
    if len(data) > MAX_BYTES:
        original.problem(f"only the first {MAX_BYTES >> 20} MB of the saved output {path.name} were kept")
    if b"\0" in data[:8000] and not text.marked(data):
        return None
    written = text.decoded(data[:MAX_BYTES])[0]
    return records.loosely(written) if path.suffix == ".json" else written
