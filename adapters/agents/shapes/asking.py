"""The words of people inside tool calls: plans and questions for the user, and what the user said to them."""

import re

from lorelog.adapters.agents.session import plain
from lorelog.adapters.reading import database
from lorelog.adapters.reading.records import at

# By a tool's name in lower case and without underscores: the arguments that are meant for the user.
_TO_THE_USER = {
    "exitplanmode": ("plan", "summary"),
    "exitspecmode": ("plan",),
    "attemptcompletion": ("result",),
    "notifyuser": ("Message",),
    **dict.fromkeys(
        ("askuser", "askuserquestion", "askfollowupquestion", "askquestion", "clarify"),
        ("message", "questionnaire", "question", "questions", "choices", "options", "follow_up"),
    ),
}
# Any call can be rejected.
_REASON = re.compile(
    r"(?s)(?:<system>ERROR: )?The tool call is rejected by the user\. User feedback: (.*?)(?:</system>)?"
    r'|Tool "[^"\n]*" was not run because the user rejected the approval request\. Reason: (.*?)'
    r"(?: Try a different approach — .*)?"
    r"|User rejected the plan\. Feedback:\n\n(.*)"
    r"|User wants to revise the plan\. Stay in plan mode\. .*?User feedback: (.*?)(?:\nPlan revision requested)?"
)
_ANSWER = re.compile(r"(?s)User (?:responded|selected): ?(.*)")
_LISTED = re.compile(r"(?s)User has provided the following answers:\n(\n\*\*.*)")
_QUOTED = re.compile(r'(?s)User has answered your questions: (".*)\. You can now continue with.*')
_QUOTED_ANSWER = re.compile(r'(?s)"="(.*?)"(?: selected preview:.*?)?(?: user notes: (.*?))?(?=, "[^\n]*?"="|\Z)')


def parsed(value: object) -> object:
    """Arguments and results are often JSON within a string. Any other value stays as it is."""
    try:
        return database.parsed(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[")) else value
    except ValueError:
        return value


def is_for_the_user(name: object) -> bool:
    return str(name).lower().replace("_", "") in _TO_THE_USER


def lines(value: object) -> list[str]:
    """A question and its choices, each on a line."""
    found, waiting = [], [value]
    while waiting:
        match waiting.pop():
            case str(text) if text:
                found.append(text)
            case list(values):
                waiting += reversed(values)
            case dict(fields):
                waiting += [fields.get(key) for key in ("options", "label", "text", "answer", "question")]
    return found


def asked(name: object, arguments: object) -> str:
    fields = parsed(arguments)
    return "\n".join(lines([at(fields, key) for key in _TO_THE_USER[str(name).lower().replace("_", "")]]))


def reason(result: str) -> str:
    found = _REASON.fullmatch(result)
    return "".join(found.groups("")) if found else ""


def answer(result: str) -> str:
    if found := _ANSWER.fullmatch(result):
        return found[1]
    if found := _LISTED.fullmatch(result):
        return "\n".join(re.split(r"\n\*\*[^\n]*?\*\*: ", found[1])[1:])
    if found := _QUOTED.fullmatch(result):
        return plain([list(one) for one in _QUOTED_ANSWER.findall(found[1])])
    fields = parsed(result)
    answers = at(fields, "answers")
    return "\n".join(lines(list(answers.values()) if isinstance(answers, dict) else at(fields, "user_response")))
