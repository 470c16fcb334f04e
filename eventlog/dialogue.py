"""The words that pass between the user and the agent inside tool calls: plans, questions, answers and rejections.

Adapters store them as messages of their own. Projections find them in the calls, which are all that an older log has.
"""

from collections.abc import Iterator

from lorelog.eventlog.loose import at, first, listed, loosely
from lorelog.eventlog.patterns import lazy

# Every MCP result and brief starts so, which gives an echo away even where its call cannot be seen.
QUOTED_MARK = "[lorelog: quoted material"
# Ends a hand-off, which the user pastes into a prompt.
QUOTED_END = "[lorelog: end of quoted material]"
# The author of a subagent's prompts.
PARENT_AGENT = "parent agent"

_PLANS = {"ExitPlanMode": "plan", "CreatePlan": "plan", "create_plan": "plan", "submit_and_exit": "summary"}
_PLANS |= {"exit_plan_mode": "plan", "ExitSpecMode": "plan", "attempt_completion": "result", "notify_user": "Message"}
_QUESTIONS = frozenset(
    "AskUserQuestion AskQuestion ask_question ask_user question request_user_input request_user_input_async "
    "ask_user_question AskUser ask_followup_question clarify".split()
)
_REASONS = [
    lazy(f"(?s){wording}")
    for wording in (
        r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)\..{0,300}?"
        r"(?:reason for the rejection|the user said):\s*(.*?)(?:\n\nNote: The user's next message may contain.*)?$",
        r"(?:Error: )?The user rejected permission to use this specific tool call with the following feedback: (.*)",
        r"(?:<untrusted_context>\n)?Plan rejected\. User feedback: (.*)\n\nThe plan is stored at",
        r"(?:<system>ERROR: )?The tool call is rejected by the user\. User feedback: (.*?)(?:</system>)?$",
        r'Tool "[^"\n]*" was not run because the user rejected the approval request\. Reason: (.*?)'
        r"(?: Try a different approach — .*)?$",
        r"User rejected the plan\. Feedback:\n\n(.*)",
        r"User wants to revise the plan\. Stay in plan mode\. .{0,300}?User feedback: (.*)",
        r"The user wants to revise the plan\. The user said:\n(.*)",
    )
]
_REJECTED = lazy(
    r"(?:Error: )?The user (?:doesn't want to (?:proceed|take this action)|rejected|denied this operation"
    r"|has declined to run|chose to skip the tool call)|Permission for this tool use was denied"
    r"|(?:exec command|patch) rejected by user|(?:<system>ERROR: )?The tool call is rejected by the user"
    r"|\[Operation Cancelled\] Reason: User|User rejected the plan"
)
_ANSWERED = lazy(
    r"(?s)(?:User has answered your questions|Your questions have been answered): (.*)You can now continue with"
)
_ANSWER = lazy(r'(?s)"="(.*?)"(?=, "|\.? $| selected preview:| (?:user )?notes:)')


def is_plan(name: str) -> bool:
    return _PLANS.get(name) == "plan"


def is_question(name: object) -> bool:
    return isinstance(name, str) and name in _QUESTIONS


def question(asked: object) -> str:
    wording = first(asked, "question", "prompt", "message", "title", "questionnaire")
    options = listed(first(asked, "options", "choices", "follow_up", "suggest"))
    lines = [wording, *(first(option, "label", "answer", "text") or option for option in options)]
    return "\n".join(line for line in lines if isinstance(line, str))


def addressed_to_user(name: object, arguments: object) -> Iterator[str]:
    """The plan or the questions that a call shows, each question with its options."""
    if not isinstance(name, str):
        return
    if name in _PLANS and isinstance(plan := at(loosely(arguments), _PLANS[name]), str):
        yield plan
    elif name in _QUESTIONS:
        asked = loosely(arguments)
        yield from map(question, listed(at(asked, "questions")) or [asked])


def reason(result: str) -> str:
    """What the user typed when they rejected a call or a plan."""
    return next((found[1] for wording in _REASONS if (found := wording.match(result))), "")


def is_rejection(result: str) -> bool:
    return bool(_REJECTED.match(result) or reason(result))


def without_hand_off(prompt: str) -> str:
    """What the user typed around it. The archive's own words must not come back as theirs."""
    before, opening, rest = prompt.partition(QUOTED_MARK)
    _, closing, after = rest.rpartition(QUOTED_END)
    return f"{before.rstrip()}\n{after.lstrip()}".strip() if opening and closing else prompt


def answers(given: object, result: str = "") -> list[str]:
    """The answers in a tool's own record of them, however it nests them; failing that, in the result's sentence."""
    found, waiting = [], [given]
    while waiting:
        match waiting.pop():
            case str(answer):
                found.append(answer)
            case list(inner):
                waiting += reversed(inner)
            case dict(inner):
                waiting += reversed(inner.values())
    sentence = None if found else _ANSWERED.match(result[:100_000])
    return [answer for answer in _ANSWER.findall(sentence[1]) if answer != "Unanswered"] if sentence else found
