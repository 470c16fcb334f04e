"""A command as one line for a shell. Its words stay text, and the line succeeds even if the program is gone."""

import re
import shlex
from collections.abc import Sequence

from lorelog.adapters.adapter import Shell


def _for_powershell(word: str) -> str:
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # it takes all five for the same mark


def _for_cmd(word: str) -> str:
    """`%A%` is expanded even inside quotation marks, but `%"A"%` names no variable. A backslash would escape a mark."""
    return "%".join('"' + re.sub(r"\\+$", r"\g<0>\g<0>", part) + '"' for part in word.split("%"))


def line(words: Sequence[str], shell: Shell) -> str:
    match shell:
        case "sh":
            return f"{shlex.join(words)} 2>/dev/null || true"
        case "powershell":
            return f"& {' '.join(map(_for_powershell, words))} 2>$null; exit 0"
        case "cmd":
            return f"{' '.join(map(_for_cmd, words))} 2>nul || exit 0"
        case "none":
            return shlex.join(words)
