"""`messages.html`, `messages2.html` and so on: one chat, without ids for the chat or its people."""

import mimetypes
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.chats.telegram import accounts
from lorelog.adapters.chats.telegram.accounts import BELONGS, SOURCE
from lorelog.adapters.original import Original
from lorelog.adapters.reading import documents, text, times
from lorelog.eventlog import refs
from lorelog.eventlog.events import Attachment, ChatSeen, Event, MessageSeen

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode


def _next_pages(path: Path) -> list[Path]:
    pages = [page for page in path.parent.glob("messages*.html") if re.fullmatch(r"messages\d+", page.stem)]
    return sorted(pages, key=lambda page: int(page.stem[8:])) if path.name == "messages.html" else []


def _words(node: "LexborNode | None", *, deep: bool = True) -> str:
    if node is None:
        return ""
    if "rich_message" in (node.attributes.get("class") or ""):
        return documents.from_html(node.html or "")
    for line_break in node.css("br"):
        line_break.replace_with("\n")
    return node.text(deep=deep).strip()


def _attachments(original: Original, node: "LexborNode") -> Iterator[Attachment]:
    for media in node.css(".media_wrap"):
        link = media.css_first("a[href]")
        stored = unquote(link.attributes.get("href") or "") if link else ""
        path = original.attachment_path(stored) if stored else None
        if name := posixpath.basename(stored) if path else _words(media.css_first(".title")):
            yield Attachment(name, mimetypes.guess_type(name)[0] or "", path)


def _spoken(original: Original, node: "LexborNode", number: int, last_author: str) -> MessageSeen | None:
    date, reply = node.css_first(".date[title]"), node.css_first(".reply_to")
    written = date and date.attributes["title"]
    if not (ts := times.parse(re.sub(r"^(\d\d)\.(\d\d)\.(\d{4})", r"\3-\2-\1", written or "").replace(" UTC", ""))):
        original.refuse("the message has no readable date")
        return None
    # A run of messages names its author once.
    author = _words(node.css_first("div.message > .body > .from_name"), deep=False) or last_author
    replied = reply and re.search(r"go_to_message(\d+)", reply.html or "")
    return MessageSeen(
        ref=str(number),
        ts=ts,
        role="user",
        text=_words(node.css_first(".body > .text") or node.css_first(".media_poll")),
        author=author,
        sender=refs.short_id(author),
        seq=accounts.seq(number),
        reply_to=replied[1] if replied else "",
        forwarded_from=_words(node.css_first(".forwarded .from_name"), deep=False),
        attachments=tuple(_attachments(original, node)),
    )


def _pages(original: Original) -> Iterator[tuple[str, MessageSeen]]:
    """Each message with the chat's title. Its ref is still only its number."""
    from selectolax.lexbor import LexborHTMLParser

    last: MessageSeen | None = None
    for page in [original.path, *_next_pages(original.path)]:
        original.turn_to(page)
        tree = LexborHTMLParser(text.decode(text.read_bytes(original), original))
        title = _words(tree.css_first(".page_header .text"))
        for node in tree.css("div.message[id]"):
            try:
                number = int((node.attributes["id"] or "").removeprefix("message"))
            except ValueError:
                original.refuse("the message has no number")
                continue
            if "service" in (node.attributes["class"] or ""):
                if number > 0 and last:  # the others are the dates between days
                    yield (
                        title,
                        MessageSeen(
                            ref=str(number), ts=last.ts, role="system", text=_words(node), seq=accounts.seq(number)
                        ),
                    )
            elif event := _spoken(original, node, number, last.author if last else ""):
                last = event
                yield title, event


def read(original: Original) -> Iterator[Event]:
    known = original.known()
    held, chat = known.chats(SOURCE), ""
    preview = (event for _, event in _pages(Original(original.path, original.known)) if event.role == "user")
    same, possible = accounts.compare(known, held, islice(preview, 5000)) if held else (None, [])
    for title, event in _pages(original):
        if not chat:
            chat = same or accounts.placeholder(accounts.id_from_title(title), held, possible)
            yield ChatSeen(ref=chat, title=title)
        ref = refs.message(chat, event.ref)
        # What a JSON export gave is the better copy.
        if same and chat.rpartition("/")[2].lstrip("-").isdigit() and known.message_time(ref):
            original.unchanged += 1
            continue
        yield msgspec.structs.replace(event, ref=ref, reply_to=event.reply_to and refs.message(chat, event.reply_to))


def recognises(sample: Sample) -> bool:
    is_later_page = re.fullmatch(r"messages\d+", sample.path.stem) and sample.path.with_name("messages.html").exists()
    return 'class="page_wrap"' in sample.head and 'class="message ' in sample.head and not is_later_page


ADAPTER = Adapter(
    source=SOURCE, kind="chat", version=2, recognises=recognises, read=read, companions=_next_pages, belongs=BELONGS
)
