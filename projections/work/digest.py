"""What was done in a period, by project and day."""

from collections import defaultdict
from datetime import date, datetime
from itertools import groupby

import msgspec

from lorelog.eventlog import wall_clock
from lorelog.projections import sql
from lorelog.projections.queries import chats
from lorelog.projections.queries.selection import Selection
from lorelog.projections.text.content import IS_SPOKEN
from lorelog.projections.work import outline
from lorelog.projections.work.commits import Commit
from lorelog.projections.work.decisions import Decision
from lorelog.projections.work.outline import Round
from lorelog.projections.work.session import Exchange, Session, Step
from lorelog.projections.work.survey import Quote, Survey, quote

_LENGTH = 300


class Worked(msgspec.Struct):
    ref: str
    source: str
    title: str
    outline: list[Round]


class Day(msgspec.Struct):
    day: date
    sessions: list[Worked] = []
    commits: list[Commit] = []
    decisions: list[Decision] = []


class Project(msgspec.Struct):
    project: str | None
    days: list[Day]


class Talk(msgspec.Struct):
    """A day of a chat or of a thread of mail."""

    day: date
    ref: str
    source: str
    title: str
    messages: int
    author: str
    last: Quote


class Digest(msgspec.Struct):
    since: datetime | None
    until: datetime | None
    projects: list[Project]
    chats: list[Talk]
    notice: str | None = None


def _day(ms: int) -> date:
    return wall_clock.local(sql.moment(ms)).date()


def _rounds(survey: Survey, session: Session) -> dict[date, list[Round]]:
    """Work that runs over midnight is told on both days."""
    selection, found = survey.selection, defaultdict[date, list[Round]](list)
    start = sql.milliseconds(selection.since) if selection.since else -(2**62)
    end = sql.milliseconds(selection.until) if selection.until else 2**62

    def day_of(step: Step) -> date | None:
        return _day(step.ts) if start <= step.ts <= end else None

    for exchange in session.last_exchanges():
        if exchange.steps[-1].ts < start:
            break
        for day, grouped in groupby(exchange.steps, day_of):
            steps = list(grouped)
            if day and any(step.role != "system" for step in steps):
                found[day].insert(0, outline.worked(survey, session, Exchange(exchange.request, steps), _LENGTH))
    return found


def _talks(survey: Survey, tally: chats.Tally) -> list[Talk]:
    view, found = survey.view, []
    query = (
        f"SELECT id, ts FROM items i WHERE chat = ? AND {IS_SPOKEN} AND {survey.selection.condition} ORDER BY ts, seq"
    )
    title = chats.title(view, tally.ref)
    for day, rows in groupby(list(sql.rows(view.db, query, tally.id)), lambda row: _day(row[1])):
        ids = [item for item, _ in rows]
        last = view.by_id(ids[-1:])[ids[-1]]
        found.append(Talk(day, tally.ref, tally.source, title, len(ids), last.author, quote(last, _LENGTH)))
    return found


def of(survey: Survey, *, all_sources: bool) -> Digest:
    """The latest project first, and its days in order."""
    view, selection = survey.view, survey.selection
    tallies = [tally for tally in selection.tallies() if chats.is_chat(tally.source)]
    by_project: dict[str | None, dict[date, Day]] = defaultdict(dict)
    for tally in chats.sessions(survey.family, (one for one in tallies if view.catalog.is_agent(one.source))):
        title = chats.title(view, tally.ref)
        for day, rounds in _rounds(survey, survey.session(tally.ref)).items():
            told = by_project[survey.projects.of(tally.ref)].setdefault(day, Day(day))
            told.sessions.insert(0, Worked(tally.ref, tally.source, title, rounds))
            told.commits[:0] = [commit for one in rounds for commit in one.commits]
            told.decisions[:0] = [decision for one in rounds for decision in one.decisions]
    projects = [Project(name, [days[day] for day in sorted(days)]) for name, days in by_project.items()]
    talks: list[Talk] = []
    if all_sources or (selection.source and not view.catalog.is_agent(selection.source)):
        talks = _other_talks(survey, {day for days in by_project.values() for day in days})
    digest = Digest(selection.since, selection.until, projects, talks)
    if not projects and not talks:
        digest.notice = f"No work is recorded. Looked at: {selection.described()}."
    return digest


def _other_talks(survey: Survey, working_days: set[date]) -> list[Talk]:
    """Mail and chats have no project. With one, they are those of the days on which it was worked on."""
    filters = survey.selection.filters
    wider = Survey(Selection(survey.view, filters | {"project": None}))
    tallies = (one for one in wider.selection.tallies() if chats.is_chat(one.source))
    talks = [talk for one in tallies if not survey.view.catalog.is_agent(one.source) for talk in _talks(wider, one)]
    wanted = (talk for talk in talks if talk.day in working_days or not filters.get("project"))
    return sorted(wanted, key=lambda talk: talk.last.ts)
