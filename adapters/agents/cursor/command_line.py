"""The sessions of Cursor's command line: a `store.db` each, whose JSON blobs are the turns in their order."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import apsw

from lorelog.adapters.agents.cursor import markup
from lorelog.adapters.agents.session import Session, attachment, plain
from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, json_stream
from lorelog.adapters.reading.enclosed import with_base64
from lorelog.adapters.reading.records import Fields, at, listed, loosely
from lorelog.eventlog.events import Event

_WORKSPACE = re.compile(r"(?m)^Workspace Path: (.+)$")


def _about(original: Original, db: apsw.Connection) -> object:
    """The agent's record, which most versions write in hexadecimal."""
    for row in database.rows(original, db, Fields, "SELECT CAST(value AS TEXT) AS value FROM meta WHERE key = '0'"):
        written = str(row["value"])
        with suppress(ValueError):
            written = bytes.fromhex(written).decode()
        return loosely(written)
    return None


def _turns(db: apsw.Connection) -> Iterator[Fields]:
    """The other blobs are the agent's state as protocol buffers, and the files that it read."""
    query = "SELECT rowid FROM blobs WHERE substr(CAST(data AS BLOB), 1, 1) = x'7b' ORDER BY rowid"
    for (number,) in database.fetch(db, query):
        for (data,) in database.fetch(db, "SELECT CAST(data AS BLOB) FROM blobs WHERE rowid = ?", number):
            if isinstance(turn := loosely(data.decode("utf-8", "surrogateescape")), dict) and "role" in turn:
                yield turn


def _block(session: Session, role: object, block: object) -> Iterator[Event]:
    match block:
        case str(said) | {"type": "text", "text": str(said)}:
            yield from session.say(role, said)
        case {"type": "reasoning" | "thinking"}:
            yield from session.think(at(block, "text") or at(block, "thinking"))
        case {"type": "tool-call"}:
            yield from session.call(
                at(block, "toolName"), at(block, "args") or at(block, "input"), at(block, "toolCallId")
            )
        case {"type": "tool-result"}:
            result = at(block, "result") or at(block, "output")
            yield from session.result(result, at(block, "toolCallId"), failed=at(block, "isError"))
        case {"type": "image"}:
            file = attachment("image", at(block, "mimeType") or at(block, "mediaType") or "image")
            yield from session.say(role, "", [with_base64(file, at(block, "image") or at(block, "data"))])
        case {"type": "redacted-reasoning"}:
            pass
        case _:
            yield from session.unknown(f"block {at(block, 'type')}", block)


def read(original: Original) -> Iterator[Event]:
    beside = json_stream.read_beside(original.path.with_name("meta.json"))
    with database.open_database(original.path) as db:
        about, turns = _about(original, db), _turns(db)
        opening = list(islice(turns, 3))
        named = _WORKSPACE.search(plain([turn.get("content") for turn in opening if turn["role"] == "user"]))
        project = at(about, "workspacePath") or at(beside, "cwd") or (named and named[1].strip())
        chat_id = at(about, "agentId") or original.path.parent.name
        session = markup.session(original, chat_id, at(beside, "createdAtMs"), at(about, "createdAt"))
        title = at(beside, "title") or at(about, "name")
        yield session.seen(None if title == "New Agent" else title, project)
        for turn in chain(opening, turns):
            if turn["role"] == "system":
                continue  # Cursor's instructions to the model, the same in every session
            stated = markup.stated_time(turn.get("content")) if turn["role"] == "user" else None
            session.turn(None, turn.get("createdAt") or stated)
            if "content" not in turn:
                yield from session.unknown(turn["role"], turn)
            for block in listed(turn.get("content")):
                yield from _block(session, turn["role"], block)
