"""Short lines about work, the same for people and agents. Whatever follows `>` is an exact quote."""

import re
from collections.abc import Sequence

from lorelog.projections.work.commits import Commit
from lorelog.projections.work.decisions import Decision
from lorelog.projections.work.outline import Changed, Round
from lorelog.projections.work.survey import start_of

_ENDINGS = {
    "answered": "Answer",
    "interrupted": "Interrupted by the user. Last said",
    "unfinished": "Broke off within tool calls. Last said",
    "unanswered": "No answer came",
}


def ending(told: Round) -> str:
    """It leads to the agent's last words, if there are any."""
    return _ENDINGS[told.ending].removesuffix("" if told.outcome else ". Last said")


def short(text: str, length: int) -> str:
    """On one line, with an ellipsis where it is cut."""
    flat = " ".join(re.sub("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text[: 20 * length]).split())
    return flat if len(flat) <= length and len(text) <= 20 * length else start_of(flat, length - 1) + "…"


def some(names: Sequence[str], most: int) -> str:
    shown = ", ".join(short(name, 200) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def files(changed: Sequence[Changed], most: int = 8) -> str:
    return some([file.path for file in changed], most)


def commit(made: Commit) -> str:
    return f"Commit {(made.hash or '')[:10]}".rstrip()


def decision(made: Decision) -> str:
    if made.kind == "plan":
        return f"Plan, {made.outcome or 'with no recorded outcome'}"
    return "User's answer" if made.kind == "answer" else "User's rejection"


def decided(made: Decision) -> str:
    """The user's words first, since they are what must not be cut."""
    if made.kind == "plan" or not made.about:
        return made.text
    words = made.text or (f"(then: {short(made.next.text, 200)})" if made.next else "(no reason)")
    return f"{words} [{'asked' if made.kind == 'answer' else 'of'}: {made.about}]"
