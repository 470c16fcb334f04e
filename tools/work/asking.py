"""`Archive.work`: files, commits, commands and decisions, and how to carry on."""

import os
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar, Unpack

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.queries.family import is_visible
from lorelog.projections.queries.filters import Filters
from lorelog.projections.queries.projects import as_typed
from lorelog.projections.queries.selection import Selection, checked
from lorelog.projections.work import blame, brief, commands, decisions, digest, outline, summary
from lorelog.projections.work.blame import Blame
from lorelog.projections.work.survey import Survey
from lorelog.tools.home.store import AsOf, Store
from lorelog.tools.work import briefing, git, reopening

T = TypeVar("T")
Noticed = TypeVar("Noticed", Blame, commands.Commands, decisions.Decisions, digest.Digest)
_LONGEST_QUERY = 10_000


def _within_limit(query: str) -> str:
    if len(query) > _LONGEST_QUERY:
        raise BadRequest(f"The query is longer than {_LONGEST_QUERY:,} characters. Give only the line that matters.")
    return query.replace("\0", " ").strip()


class Work:
    def __init__(self, store: Store) -> None:
        self._store = store

    def _read(self, question: Callable[[Survey], T], as_of: AsOf, where: Filters) -> T:
        return self._store.read(lambda view: question(Survey(Selection(view, where))), as_of)

    def _ask(self, question: Callable[[Survey], Noticed], as_of: AsOf, where: Filters) -> Noticed:
        """A project in which no session was started is known by the sessions that changed its files."""

        def answer(survey: Survey) -> Noticed:
            view, project = survey.view, where.get("project")
            if not project or any(is_visible(view, chat) for chat in survey.projects.chats_in(project)):
                return question(survey)
            visitors = blame.visitors(Survey(Selection(view, {})), project)
            if not visitors:
                return question(survey)
            view.remarks.clear()
            found = question(Survey(Selection(view, where, visitors)))
            instead = f"This is from those that changed its files. {found.notice or ''}".strip()
            found.notice = f"No session here was started in a project {as_typed(project)!r}. {instead}"
            return found

        return self._read(answer, as_of, where)

    def blame(
        self, name: str, *, limit: int = 20, offset: int = 0, as_of: AsOf = None, **where: Unpack[Filters]
    ) -> Blame:
        """The sessions behind a file, a folder or a commit: its hash, or `HEAD~2`. The latest first."""
        if not (name := _within_limit(name)):
            raise BadRequest("Name a file or a commit.")
        page = checked(limit, offset), offset

        name = git.hash_of(name) or name

        def behind(survey: Survey) -> Blame:
            if not blame.HASH.fullmatch(name):
                return blame.of_file(survey, name, os.getcwd(), *page)
            found = blame.of_commit(survey, name, lambda wanted: git.commit(wanted, survey), *page)
            as_file = found if found.sessions else blame.of_file(survey, name, os.getcwd(), *page)
            return as_file if as_file.sessions else found

        return self._ask(behind, as_of, where)

    def changes(self, *, limit: int = 20, offset: int = 0, as_of: AsOf = None, **where: Unpack[Filters]) -> Blame:
        """The sessions that changed any file. The latest first."""
        return self._ask(lambda survey: blame.of_any_file(survey, checked(limit, offset), offset), as_of, where)

    def commits(
        self, query: str = "", *, limit: int = 20, offset: int = 0, as_of: AsOf = None, **where: Unpack[Filters]
    ) -> Blame:
        """The sessions that made the commit with this hash, or those with these words in their messages."""
        query = _within_limit(query)
        if (blame.HASH.fullmatch(query) and not query.isalpha()) or git.HEAD.fullmatch(query):
            return self.blame(query, limit=limit, offset=offset, as_of=as_of, **where)
        return self._ask(lambda survey: blame.of_subject(survey, query, checked(limit, offset), offset), as_of, where)

    def commands(
        self,
        query: str = "",
        *,
        failed: bool = False,
        limit: int = 20,
        offset: int = 0,
        as_of: AsOf = None,
        **where: Unpack[Filters],
    ) -> commands.Commands:
        """The runs of a command, or those that printed an error, with what was done next. The latest first."""
        asked = _within_limit(query), checked(limit, offset), offset
        return self._ask(lambda survey: commands.find(survey, *asked, failed=failed), as_of, where)

    def decisions(
        self, query: str = "", *, limit: int = 20, offset: int = 0, as_of: AsOf = None, **where: Unpack[Filters]
    ) -> decisions.Decisions:
        asked = _within_limit(query), checked(limit, offset), offset
        return self._ask(lambda survey: decisions.find(survey, *asked), as_of, where)

    def outline(self, ref: str, *, as_of: AsOf = None) -> outline.Outline:
        return self._read(lambda survey: outline.of_chat(survey, ref), as_of, {})

    def summary(
        self, ref: str, *, near: datetime | None = None, whole: bool = True, as_of: AsOf = None
    ) -> summary.Summary:
        """Without `whole`, the files and commits of a very long session are left out."""
        return self._read(lambda survey: summary.of(survey, ref, near, whole=whole), as_of, {})

    def standing(self, project: str, *, as_of: AsOf = None) -> brief.Brief:
        """The brief for the user's own eyes: whole, and without its `text`."""
        return self._read(lambda survey: brief.of(survey, all_sources=True), as_of, {"project": project})

    def digest(self, *, all_sources: bool = False, as_of: AsOf = None, **where: Unpack[Filters]) -> digest.Digest:
        """Without `since` or `until`, of the last seven days."""
        if not (where.get("since") or where.get("until") or where.get("chat")):
            where["since"] = "7d"
        return self._ask(lambda survey: digest.of(survey, all_sources=all_sources), as_of, where)

    def brief(
        self,
        project: str | None = None,
        *,
        client: str | None = None,
        source: str | None = None,
        all_sources: bool = False,
    ) -> brief.Brief:
        return briefing.brief_for(self._store, client, {"project": project, "source": source}, all_sources=all_sources)

    def resume(self, ref: str) -> reopening.Resume:
        return reopening.command(*self._read(lambda survey: reopening.session(survey, ref), None, {}))

    def hand_off(self, ref: str, to: str) -> str:
        """A first prompt for another tool. It is made from the archive alone, as that tool may see it."""
        client = reopening.tool_named(to)

        def gathered(survey: Survey) -> tuple[outline.Outline, brief.Stop | None]:
            chat, _ = reopening.session(survey, ref)
            return outline.of_chat(survey, chat.ref, 2000), brief.stop_of(survey, chat.ref, 2000)

        return briefing.hand_off(*briefing.as_seen_by(self._store, client, gathered, {}))
