"""What `show` gives for each kind of ref."""

from datetime import datetime
from functools import partial

import msgspec

from lorelog.eventlog import refs
from lorelog.eventlog.errors import LorelogError, NotFound
from lorelog.projections import sql
from lorelog.projections.queries import abbreviations, chats, history, people, remarks, results
from lorelog.projections.queries.entries import Entries, Entry
from lorelog.projections.queries.family import Family
from lorelog.projections.queries.identities import Identities
from lorelog.projections.queries.links import Graph, Links
from lorelog.projections.queries.projects import Projects
from lorelog.projections.queries.stretches import Stretch, Thread
from lorelog.projections.queries.view import Item, View
from lorelog.projections.text import near
from lorelog.projections.text.content import Kind

# A clipped page has at most so many of the links that lead out.
MOST_LINKS = 100


class Message(msgspec.Struct, kw_only=True):
    ref: str
    author: str
    role: str
    kind: str
    ts: datetime
    text: str
    attachments: list[results.File]
    contact: str | None
    subject: str | None
    recipients: list[str]
    reply_to: str | None
    forwarded_from: str | None
    urls: list[str]
    edited: datetime | None
    # Of a long text: into how many pieces it is cut. On a clipped page, `text` is the first.
    pieces: int = 0


class ItemPage(Message, kw_only=True):
    source: str
    conversation_id: str
    title: str
    project: str | None
    path: str | None
    version: int
    versions: int
    tags: list[str]
    links: Links
    before: list[Message]
    after: list[Message]
    entry: Entry | None
    status: str | None
    parent: str | None = None


class ChatPage(msgspec.Struct, kw_only=True):
    ref: str
    source: str
    title: str
    project: str | None
    parent: str | None
    archived: bool
    total: int
    offset: int
    tags: list[str]
    links: Links
    messages: list[Message]
    subagents: list[chats.Chat] = []


Page = ItemPage | ChatPage | people.Profile


def message(item: Item, *, clip: bool = False) -> Message:
    details = item.details
    return Message(
        ref=item.ref,
        author=item.author or item.role,
        role=item.role,
        kind=item.kind.name,
        ts=sql.moment(item.ts),
        text=item.opening if clip else item.text,
        pieces=item.long.count if item.long else 0,
        attachments=results.files(item),
        contact=item.contact or None,
        subject=details.subject or None,
        recipients=list(details.recipients),
        reply_to=details.reply_to or None,
        forwarded_from=details.forwarded_from or None,
        urls=list(details.urls),
        edited=sql.moment(item.edited) if item.edited > 0 else None,
    )


def origins(shown: Message) -> list[str]:
    said = ("forwarded from", shown.forwarded_from), ("reply to", shown.reply_to)
    return [f"{relation} {other}" for relation, other in said if other]


def _label(view: View, ref: str) -> str:
    return remarks.chat_label(view, ref) if refs.kind(ref) == "chat" else ref


def resolve(view: View, name: str) -> str:
    """The ref of the one thing that a ref, the start of one, or a chat's name stands for."""
    if found := Graph(view).canonical(name):
        return found
    if not view.scope.is_limited and view.unlimited().mark("trash", name):
        raise NotFound(f"{name} is in the trash. `lorelog trash restore {name}` brings it back.")
    may_be_chat = refs.kind(name) not in refs.KINDS or refs.kind(name) in ("chat", "meeting")
    named = abbreviations.short(view, name) or (chats.named(view, name) if may_be_chat else [])
    named = named or abbreviations.starting(view, name)
    if len(named) == 1:
        return named[0]
    if named:
        choices = near.listing(named, partial(_label, view))
        raise LorelogError(f"{name!r} could be any of {len(named)}. Name one by ref: {choices}.")
    if may_be_chat:
        raise NotFound(f"No chat is named {name[: near.LONGEST_NAME]!r}. {remarks.nearest_chats(view, name)}")
    raise NotFound.of(name)


def item(view: View, name: str) -> Item:
    ref = resolve(view, name)
    if (found := view.item(ref)) is None:
        raise LorelogError(f"{ref} has no versions of its own. Name a message, a document or an entry.")
    return found


def item_page(
    view: View, current: Item, context: int, version: int | None, *, tools: bool, clip: bool = False
) -> ItemPage:
    shown = current if version is None else history.version(view, current, version)
    count = len(history.versions(view, current))
    before, after = chats.around(view, current, context, context, tools=tools)
    entries = Entries(view)
    entry = entries.describe(shown) if current.kind in (Kind.entry, Kind.proposal) else None
    return ItemPage(
        **msgspec.structs.asdict(message(shown, clip=clip)),
        source=current.source,
        conversation_id=current.conversation,
        title=chats.title_of(view, shown),
        project=view.mark("project", current.chat),
        path=shown.details.path or None,
        version=version or count,
        versions=count,
        tags=entries.graph.tags(current.ref),
        links=entries.graph.links(current.ref, MOST_LINKS if clip else -1),
        before=[message(found, clip=clip) for found in before],
        after=[message(found, clip=clip) for found in after],
        entry=entry,
        status=entry.status if entry else None,
        parent=Family(view).above(current.chat),
    )


def subagents(view: View, ref: str) -> list[chats.Chat]:
    found = (chats.get(view, one) for one in Family(view).subagents(ref))
    return sorted((chat for chat in found if chat and chat.last_ts), key=lambda chat: str(chat.last_ts))


def chat_page(view: View, ref: str, stretch: Stretch, *, clip: bool = False) -> ChatPage:
    chat, graph = chats.get(view, ref), Graph(view)
    if chat is None:
        raise NotFound(f"{ref} is not a chat. `lorelog chats` lists them.")
    thread, offset = Thread(view, ref, stretch), stretch.offset
    total = thread.total if stretch.tools or stretch.subagents or stretch.since or stretch.until else chat.messages
    return ChatPage(
        ref=ref,
        source=chat.source,
        title=chat.title,
        project=chat.project,
        parent=chat.parent,
        archived=chat.archived,
        total=total,
        offset=offset if offset >= 0 else max(total + offset, 0),
        tags=graph.tags(ref),
        links=graph.links(ref),
        messages=[message(found, clip=clip) for found in thread.read()[0]] if stretch.limit != 0 else [],
        subagents=subagents(view, ref),
    )


def show(view: View, name: str, context: int, version: int | None, stretch: Stretch, *, clip: bool = False) -> Page:
    ref = resolve(view, name)
    if refs.kind(ref) in ("person", "contact"):
        return msgspec.structs.replace(people.profile(view, Identities(view).contacts_of(ref)), ref=ref)
    if found := view.item(ref):
        return item_page(view, found, context, version, tools=stretch.tools, clip=clip)
    if refs.kind(ref) == "project":
        raise LorelogError(f"{ref} is the project {Projects(view).name_of(ref)!r}. It has no entry yet, only a brief.")
    return chat_page(view, ref, stretch, clip=clip)


def piece(view: View, name: str, number: int, version: int | None) -> str:
    """Of a long text, from 1. A short text is its own only piece."""
    shown = item(view, name) if version is None else history.version(view, item(view, name), version)
    count = shown.long.count if shown.long else 0
    if not 1 <= number <= max(count, 1):
        raise NotFound(f"{shown.ref} has no piece {number}. Its pieces run from 1 to {max(count, 1)}.")
    return shown.long.piece(number - 1).text if shown.long and count else shown.text
