"""Answers about work as lines of text, for the terminal and for agents."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import groupby

from lorelog.eventlog.refs import cited
from lorelog.projections.text import paths
from lorelog.projections.work.blame import Blame, Blamed, Deed
from lorelog.projections.work.commands import Commands, Run
from lorelog.projections.work.decisions import Decision, Decisions
from lorelog.projections.work.digest import Digest
from lorelog.projections.work.outline import Outline, Round
from lorelog.tools.wording import plural
from lorelog.tools.work import phrases
from lorelog.tools.work.phrases import short

Lines = Iterator[str]
_DETAILED_EDITS = 12
_PLAN_LINES = 12
_ENDED = {True: "failed", False: "ok", None: ""}


def _fields(*values: object) -> str:
    return " | ".join(short(str(value), 300) for value in values if value)


def _difference(deed: Deed) -> Lines:
    for sign, lines in (("-", deed.removed), ("+", deed.added)):
        yield from (f"    > {sign} {short(line, 140)}" for line in lines)


class Teller:
    def __init__(self, when: Callable[[datetime | None], str], strong: Callable[[str], str] = str) -> None:
        self._when, self._strong = when, strong

    def _deeds(self, session: Blamed, deeds: Sequence[Deed], detailed: Sequence[Deed]) -> Lines:
        reads = [deed for deed in deeds if deed.action == "read"]
        if reads:
            read = list(dict.fromkeys(paths.relative(str(deed.path), session.project) for deed in reads))
            times = len(reads) > 1 and f"{len(reads)} times"
            yield "  " + _fields(f"read {phrases.some(read, 4)}", times, cited(reads[-1].ref))
        for deed in deeds:
            if deed.action == "commit":
                facts = deed.branch, self._when(deed.ts), deed.subagent and "by a subagent", cited(deed.ref)
                yield "  " + _fields(f"commit {deed.hash or '(its hash was not printed)'}", *facts)
                yield f"    > {short(deed.message, 400)}"
            elif deed.action != "read":
                how = deed.subagent and "by a subagent", deed.failed and "in a command that failed"
                path = paths.relative(str(deed.path), session.project)
                yield "  " + _fields(f"{deed.action} {path}", self._when(deed.ts), *how, cited(deed.ref))
                if any(deed is one for one in detailed):
                    yield from [f"    > $ {short(deed.command, 160)}"] if deed.command else _difference(deed)

    def _by_request(self, session: Blamed, actions: Sequence[Deed], detailed: Sequence[Deed]) -> Lines:
        for asked, deeds in groupby(actions, lambda deed: deed.asked):
            if asked:
                yield f"Asked ({cited(asked.ref)}) > {short(asked.text, 300)}"
            yield from self._deeds(session, list(deeds), detailed)

    def blame(self, found: Blame) -> Lines:
        for session in found.sessions:
            about = session.title, self._when(session.ts), session.project, cited(session.ref)
            yield "\n" + self._strong(_fields(*about))
            detailed = [deed for deed in session.actions if deed.action != "read"][-_DETAILED_EDITS:]
            commits = [deed for deed in session.actions if deed.action == "commit"]
            others = [deed for deed in session.actions if deed.action != "commit"]
            yield from self._by_request(session, commits, detailed)
            if commits and others:
                yield "Before it, and since its previous commit, the session changed:"
            yield from self._by_request(session, others, detailed)

    def _run(self, run: Run, times: int) -> Lines:
        by = run.by == "user" and "run by the user"
        about = _ENDED[run.failed], times > 1 and f"{times} times, last", self._when(run.ts), by, run.project
        yield "\n" + self._strong(f"> $ {short(run.command, 400)}")
        yield "  " + _fields(*about, cited(run.ref))
        if run.output:
            yield f"  printed > {short(run.output, 300)}"
        for step in run.next:
            text = paths.relative(step.text, run.project) if step.action in ("edit", "write", "delete") else step.text
            what = {"command": "ran", "asked": "the user said"}.get(step.action, step.action)
            ending = f", {_ENDED[step.failed]}" if step.failed is not None else ""
            yield f"  then {what}{ending} ({cited(step.ref)}) > {short(text, 200)}"

    def commands(self, found: Commands) -> Lines:
        """Runs that are alike are told once."""
        alike: dict[object, list[Run]] = {}
        for run in found.commands:
            alike.setdefault((run.command, run.project, run.failed, run.output), []).append(run)
        for runs in alike.values():
            yield from self._run(runs[0], len(runs))

    def _decision(self, made: Decision) -> Lines:
        yield "\n" + self._strong(_fields(phrases.decision(made), self._when(made.ts), made.project, cited(made.ref)))
        if made.about:
            yield f"  {'to' if made.kind == 'answer' else 'of'} > {short(made.about, 300)}"
        lines = [line for line in made.text.splitlines() if line.strip()]
        yield from (f"  > {short(line, 300)}" for line in lines[:_PLAN_LINES])
        if len(lines) > _PLAN_LINES:
            yield f"  and {plural(len(lines) - _PLAN_LINES, 'more line')}"
        if made.next:
            yield f"  then the user said ({cited(made.next.ref)}) > {short(made.next.text, 300)}"

    def decisions(self, found: Decisions) -> Lines:
        return (line for made in found.decisions for line in self._decision(made))

    def _round(self, told: Round, length: int) -> Lines:
        if told.request:
            asked = f"Asked {self._when(told.ts)} ({cited(told.request.ref)})"
            yield self._strong(f"{asked} > {short(told.request.text, length)}")
        ending = phrases.ending(told)
        if told.outcome:
            yield f"  {ending} ({cited(told.outcome.ref)}) > {short(told.outcome.text, length)}"
        else:
            yield f"  {ending}"
        ran = told.commands and plural(told.commands, "command") + (f", {told.failed} failed" if told.failed else "")
        if work := _fields(told.files and f"changed {phrases.files(told.files, 6)}", ran):
            yield f"  {work}"
        yield from (f"  {phrases.commit(one)} ({cited(one.ref)}) > {short(one.subject, 120)}" for one in told.commits)
        for made in {(one.kind, phrases.decided(one)): one for one in told.decisions}.values():
            yield f"  {phrases.decision(made)} ({cited(made.ref)}) > {short(phrases.decided(made), 160)}"

    def outline(self, found: Outline) -> Lines:
        branch, parent = found.branch and f"branch {found.branch}", found.parent and f"parent {cited(found.parent)}"
        yield self._strong(_fields(found.title, found.project, branch, cited(found.ref), parent))
        for told in found.outline:
            yield ""
            yield from self._round(told, 240)
        if not found.outline:
            yield "Nothing was asked in it."
        for chat in found.subagents:
            yield f"subagent: {_fields(chat.title, plural(chat.messages, 'message'), cited(chat.ref))}"

    def digest(self, found: Digest) -> Lines:
        for project in found.projects:
            for day in project.days:
                counts = (len(day.sessions), "session"), (len(day.commits), "commit"), (len(day.decisions), "decision")
                done = ", ".join(plural(*count) for count in counts if count[0])
                yield "\n" + self._strong(f"# {_fields(project.project or 'No project', day.day, done)}")
                for session in day.sessions:
                    yield f"## {_fields(session.title, cited(session.ref))}"
                    yield from (line for told in session.outline for line in self._round(told, 160))
        for date, talks in groupby(found.chats, lambda talk: talk.day):
            yield "\n" + self._strong(f"# Mail and chats | {date}")
            for talk in talks:
                yield _fields(talk.title, plural(talk.messages, "message"), cited(talk.ref))
                yield f"  last, {short(talk.author, 60)} ({cited(talk.last.ref)}) > {short(talk.last.text, 160)}"
