"""Chats and documents as Markdown."""

import json
import re
from collections.abc import Iterable, Iterator

from lorelog.projections.queries.pages import ChatPage, ItemPage, Message, Page
from lorelog.projections.queries.sheets import Cut, ExportPage
from lorelog.tools.copies.containment import block, code, fence, fenced, inline


def front_matter(**fields: object) -> str:
    """JSON strings are valid YAML, so no value can become syntax."""

    def quoted(value: object) -> str:
        text = json.dumps(value, ensure_ascii=False)
        # To a reader that knows no front matter, it is Markdown.
        text = text.replace("<", "\\u003c").replace("![", "\\u0021[")
        return "".join(one if one.isprintable() or one > "\uffff" else f"\\u{ord(one):04x}" for one in text)

    return "---\n" + "".join(f"{name}: {quoted(value)}\n" for name, value in fields.items() if value) + "---\n"


def _blocks(blocks: Iterable[str]) -> str:
    return "".join(f"\n{one}\n" for one in blocks)


def _above(message: Message, anchors: bool) -> Iterator[str]:
    heading = f"## {inline(message.author)} · {message.ts:%Y-%m-%dT%H:%M:%SZ}"
    yield heading if message.kind == "text" else f"{heading} · {message.kind}"
    yield f"`{message.ref}`" + (f" ^{anchor(message.ref)}" if anchors else "")
    if message.subject:
        yield f"**{inline(message.subject)}**"
    if message.forwarded_from:
        yield f"*Forwarded from {inline(message.forwarded_from)}*"


def _below(message: Message) -> Iterator[str]:
    for file in message.attachments:
        yield f"Attachment: {inline(file.name)}" + (f" ({code(file.path)})" if file.path else "")


def _message(message: Message, anchors: bool = False) -> str:
    """A long text is always fenced, since a page of an export sees only one piece of it."""
    text = [(fenced if message.pieces else block)(message.text)] if message.text else []
    return _blocks([*_above(message, anchors), *text, *_below(message)])


def _piece(message: Message, cut: Cut) -> str:
    opening, closing = fence(cut.ticks)
    before = f"{_blocks(_above(message, False))}\n{opening}" if cut.piece == 0 else ""
    after = f"{closing}\n{_blocks(_below(message))}" if cut.piece == message.pieces - 1 else ""
    return before + message.text + after


def anchor(ref: str) -> str:
    """An Obsidian block id."""
    return "m" + re.sub("[^A-Za-z0-9]", "-", ref.rpartition("/")[2])


def _head(page: Page) -> str:
    """All that comes before the first message."""
    if isinstance(page, ChatPage):
        head = front_matter(ref=page.ref, title=page.title, source=page.source, project=page.project, tags=page.tags)
        return head + _blocks([f"# {inline(page.title)}"])
    if isinstance(page, ItemPage):
        head = front_matter(ref=page.ref, title=page.title, source=page.source, status=page.status, tags=page.tags)
        return head + _blocks([block(page.text)] if page.entry else [])
    head = front_matter(ref=page.ref, aliases=page.names, contacts=page.contacts, tags=page.tags)
    return head + _blocks([f"# {inline(page.name)}", *(block(entry.text) for entry in (*page.facts, *page.tasks))])


def _messages(page: Page) -> list[Message]:
    if isinstance(page, ChatPage):
        return page.messages
    return [page] if isinstance(page, ItemPage) and not page.entry else []


def parts(page: Page, more: Iterable[Message] = (), *, anchors: bool = False) -> Iterator[str]:
    """The document, a message at a time."""
    if isinstance(page, ItemPage) and page.kind == "document":
        yield page.text
        return
    yield _head(page)
    yield from (_message(message, anchors) for messages in (_messages(page), more) for message in messages)


def markdown(page: Page, *, anchors: bool = False) -> str:
    return "".join(parts(page, anchors=anchors))


def sheet(found: ExportPage, *, is_first: bool, has_front_matter: bool = True) -> str:
    """One page. Joined, the pages are the document."""
    page, messages = found.shown, _messages(found.shown)
    if isinstance(page, ItemPage) and page.kind == "document":
        return page.text
    head = _head(page) if is_first else ""
    head = head if has_front_matter else head.partition("\n---\n\n")[2]
    return head + (_piece(messages[0], found.cut) if found.cut else "".join(map(_message, messages)))
