"""Telling the user's words from what a tool put around them. That is kept too, as context."""

import re
from collections.abc import Callable, Iterator

_TAGS = (
    "system-reminder|system_reminder|environment_context|environment_details|user_instructions|INSTRUCTIONS|user_info"
    "|ide_opened_file|ide_selection|ide_diagnostics|local-command-stdout|local-command-stderr|local-command-caveat"
    "|bash-stdout|bash-stderr|task-notification|user-prompt-submit-hook|additional_data|attached_files|turn_aborted"
    "|subagent_notification|goal_context|skill|recommended_plugins|permissions instructions|session_context"
)
_OPENING = re.compile(rf"(?m)^[ \t]*+<({_TAGS})>|<(system-reminder|environment_details)>")
_WHOLE = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Caveat: The messages below were generated|\[Request interrupted by user"
    r"|This session is being continued from a previous conversation)"
)
_COMMAND = re.compile(r"(?s)\s*+<command-.*</command-[a-z]+>\s*+")
_QUERY_SOURCE = "cursor"

Span = tuple[int, int]


def _blocks(text: str, may_open: Callable[[re.Match[str]], bool] = lambda found: True) -> Iterator[Span]:
    done, unclosed = 0, set()
    for found in _OPENING.finditer(text):
        closing = f"</{found[1] or found[2]}>"
        if found.start() >= done and closing not in unclosed and may_open(found):
            if (end := text.find(closing, found.end())) < 0:
                unclosed.add(closing)
                continue
            done = end + len(closing)
            yield found.start(), done


def _without(text: str, blocks: list[Span]) -> tuple[str, str]:
    if not blocks:
        return text, ""
    gaps = zip([0, *(end for _, end in blocks)], [*(start for start, _ in blocks), len(text)], strict=True)
    return "".join(text[start:end] for start, end in gaps).strip(), "\n".join(text[start:end] for start, end in blocks)


def _query(text: str) -> tuple[str, str] | None:
    before, _, rest = text.partition("<user_query>")
    query, closing, after = rest.rpartition("</user_query>")
    return (query.strip(), (before + after).strip()) if closing else None


def _command(text: str) -> tuple[str, str] | None:
    if text.lstrip().startswith("<command-") and (name := re.search(r"<command-name>([^<]*)</", text)):
        arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
        return f"{name[1]} {arguments}".strip(), ""
    return None


def _is_mentioned(found: re.Match[str]) -> bool:
    """Within a sentence. A tool's block starts a line, follows a whole sentence, or is joined to what came before."""
    before, after = found.string[max(found.start() - 2, 0) : found.start()], found.string[found.end() : found.end() + 1]
    return not found[1] and bool(re.search(r"""(?:[^.?!] |[`'"(«“])\Z""", before)) and after not in "\r\n"


def _around(text: str) -> list[Span]:
    """A tool's blocks stand before or after the user's words, never among them, and no sentence runs on from them."""
    blocks = list(_blocks(text, lambda found: not _is_mentioned(found)))
    starts, ends = [start for start, _ in blocks], [end for _, end in blocks]
    gaps = [text[start:end] for start, end in zip([0, *ends], [*starts, len(text)], strict=True)]
    # Other tags are the tool's as well, though they are not known here.
    spoken = [at for at, gap in enumerate(gaps) if not re.fullmatch(r"(?s)\s*+(?:<.*>\s*+)?", gap)]
    among = range(spoken[0], spoken[-1]) if spoken else range(0)
    runs_on = re.compile(r"[ \t]++[^\s<]|[,.;:?!`]")
    return [block for at, block in enumerate(blocks) if at not in among and not runs_on.match(gaps[at + 1])]


def split(text: str, source: str) -> tuple[str, str]:
    """The user's own words, and what the tool added."""
    if _WHOLE.match(text):
        return "", text
    if "<" not in text:
        return text, ""
    if source == _QUERY_SOURCE and (query := _query(text)):
        before, after = text.partition("<user_query>")[0].rstrip(), text.rpartition("</user_query>")[2].lstrip()
        if before[-1:] in ("", ">", "]") and after[:1] in ("", "<"):
            return query
    own, injected = _without(text, _around(text))
    if _COMMAND.fullmatch(own) and (command := _command(own)):
        return command[0], injected
    return own, injected


def split_as_released(text: str) -> tuple[str, str]:
    """Release 0.1.0 took every tag for the tool's. Refs are numbered by the parts that this gives."""
    if _WHOLE.match(text):
        return "", text
    if "<" not in text:
        return text, ""
    return _query(text) or _command(text) or _without(text, list(_blocks(text)))
