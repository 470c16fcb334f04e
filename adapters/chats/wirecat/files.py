"""Attachments, with the text that the tools have read in them or heard. It comes later than the message."""

from collections.abc import Iterator
from functools import partial

import apsw
import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import database, records
from lorelog.eventlog.events import Attachment

KEY = ("pk", "id")
NATIVE = ("native_id", "external_id")
_OWNER = ("message_pk", "message_id", "attachable_id")


def _is_of(db: apsw.Connection, kind: str) -> str:
    return f"coalesce({database.pick(db, 'attachments', 'attachable_type', None)}, 'message') LIKE '{kind}'"


def _transcripts(db: apsw.Connection) -> str | None:
    """They name their message as its messenger does, since one can be heard before it is stored."""
    table = next(iter({"transcripts", "message_transcripts"} & database.tables(db)), None)
    if table is None:
        return None
    own, message = partial(database.pick, db, table), partial(database.pick, db, "messages")
    return f"""
        SELECT {message(*KEY)} AS message, {own("text")} AS text, {own("updated_at", "heard_at", None)} AS written
        FROM {table} JOIN messages ON {message("chat_pk", "chat_id")} = {own("chat_pk", "chat_id")}
        AND {message(*NATIVE)} = {own("message_native_id", "message_external_id")}"""


def _attachments(db: apsw.Connection, owner: str) -> str | None:
    if "attachments" not in (tables := database.tables(db)):
        return None
    column = partial(database.pick, db, "attachments")
    kind, text, written, joined = f"nullif({column('kind', None)}, '')", column("text", None), "NULL", ""
    if "attachment_texts" in tables:
        apart = partial(database.pick, db, "attachment_texts")
        text, written = apart("text"), apart("written_at", None)
        joined = f"LEFT JOIN attachment_texts ON {apart('attachment_pk', 'attachment_id')} = {column(*KEY)}"
    return f"""
        SELECT {column(*_OWNER)} AS message, coalesce(nullif({column("name", None)}, ''), {kind}, 'file') AS name,
            coalesce(nullif({column("mime", None)}, ''), {kind}, '') AS type, {column("local_path", None)} AS path,
            coalesce({text}, '') AS text, attachments.rowid AS place,
            max(coalesce({written}, {column("extracted_at", None)}, 0), coalesce({column("updated_at", None)}, 0))
                AS written
        FROM attachments {joined} WHERE {_is_of(db, owner)}"""


def writings(db: apsw.Connection) -> str:
    """A query for the row of a `message`, and the time at which a text of its files was `written`."""
    queries = filter(None, (_transcripts(db), _attachments(db, "message"), "SELECT NULL AS message, 0 AS written"))
    return " UNION ALL ".join(f"SELECT message, written FROM ({query})" for query in queries)


def _rows(db: apsw.Connection, query: str | None, order: str, first: object, last: object) -> Iterator[records.Fields]:
    if query:
        yield from database.named(db, f"SELECT * FROM ({query}) WHERE message BETWEEN ? AND ? {order}", first, last)


def between(
    original: Original, db: apsw.Connection, first: object, last: object, owner: str = "message"
) -> dict[object, list[Attachment]]:
    """Those of the messages, or the mails, with these rows."""
    found: dict[object, list[Attachment]] = {}
    for row in _rows(db, _attachments(db, owner), "ORDER BY place", first, last):
        if file := records.decoded(original, row, Attachment):
            found.setdefault(row["message"], []).append(file)
    for row in _rows(db, _transcripts(db) if owner == "message" else None, "", first, last):
        if heard := records.decoded(original, row["text"] or "", str):
            files = found.setdefault(row["message"], [Attachment("voice", "voice")])
            at = next((at for at, one in enumerate(files) if one.type.startswith(("voice", "audio", "video"))), 0)
            text = heard if files[at].text in heard else f"{files[at].text}\n{heard}"
            files[at] = msgspec.structs.replace(files[at], text=text)
    return found
