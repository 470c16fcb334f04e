"""Telling the user's words from what a tool put around them. That is kept too, as context."""

import re
from collections.abc import Iterable, Iterator

from lorelog.eventlog.dialogue import QUOTED_MARK

_RELEASED_TAGS = (
    "system-reminder|system_reminder|environment_context|environment_details|user_instructions|INSTRUCTIONS|user_info"
    "|ide_opened_file|ide_selection|ide_diagnostics|local-command-stdout|local-command-stderr|local-command-caveat"
    "|bash-stdout|bash-stderr|task-notification|user-prompt-submit-hook|additional_data|attached_files|turn_aborted"
    "|subagent_notification|goal_context|skill|recommended_plugins|permissions instructions|session_context"
)
_TAGS = (
    f"{_RELEASED_TAGS}|codex_internal_context|user_shell_command|hook_prompt|hook_context|user_action|mode_notice"
    "|agent_message_board_notification|current_time_reminder|image_resize_notice|in-app-browser-context|bash-exit-code"
    "|system_notification|cursor_commands|open_and_recently_viewed_files|agent_skills|teammate-message|state_snapshot"
)
_ANYWHERE = "<(system-reminder|environment_details)>"
_RELEASED_OPENING = re.compile(rf"(?m)^[ \t]*+<({_RELEASED_TAGS})>|{_ANYWHERE}")
_OPENING = re.compile(rf'(?m)(?:^[ \t]*+|(?<=>))<({_TAGS})(?: [\w-]++="[^"\n]*+")*+>|{_ANYWHERE}')
_RELEASED_WHOLE = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Caveat: The messages below were generated|\[Request interrupted by user"
    r"|This session is being continued from a previous conversation)"
)
_WHOLE = re.compile(
    rf"{_RELEASED_WHOLE.pattern}|Warning: (?:apply_patch was requested via|The maximum number of unified exec"
    r"|Your account was flagged for potentially)|\[TASK RESUMPTION\] Please continue where|Stop hook feedback:\n"
)
_SHELL_INPUT = re.compile(r"(?s)\s*+<bash-input>(.*)</bash-input>\s*+")
_COMMAND = re.compile(r"(?s)\s*+<command-.*</command-[a-z]+>\s*+")

Span = tuple[int, int]
# The speaker's own words, and what the tool added.
Split = tuple[str, str]


def _blocks(text: str, openings: Iterable[re.Match[str]]) -> Iterator[Span]:
    done, unclosed = 0, set()
    for found in openings:
        closing = f"</{found[1] or found[2]}>"
        if found.start() >= done and closing not in unclosed:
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
    blocks = list(_blocks(text, (found for found in _OPENING.finditer(text) if not _is_mentioned(found))))
    starts, ends = [start for start, _ in blocks], [end for _, end in blocks]
    gaps = [text[start:end] for start, end in zip([0, *ends], [*starts, len(text)], strict=True)]
    # Other tags are the tool's as well, though they are not known here.
    spoken = [at for at, gap in enumerate(gaps) if not re.fullmatch(r"(?s)\s*+(?:<.*>\s*+)?", gap)]
    among = range(spoken[0], spoken[-1]) if spoken else range(0)
    runs_on = re.compile(r"[ \t]++[^\s<]|[,.;:?!`]")
    return [block for at, block in enumerate(blocks) if at not in among and not runs_on.match(gaps[at + 1])]


def without_brief(text: str) -> str:
    """Gemini CLI puts what its hooks printed before the prompt, with every `<` in it escaped."""
    block, closing, prompt = text.partition("</hook_context>")
    is_brief = closing and block.startswith("<hook_context>") and QUOTED_MARK in block
    return prompt.removeprefix("\n\n") if is_brief else text


def split(text: str) -> Split:
    """By the wrappers that any tool may use."""
    if _WHOLE.match(text):
        return "", text
    if "<" not in text:
        return text, ""
    own, injected = _without(text, _around(text))
    if _COMMAND.fullmatch(own) and (command := _command(own)):
        return command[0], injected
    if typed := _SHELL_INPUT.fullmatch(own):
        return f"!{typed[1]}", injected
    return own, injected


def split_query(text: str) -> Split:
    """For a tool that puts the user's words into `<user_query>`."""
    if query := _query(text):
        before, after = text.partition("<user_query>")[0].rstrip(), text.rpartition("</user_query>")[2].lstrip()
        if before[-1:] in ("", ">", "]") and after[:1] in ("", "<"):
            return query
    return split(text)


def split_as_released(text: str) -> tuple[str, str]:
    """Release 0.1.0 took every tag for the tool's. Refs are numbered by the parts that this gives."""
    if _RELEASED_WHOLE.match(text):
        return "", text
    if "<" not in text:
        return text, ""
    return _query(text) or _command(text) or _without(text, list(_blocks(text, _RELEASED_OPENING.finditer(text))))
