"""What Codex and its editors put around the words of the user and of the model."""

import re

from lorelog.adapters.agents import wrappers
from lorelog.adapters.reading import records

_REQUEST = re.compile(r"(?m)^## My request(?: for Codex)?:[ \t]*")
# A preamble with comments on a diff or a page holds the user's own words.
_COMMENTS = re.compile(r"(?m)^# (?:Diff|Browser) comments")
_REPLY = re.compile(r"(?s)\s*+<send_user_message_question_reply>(.*)</send_user_message_question_reply>\s*+")
_PLAN, _PLAN_END, _CITATION = "<proposed_plan>", "</proposed_plan>", "<oai-mem-citation>"


def split_user(text: str) -> wrappers.Split:
    if (reply := _REPLY.fullmatch(text)) and isinstance(listed := records.loosely(reply[1]), list):
        answers = [answer for one in listed if isinstance(answer := records.at(one, "answer"), str)]
        return "\n".join(answers), text
    # Selected text may hold the heading too. Codex itself goes by the last.
    headings = list(_REQUEST.finditer(text)) if text.lstrip().startswith(("# ", "<")) else []
    if headings and not _COMMENTS.search(text, 0, headings[-1].start()):
        return text[headings[-1].end() :].strip(), text[: headings[-1].end()].strip()
    return wrappers.split(text)


def split_assistant(text: str) -> wrappers.Split:
    words, opening, citation = text.rpartition(_CITATION)
    return (
        (words.rstrip(), opening + citation)
        if citation.rstrip().endswith("</oai-mem-citation>") and opening
        else (text, "")
    )


def plans(text: str) -> list[str]:
    plan, closing, _ = text.partition(_PLAN)[2].rpartition(_PLAN_END)
    return [plan.strip()] if closing else []


def bare(text: str) -> str:
    """An answer as Codex shows it, which is without its plan and its citations."""
    words = split_assistant(text)[0]
    if plans(words):
        words = words.partition(_PLAN)[0] + words.rpartition(_PLAN_END)[2]
    return " ".join(words.split())
