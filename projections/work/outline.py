"""A session in short: each request with its outcome."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from lorelog.eventlog.errors import LorelogError
from lorelog.projections import sql
from lorelog.projections.queries import chats, pages
from lorelog.projections.queries.chats import Chat
from lorelog.projections.text import paths
from lorelog.projections.text.content import Kind
from lorelog.projections.text.effects import CHANGES, Action
from lorelog.projections.work import commands, commits, decisions
from lorelog.projections.work.commits import Commit
from lorelog.projections.work.decisions import Decision, is_plan_file
from lorelog.projections.work.session import Exchange, Session, Step
from lorelog.projections.work.survey import Quote, Survey, quote

_INTERRUPTED = ("[Request interrupted", "<turn_aborted>")


class Changed(msgspec.Struct):
    """`ref` is the last change of it. `path` is from the project's folder."""

    ref: str
    path: str


class Round(msgspec.Struct):
    """`ending` is answered, interrupted (by the user), unfinished (within tool calls) or unanswered."""

    ts: datetime
    request: Quote | None
    outcome: Quote | None
    ending: str
    files: list[Changed] = []
    commits: list[Commit] = []
    decisions: list[Decision] = []
    commands: int = 0
    failed: int = 0


class Outline(msgspec.Struct):
    ref: str
    source: str
    title: str
    project: str | None
    parent: str | None
    branch: str | None
    outline: list[Round]
    subagents: list[Chat]


def _ending(session: Session, steps: Sequence[Step]) -> str:
    for step in reversed(steps):
        if step.is_said_by("assistant"):
            return "answered"
        if step.kind == Kind.context and session.item(step).text.startswith(_INTERRUPTED):
            return "interrupted"
        if step.kind != Kind.context and step is not steps[0]:
            return "interrupted" if session.use(session.call_of(step)).is_rejected else "unfinished"
    return "unanswered"


def ended(session: Session, exchange: Exchange, length: int) -> Round:
    """Without the work in it."""
    steps = exchange.steps
    last = next((step for step in reversed(steps) if step.is_said_by("assistant")), None)
    request = quote(exchange.request, length) if exchange.request else None
    outcome = quote(session.item(last), length) if last else None
    return Round(sql.moment(steps[0].ts), request, outcome, _ending(session, steps))


def with_subagents(survey: Survey, session: Session, steps: Sequence[Step]) -> Iterator[tuple[Session, Sequence[Step]]]:
    """These steps, and those that subagents took until the next prompt."""
    yield session, steps
    following = (step.ts for step in session.steps[steps[-1].position + 1 :] if step.is_said_by("user"))
    start, end = steps[0].ts, next(following, 2**62)
    for subagent in survey.active(session.ref, start, end):
        yield subagent, [step for step in subagent.steps if start <= step.ts < end]


def changed(survey: Survey, stretches: Sequence[tuple[Session, Sequence[Step]]]) -> list[Changed]:
    """The latest first."""
    found: dict[str, tuple[int, Changed]] = {}
    for session, steps in stretches:
        project = survey.projects.of(session.ref)
        for use in session.uses(CHANGES, steps):
            for touch in (
                touch for touch in session.touches(use) if touch.action in CHANGES and not is_plan_file(touch.path)
            ):
                path = paths.relative(survey.projects.in_main(touch.path), project)
                found[path] = use.item.ts, Changed(use.item.ref, path)
    return [file for _, file in sorted(found.values(), key=lambda pair: pair[0])][::-1]


def committed(survey: Survey, stretches: Sequence[tuple[Session, Sequence[Step]]]) -> list[Commit]:
    uses = ((session, use) for session, steps in stretches for use in session.uses(Action.commit, steps))
    return sorted((one for ran in uses for one in commits.made_by(survey, *ran)), key=lambda commit: commit.ts)


def worked(survey: Survey, session: Session, exchange: Exchange, length: int) -> Round:
    found, stretches = ended(session, exchange, length), list(with_subagents(survey, session, exchange.steps))
    found.files, found.commits = changed(survey, stretches), committed(survey, stretches)
    for one, steps in stretches:
        found.decisions += decisions.in_steps(survey, one, steps)
        for use in filter(commands.has_run, one.uses(Action.command, steps)):
            found.commands += 1
            found.failed += bool(use.failed)
    return found


def branch_of(session: Session, made: Sequence[Commit]) -> str | None:
    """An older log has it only in the output of commits."""
    own = (commit.branch for commit in reversed(made) if commit.chat == session.ref and commit.branch)
    recorded = session.view.mark("branch", session.ref)
    return recorded if recorded not in (None, "HEAD") else next(own, None)


def session_named(survey: Survey, name: str) -> Chat:
    """A message stands for its session."""
    view = survey.view
    ref = pages.resolve(view, name)
    chat = chats.get(view, item.chat if (item := view.item(ref)) else ref)
    if chat is None or not (view.catalog.is_agent(chat.source) or _has_an_assistant(survey.session(chat.ref))):
        raise LorelogError(f"{ref} is not an AI session. `lorelog chats` lists them.")
    return chat


def _has_an_assistant(session: Session) -> bool:
    return any(step.role == "assistant" for step in session.steps)


def of_chat(survey: Survey, name: str, length: int = 600) -> Outline:
    chat = session_named(survey, name)
    session = survey.session(chat.ref)
    rounds = [worked(survey, session, exchange, length) for exchange in session.exchanges]
    branch = branch_of(session, [commit for one in rounds for commit in one.commits])
    about = chat.ref, chat.source, chat.title, chat.project, chat.parent, branch
    return Outline(*about, rounds, pages.subagents(survey.view, chat.ref))
