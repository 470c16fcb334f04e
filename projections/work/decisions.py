"""What the user decided: plans, answers to the agent's questions, and rejections."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

import msgspec

from lorelog.eventlog import dialogue
from lorelog.eventlog.loose import at, first, listed, loosely
from lorelog.eventlog.patterns import lazy
from lorelog.projections import sql
from lorelog.projections.queries.view import Item
from lorelog.projections.tables.work import PLAN_TAG, plan_handed_over, subject_key
from lorelog.projections.text import paths, prompts, words
from lorelog.projections.text.content import Kind
from lorelog.projections.text.effects import Action
from lorelog.projections.work.session import Session, Step, Use
from lorelog.projections.work.survey import Quote, Survey, quote, start_of, without_stop_words

DECIDING = Action.plan | Action.question | Action.rejection | Action.reply
_APPROVED = lazy(r"(?i)(?:.{0,80}\b(?:approved|accepted)\b|Exited plan mode)")
_PLAN_IN_RESULT = lazy(r"(?s)## Approved Plan[^\n]*\n(.*)")
_ABOUT = 300


class Decision(msgspec.Struct):
    """`about` is the question, or the call that was rejected. `next` is what the user said after a bare rejection."""

    ref: str
    ts: datetime
    kind: str
    text: str
    outcome: str | None
    chat: str
    project: str | None
    about: str | None = None
    reason: str | None = None
    next: Quote | None = None


class Decisions(msgspec.Struct, omit_defaults=True):
    decisions: list[Decision]
    notice: str | None = None
    next_offset: int | None = None


def is_plan_file(path: str) -> bool:
    """One in a tool's own folder, as against the project's."""
    *folders, _ = paths.steps(path) or [""]
    return folders[-1:] == ["plans"] and any(folder.startswith(".") for folder in folders)


def _plan_text(session: Session, use: Use) -> tuple[Item, str]:
    """It stands in the call, in the result, or in a file that was written before."""
    if isinstance(plan := at(use.call.arguments, "plan"), str) and plan.strip():
        beside = (session.item(step) for step in session.steps[use.step.position + 1 :][:1] if step.kind == Kind.text)
        return next((item for item in beside if item.text == plan), use.item), plan
    if use.results and (approved := _PLAN_IN_RESULT.search(use.output.text)):
        return use.results[0], approved[1].strip()
    for earlier in reversed(list(session.uses(Action.write, session.steps[: use.step.position][-200:]))):
        for touch in earlier.call.touches:
            if is_plan_file(touch.path) and touch.after:
                return earlier.item, touch.after
    return use.item, ""


def _is_handed_over(session: Session, use: Use, plan: str) -> bool:
    """A plan that is accepted for a new session is recorded as rejected in the old one."""
    named = f"i.id IN (SELECT item FROM work WHERE action = {Action.plan:d} AND name = ?) AND i.ts >= ?"
    later = session.view.items(named, subject_key(plan), use.item.ts)
    return any(plan_handed_over(prompt.text) == plan.strip() for prompt in later)


def _what(session: Session, use: Use) -> str:
    named = ", ".join(dict.fromkeys(paths.relative(touch.path, session.folder) for touch in use.call.touches))
    return start_of(use.call.command or (f"{use.call.name} {named}" if named else use.item.text), _ABOUT)


def _answers(use: Use) -> Iterator[tuple[Item, str, str | None]]:
    """Each with the item that has it, and its question."""
    asked = listed(at(use.call.arguments, "questions")) or [use.call.arguments]
    questions = [dialogue.question(one).partition("\n")[0] for one in asked]
    given = [(reply, reply.text) for reply in use.replies]
    if not given and use.results:
        recorded = first(loosely(use.results[0].text), "answers")
        given = [(use.results[0], answer) for answer in dialogue.answers(recorded, use.results[0].text)]
    for number, (item, answer) in enumerate(given):
        yield item, answer, questions[number] if len(given) == len(questions) else "\n".join(questions)


def _of_use(survey: Survey, session: Session, use: Use) -> Iterator[Decision]:
    def decision(item: Item, kind: str, text: str, outcome: str | None, about: str | None = None) -> Decision:
        where = session.ref, survey.projects.of(session.ref)
        return Decision(item.ref, sql.moment(item.ts), kind, text, outcome, *where, about)

    if use.step.is_said_by("user") and (plan := plan_handed_over(use.item.text)):
        yield decision(use.item, "plan", plan, "accepted")
        return
    if use.item.kind != Kind.tool_call and PLAN_TAG in use.item.text and use.step.role != "user":
        plan, closing, _ = use.item.text.partition(PLAN_TAG)[2].rpartition(PLAN_TAG.replace("<", "</"))
        if closing and not (use.item.kind == Kind.context and _is_said_too(session, use)):
            reply = session.prompt_after(use.step)
            is_taken = reply and (
                prompts.is_nod(reply.text) or reply.text.lower().startswith("please implement this plan")
            )
            yield decision(use.item, "plan", plan.strip(), "accepted" if is_taken else None)
        return
    reason = "\n".join(reply.text for reply in use.replies) or dialogue.reason(use.output.text or use.item.text)
    is_rejected = use.is_rejected or (use.item.kind == Kind.tool_result and dialogue.is_rejection(use.item.text))
    later = session.prompt_after(use.step) if is_rejected and not reason else None
    said_next = quote(later) if later and not prompts.is_for_the_tool(later.text) else None
    about = _what(session, use) if use.item.kind == Kind.tool_call else None
    if use.call.action == Action.plan:
        item, text = _plan_text(session, use)
        is_accepted = not use.failed and bool(_APPROVED.match(use.output.text))
        has_objected = reason or (said_next and not plan_handed_over(said_next.text))
        if is_rejected and not has_objected and _is_handed_over(session, use, text):
            is_accepted, is_rejected, said_next = True, False, None
        proposed = decision(item, "plan", text, "rejected" if is_rejected else "accepted" if is_accepted else None)
        proposed.reason, proposed.next, about = reason or None, said_next, start_of(text, _ABOUT)
        if text:
            yield proposed
        is_rejected = is_rejected and bool(reason or not text)
    if is_rejected:
        rejection = decision([*use.replies, *use.results, use.item][0], "rejection", reason, "rejected", about)
        rejection.next = said_next
        yield rejection
    elif use.call.action == Action.question:
        yield from (decision(item, "answer", text, None, question) for item, text, question in _answers(use))


def _is_said_too(session: Session, use: Use) -> bool:
    """A tool may write one answer twice, and the second is then kept as context."""
    earlier = session.steps[max(use.step.position - 3, 0) : use.step.position]
    return any(step.kind == Kind.text and step.does(Action.plan) for step in earlier)


def decides(step: Step) -> bool:
    return step.does(DECIDING & ~Action.reply) or (step.does(Action.reply) and step.kind == Kind.text)


def in_steps(survey: Survey, session: Session, steps: Sequence[Step]) -> list[Decision]:
    uses = session.uses(DECIDING, list(filter(decides, steps)))
    return [decision for use in uses for decision in _of_use(survey, session, use)]


def every(survey: Survey, *, by_chat: bool = False) -> Iterator[Decision]:
    """Latest first."""
    uses = survey.doing(DECIDING & ~Action.reply, with_replies=True, by_chat=by_chat)
    return once(one for session, use in uses for one in reversed(list(_of_use(survey, session, use))))


def once(found: Iterable[Decision]) -> Iterator[Decision]:
    """A plan that is handed over stands where it was proposed, and again where its work starts."""
    accepted = set()
    for one in found:
        plan = one.project, one.text.strip()
        if one.outcome != "accepted" or plan not in accepted:
            yield one
        if one.outcome == "accepted":
            accepted.add(plan)


def find(survey: Survey, query: str, limit: int, offset: int) -> Decisions:
    """With a query, those that have all its words or, failing that, the most of them."""
    wanted = set(words.tokens(without_stop_words(query)).split())

    def shared(one: Decision) -> int:
        texts = one.text, one.about, one.reason, one.next.text if one.next else None
        return len(wanted & set(words.tokens(" ".join(filter(None, texts))).split()))

    scored = [(shared(one), one) for one in every(survey)] if wanted else []
    most = max((score for score, _ in scored), default=0)
    chosen = (one for score, one in scored if score == most > 0) if wanted else every(survey)
    found = list(islice(chosen, offset, offset + limit + 1))
    notice = "None has every word. These have the most." if 0 < most < len(wanted) else None
    nothing = "No plan, answer or rejection matched. What was agreed in plain talk is found by a search."
    return Decisions(found[:limit], notice if found else nothing, offset + limit if len(found) > limit else None)
