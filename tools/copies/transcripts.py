"""Chats and documents as Markdown."""

import json
import re
from collections.abc import Iterator

from lorelog.projections.queries.pages import ChatPage, ItemPage, Message, Page
from lorelog.tools.copies.containment import block, code, inline


def front_matter(**fields: object) -> str:
    """JSON strings are valid YAML, so no value can become syntax."""

    def quoted(value: object) -> str:
        text = json.dumps(value, ensure_ascii=False)
        # To a reader that knows no front matter, it is Markdown.
        text = text.replace("<", "\\u003c").replace("![", "\\u0021[")
        return "".join(one if one.isprintable() or one > "\uffff" else f"\\u{ord(one):04x}" for one in text)

    return "---\n" + "".join(f"{name}: {quoted(value)}\n" for name, value in fields.items() if value) + "---\n"


def one_line(text: str) -> str:
    return " ".join(text.split())


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def size(count: int) -> str:
    units = [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")]
    return next((f"{count / unit:.1f} {name}" for unit, name in units if count >= unit), plural(count, "byte"))


def _message(message: Message, anchors: bool) -> Iterator[str]:
    heading = f"## {inline(message.author)} · {message.ts:%Y-%m-%dT%H:%M:%SZ}"
    yield heading if message.kind == "text" else f"{heading} · {message.kind}"
    yield f"`{message.ref}`" + (f" ^{anchor(message.ref)}" if anchors else "")
    if message.subject:
        yield f"**{inline(message.subject)}**"
    if message.forwarded_from:
        yield f"*Forwarded from {inline(message.forwarded_from)}*"
    if message.text:
        yield block(message.text)
    for file in message.attachments:
        yield f"Attachment: {inline(file.name)}" + (f" ({code(file.path)})" if file.path else "")


def anchor(ref: str) -> str:
    """An Obsidian block id."""
    return "m" + re.sub("[^A-Za-z0-9]", "-", ref.rpartition("/")[2])


def markdown(page: Page, *, anchors: bool = False) -> str:
    if isinstance(page, ChatPage):
        head = front_matter(ref=page.ref, title=page.title, source=page.source, project=page.project, tags=page.tags)
        blocks = [f"# {inline(page.title)}"]
        blocks += (part for message in page.messages for part in _message(message, anchors))
    elif isinstance(page, ItemPage):
        if page.kind == "document":
            return page.text
        head = front_matter(ref=page.ref, title=page.title, source=page.source, status=page.status, tags=page.tags)
        blocks = [block(page.text)] if page.entry else list(_message(page, anchors))
    else:
        head = front_matter(ref=page.ref, aliases=page.names, contacts=page.contacts, tags=page.tags)
        blocks = [f"# {inline(page.name)}", *(block(entry.text) for entry in (*page.facts, *page.tasks))]
    return head + "\n" + "\n\n".join(blocks) + "\n"


def quoted(text: str) -> str:
    """Every line is marked, so that no text can pass for lorelog's own words."""
    return "\n".join(f"> {line}" for line in text.splitlines() or [""])
