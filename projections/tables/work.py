"""Work: which items of AI sessions touch a file, run a command, commit, plan or are rejected.

It only points at items, and has names as hashes. What an answer quotes is read again through a view.
"""

from collections.abc import Iterator, Sequence

from lorelog.eventlog import dialogue, refs
from lorelog.projections import sql
from lorelog.projections.tables import Projection, Version
from lorelog.projections.text import calls, outputs, paths, shell, words
from lorelog.projections.text.content import Kind
from lorelog.projections.text.effects import ON_FILES, Action

_TABLES = """
CREATE TABLE work(item INT, action INT, name INT, PRIMARY KEY(item, action, name)) WITHOUT ROWID;
CREATE INDEX work_by_action ON work(action, name);
"""
PLAN_TAG = "<proposed_plan>"
_WITHOUT_CALLS = ("aider",)
# Claude Code opens a new session with these words, when the user accepts a plan and clears the context.
_PLAN_OPENING, _PLAN_CLOSING = "Implement the following plan:\n", "\nIf you need specific details from before exiting"
# A row's action, and the key of its file's name, its commit's or plan's first line, its job or the call it replies to.
_Row = tuple[Action, int]


def file_key(path: str) -> int:
    return refs.key(words.fold(paths.name(path)))


def subject_key(message: str) -> int:
    return refs.key(message.strip().partition("\n")[0].strip())


def plan_handed_over(prompt: str) -> str:
    is_one = prompt.startswith(_PLAN_OPENING)
    return prompt.removeprefix(_PLAN_OPENING).partition(_PLAN_CLOSING)[0].strip() if is_one else ""


def call_in(source: str, kind: Kind, text: str) -> calls.Call | None:
    if kind == Kind.tool_call:
        return calls.parse(text)
    if kind == Kind.context and source in _WITHOUT_CALLS:
        return calls.reported(text)
    return calls.typed(text) if kind == Kind.text else None


def _of_call(call: calls.Call) -> Iterator[_Row]:
    if call.action and not call.action & ON_FILES:
        yield call.action, refs.key(call.job) if call.job else 0
    yield from ((touch.action, file_key(touch.path)) for touch in call.touches)
    yield from ((Action.commit, subject_key(message)) for message in call.commit_messages)
    if any(map(shell.shows_history, call.steps)):
        yield Action.history, 0


def _found(one: Version) -> Iterator[_Row]:
    if one.details.reply_to:
        yield Action.reply, refs.key(one.details.reply_to)
    if one.kind == Kind.tool_result:
        if dialogue.is_rejection(one.text):
            yield Action.rejection, 0
        if job := outputs.job_in(one.text):
            yield Action.job, refs.key(job)
        made = outputs.commits_made(outputs.read(one.text).text)
        yield from ((Action.commit, subject_key(commit.subject)) for commit in made)
    elif call := call_in(one.source, one.kind, one.text):
        yield from _of_call(call)
    elif PLAN_TAG in one.text and one.kind != Kind.reasoning:
        yield Action.plan, 0
    elif one.kind == Kind.text and (plan := plan_handed_over(one.text)):
        yield Action.plan, subject_key(plan)


def _add(db: sql.Database, versions: Sequence[Version]) -> None:
    # What a contact said is no part of an AI session.
    of_sessions = (one for one in versions if not one.speaker and one.kind.is_message)
    rows = [(one.id, int(action), name) for one in of_sessions for action, name in _found(one)]
    db.executemany("INSERT OR IGNORE INTO work VALUES (?,?,?)", rows)


def _forget(db: sql.Database, versions: Sequence[Version]) -> None:
    db.execute("DELETE FROM work WHERE item IN carray(?)", (sql.each(version.id for version in versions),))


_CONTENTS = {"work": "SELECT key, since, action, name FROM work LEFT JOIN items i ON i.id = work.item"}
PROJECTION = Projection(tables=_TABLES, contents=_CONTENTS, version="2", add=_add, forget=_forget)
