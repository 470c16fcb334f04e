"""Early versions of Claude Code 2.0 wrote the reason for a rejection exactly as they wrote a tool's error.

An error must never pass for the user's words, so in doubt a reason stays a result.
"""

import re

# By 2.0.42 a sentence introduces the reason.
_VERSIONS = re.compile(r"2\.0\.(?:[0-3]?\d|4[01])")
# The user is asked before these run, and their errors are not prose from elsewhere.
ASKING_TOOLS = ("Bash", "Edit", "MultiEdit", "Write", "NotebookEdit", "ExitPlanMode")
_LEAST_SECONDS, _KEYS_PER_SECOND = 3, 15
_PERSONAL = re.compile(
    r"^(?:please|no[,.] |don['’]?t |why |can you )|^[A-Z][^?]*\b(?:you|this|that|it)\b[^?]*\?$"
    r"|(?:^|[ ,])(?:I|[Ww]e|[Ll]et['’]?s|[Aa]ctually|[Яя]|[Мм]ы|[Дд]авай|[Пп]одожди|пожалуйста)(?:[ ,]|['’][a-z])"
)
_LIKE_AN_ERROR = re.compile(
    r"(?i)^\W|^\S+:|[\n\t\x1b]|\b(?:err|fail|fatal|warn|exception|abort|invalid|unknown|unable|unexpected|denied|refus"
    r"|missing|requir|cannot|can['’]t|could ?n|not found|no such|timed out|exit|usage|sorry|detect|are you sure"
    r"|do you want|did you|would you like|ошибк|не удалось)"
)


def is_typed(text: str, version: object, seconds: float) -> bool:
    """`seconds` lie between the call and its result."""
    return (
        bool(_VERSIONS.fullmatch(str(version)))
        and 1 < len(text.split()) < 200
        and seconds >= _LEAST_SECONDS + len(text) / _KEYS_PER_SECOND
        and bool(_PERSONAL.search(text))
        and not _LIKE_AN_ERROR.search(text.strip())
    )
