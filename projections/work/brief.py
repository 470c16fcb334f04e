"""Where work stopped: what the next session should start from."""

from itertools import islice

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.chats import Chat
from lorelog.projections.queries.entries import Entries, Entry
from lorelog.projections.queries.passages import Passage, passage_of
from lorelog.projections.queries.projects import as_typed
from lorelog.projections.text import paths, words
from lorelog.projections.text.effects import CHANGES, Action
from lorelog.projections.work import commands, decisions, outline, to_dos
from lorelog.projections.work.commits import Commit
from lorelog.projections.work.decisions import Decision
from lorelog.projections.work.outline import Changed, Round
from lorelog.projections.work.session import Session, Step
from lorelog.projections.work.survey import Survey
from lorelog.projections.work.to_dos import ToDo

_SESSIONS, _LOOKED_AT, _MOST = 3, 20, 5
# Only the end of a session is read, so that a brief takes the same time for any length.
_LAST_CHANGES = 40


class Stop(msgspec.Struct):
    """How a session ended. `plan` is the last one, unless it was rejected or its work came to an end."""

    chat: Chat
    last: Round
    branch: str | None = None
    plan: Decision | None = None
    to_dos: list[ToDo] = []
    files: list[Changed] = []
    commits: list[Commit] = []
    failing: commands.Run | None = None


class Brief(msgspec.Struct):
    """`passages` are the last request and answer of the latest sessions. `text` is the brief as it is printed."""

    project: str | None
    passages: list[Passage]
    tasks: list[Entry]
    stopped: Stop | None = None
    earlier: list[Stop] = []
    decisions: list[Decision] = []
    memories: list[Entry] = []
    text: str = ""


def _ended(survey: Survey, ref: str, length: int) -> Stop | None:
    """None for a session in which nothing was asked."""
    session, chat = survey.session(ref), chats.get(survey.view, ref)
    exchange = next(session.last_exchanges(), None)
    return Stop(chat, outline.ended(session, exchange, length)) if chat and exchange else None


def _open_plan(survey: Survey, session: Session, stop: Stop) -> Decision | None:
    steps = [step for step in session.steps if step.does(Action.plan)][-1:]
    plan = next((one for one in decisions.in_steps(survey, session, steps) if one.kind == "plan"), None)
    if plan is None or plan.outcome == "rejected":
        return None
    is_latest = plan.ts >= stop.last.ts
    return plan if stop.to_dos or (is_latest and (plan.outcome is None or stop.last.ending != "answered")) else None


def stop_of(survey: Survey, ref: str, length: int) -> Stop | None:
    if (stop := _ended(survey, ref, length)) is None:
        return None
    session = survey.session(ref)
    members = [session, *islice(survey.active(ref, sql.milliseconds(stop.last.ts), 2**62), _LOOKED_AT)]

    def last(actions: Action, count: int) -> list[tuple[Session, list[Step]]]:
        return [(one, [step for step in one.steps if step.does(actions)][-count:]) for one in members]

    stop.files = outline.changed(survey, last(CHANGES, _LAST_CHANGES))
    stop.commits = outline.committed(survey, last(Action.commit, 2 * _MOST))[-_MOST:]
    stop.branch, stop.to_dos = outline.branch_of(session, stop.commits), to_dos.still_open(session)
    stop.plan = _open_plan(survey, session, stop)
    for use in session.uses(Action.command, last(Action.command, 1)[0][1]):
        if commands.has_run(use) and use.failed and use.item.ts >= sql.milliseconds(stop.last.ts):
            stop.failing = commands.explained(survey, session, use)
    return stop


def _passages(survey: Survey, stop: Stop, *, is_latest: bool) -> list[Passage]:
    quoted = (stop.last.request, 240), (stop.last.outcome, 500 if is_latest else 240)
    items = ((survey.view.item(said.ref), length) for said, length in quoted if said)
    return [passage_of(survey.view, item, length) for item, length in items if item]


def _entries(survey: Survey, sessions: set[str]) -> list[Entry]:
    """A project's are those that point at its sessions or at an entry of its name, or have that name as a tag."""
    view, entries = survey.view, Entries(survey.view)
    wanted = [
        one for one in entries.listed() if one.kind in ("memory", "fact") or (one.kind, one.status) == ("task", "open")
    ]
    if not (project := survey.selection.filters.get("project")):
        return wanted
    folders = {as_typed(project), *filter(None, map(survey.projects.of, sessions))}
    names = {words.name_key(name) for folder in folders for name in (folder, paths.name(folder))}

    def is_here(ref: str) -> bool:
        item = view.item(ref)
        if item and refs.kind(ref) == "project":
            return words.name_key(item.text.partition("\n")[0]) in names
        return (item.chat if item else ref) in sessions

    def is_tagged(entry: Entry) -> bool:
        return not names.isdisjoint(map(words.name_key, entries.graph.tags(entry.ref)))

    return [one for one in wanted if any(map(is_here, [*one.about, *one.evidence])) or is_tagged(one)]


def of(survey: Survey, *, all_sources: bool = False, but: str = "") -> Brief:
    """Chats that are no AI sessions count only when they are asked for. `but` is the id of the session that asks."""
    view, selection, family = survey.view, survey.selection, survey.family
    is_wanted = chats.is_chat if all_sources or selection.source else view.catalog.is_agent
    tallies = selection.tallies()
    real = (one.ref for one in tallies if is_wanted(one.source) and not family.is_warm_up(one.ref))
    stops: dict[str, Stop] = {}
    roots = dict.fromkeys(map(family.root, islice(real, 3 * _LOOKED_AT)))
    for root in sorted(roots, key=refs.is_subagent):  # one whose parent is gone has no request of the user's
        is_own = but and root.endswith(f"/{refs.part(but)}")
        if not is_own and (stop := (_ended if stops else stop_of)(survey, root, 600)):
            stops[root] = stop
        if len(stops) == _SESSIONS:
            break
    stopped, entries = list(stops.values()), _entries(survey, {tally.ref for tally in tallies})
    passages = [one for stop in stopped for one in _passages(survey, stop, is_latest=stop is stopped[0])]
    project = selection.filters.get("project")
    tasks, memories = ([one for one in entries if (one.kind == "task") == is_task] for is_task in (True, False))
    brief = Brief(project and as_typed(project), passages, tasks[:_MOST], memories=memories[: 2 * _MOST])
    if stopped:
        brief.stopped, brief.earlier = stopped[0], stopped[1:]
        decided = decisions.once(one for root in stops for one in _decided(survey, root))
        brief.decisions = list(islice((one for one in decided if one != stopped[0].plan), _MOST))
    return brief


def _decided(survey: Survey, ref: str) -> list[Decision]:
    """The latest first, without what was rejected, unless the user said why."""
    session = survey.session(ref)
    found = decisions.in_steps(survey, session, list(filter(decisions.decides, session.steps))[-4 * _MOST :])
    return [one for one in reversed(found) if one.text and (one.kind, one.outcome) != ("plan", "rejected")]
