"""What stands beside a session that is being read: its requests, files, commits and subagents."""

from bisect import bisect_right
from datetime import datetime

import msgspec

from lorelog.projections import sql
from lorelog.projections.queries import pages
from lorelog.projections.queries.chats import Chat
from lorelog.projections.queries.paging import Part, part_of
from lorelog.projections.text.effects import CHANGES, Action
from lorelog.projections.work import outline
from lorelog.projections.work.commits import Commit
from lorelog.projections.work.outline import Changed, Round
from lorelog.projections.work.session import Exchange
from lorelog.projections.work.survey import Survey

_ROUNDS, _BEFORE, _LENGTH = 60, 20, 120
# Each change and commit must be parsed. More than these would hold up every page of the session.
_MOST_UNASKED = 250


class Summary(msgspec.Struct):
    """`rounds` lack the work in them. Of a long session, they are those near the place that is read."""

    project: str | None
    branch: str | None
    rounds: Part[Round]
    files: list[Changed]
    commits: list[Commit]
    subagents: list[Chat]
    # False if `files` and `commits` were left out.
    is_whole: bool


def of(survey: Survey, name: str, near: datetime | None, *, whole: bool) -> Summary:
    ref = outline.session_named(survey, name).ref
    session = survey.session(ref)
    exchanges = [exchange for exchange in session.exchanges if exchange.request]
    here = bisect_right(exchanges, sql.milliseconds(near), key=lambda one: one.steps[0].ts) if near else 0
    first = max(min(here - _BEFORE, len(exchanges) - _ROUNDS), 0)

    def ended(exchange: Exchange) -> Round:
        return outline.ended(session, exchange, _LENGTH)

    members = [(one, one.steps) for one in map(survey.session, survey.family.with_subagents([ref]))]
    acts = int(CHANGES | Action.commit)
    work = sum(step.does(acts) for _, steps in members for step in steps)
    members = members if whole or work <= _MOST_UNASKED else []
    commits = outline.committed(survey, members)
    return Summary(
        survey.projects.of(ref),
        outline.branch_of(session, commits),
        part_of(exchanges, first, _ROUNDS, ended),
        outline.changed(survey, members),
        commits,
        pages.subagents(survey.view, ref),
        bool(members),
    )
