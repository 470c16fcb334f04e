"""What a short ref, or the start of an id, stands for."""

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries.family import is_visible
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.view import IN_CHAT, View
from lorelog.projections.tables import items
from lorelog.projections.text.content import IS_WRITTEN, Kind
from lorelog.projections.text.near import is_start


def short(view: View, name: str) -> list[str]:
    """The messages or chats that `refs.short` gave this name. Its kind may be left out."""
    kind, _, code = name.rpartition(":")
    if kind not in ("", "msg", "chat") or (keys := refs.keys_of_short(code)) is None:
        return []
    messages = view.items("i.key BETWEEN ? AND ?", *keys) if kind != "chat" else []
    chats = sql.column(view.db, "SELECT ref FROM chats WHERE key BETWEEN ? AND ?", *keys) if kind != "msg" else []
    return [*(item.ref for item in messages if item.is_message), *(ref for ref in chats if is_visible(view, ref))]


def _messages(view: View, name: str) -> list[str]:
    chat, start = refs.chat_of(name), name.rpartition("/")[2]
    chats = [chat] if is_visible(view, chat) else []
    if not chats and is_start(chat.rpartition("/")[2]):
        chats = sql.column(view.db, "SELECT ref FROM chats WHERE substr(ref, 1, length(?1)) = ?1 ORDER BY ref", chat)
    whole = [item.ref for one in chats if (item := view.item(refs.message_prefix(one) + start))]
    if whole or not is_start(start):
        return whole
    query = f"""
        SELECT i.ref_end FROM items i
        WHERE {IN_CHAT} AND substr(i.ref_end, 1, ?) = ? AND {view.visible} ORDER BY i.ref_end"""
    found = ((one, own) for one in chats for own in sql.column(view.db, query, one, len(start), start))
    return [items.ref_of(Kind.text, one, own) for one, own in found]


def _written(view: View, kind: str, start: str) -> list[str]:
    query = f"""
        SELECT i.ref_end FROM chats c CROSS JOIN items i ON i.chat = c.id
        WHERE c.source IN (?, ?) AND ({IS_WRITTEN} OR c.ref = ?) AND instr(i.ref_end, ?) AND {view.visible}
        ORDER BY 1"""
    given = refs.DOCUMENT_SOURCE, refs.ENTRY_SOURCE, items.ENTRIES, f"{kind}:{start}"
    return [ref for ref in sql.column(view.db, query, *given) if kind in ("", refs.kind(ref))]


def starting(view: View, name: str) -> list[str]:
    """The messages, documents, entries and people whose refs or ids start so. For chats, see `chats.named`."""
    kind, _, start = name.partition(":") if ":" in name else ("", "", name)
    if kind == "msg":
        return _messages(view, name) if name.count("/") == 3 else []
    if not is_start(start) or not start.isalnum():
        return []
    people = Identities(view).starting(f"person:{start}") if kind in ("", "person") else []
    return [*_written(view, kind, start), *(refs.person_of(group[0]) for group in people)]
