"""`rich_message`: headings, lists, tables and media as a tree of blocks, in place of a message's text."""

import json
import mimetypes
import posixpath

import msgspec

from lorelog.adapters.chats import unknown
from lorelog.adapters.original import Original
from lorelog.adapters.reading import records
from lorelog.eventlog.events import Attachment

_TYPES = frozenset(
    """
    heading paragraph footer thinking author_date code divider anchor list quote photo video cover embed embed_post
    collage slideshow channel audio file math table details related_articles map input_map button_row unsupported
    empty plain concat bold italic underline strikethrough text_link email phone subscript superscript marked
    custom_emoji spoiler mention hashtag bot_command cashtag link bank_card ton_address mention_name formatted_date
    inline_image diff button""".split()
)
_TASKS = {"checked": "[x] ", "unchecked": "[ ] "}


class _Node(msgspec.Struct):
    """A block, a piece of text, or a part of one such as a caption or a cell. They share the names of their fields."""

    type: str | None = None
    title: object = None
    author: object = None
    text: object = None
    source: str = ""
    formula: str = ""
    description: object = None
    block: object = None
    channel: object = None
    caption: object = None
    credit: object = None
    blocks: list[object] = []
    items: list[object] = []
    articles: list[object] = []
    buttons: list[object] = []
    rows: list[object] = []
    cells: list[object] = []
    level: int = 1
    kind: str = ""
    start: int | None = None
    reversed: bool = False
    num: str | None = None
    task_state: str = ""
    geo: object = None
    href: str | None = None
    url: str | None = None
    button: object = None
    photo: str | None = None
    file: str | None = None
    file_name: str | None = None
    media_type: str | None = None
    mime_type: str | None = None


class Rich:
    """One message as Markdown-like text, with its links and files."""

    def __init__(self, original: Original, message: object) -> None:
        self._original = original
        self.urls: list[str] = []
        self.files: list[Attachment] = []
        try:
            self.text = self._shown(message)
        except RecursionError:
            original.problem("a rich message is nested too deeply; it was kept as JSON")
            self.text = json.dumps(message, ensure_ascii=False)

    def _note_file(self, node: _Node) -> None:
        stored, kind = node.file or node.photo, node.media_type or node.type or "photo"
        if stored or node.type in ("photo", "video", "audio", "file"):
            name = node.file_name or posixpath.basename(stored or kind)
            path = self._original.attachment_path(stored) if stored else None
            self.files.append(Attachment(name, node.mime_type or mimetypes.guess_type(name)[0] or kind, path))

    def _list(self, node: _Node) -> list[str]:
        step, lines = -1 if node.reversed else 1, []
        first = node.start if node.start is not None else len(node.items) if node.reversed else 1
        for at, item in enumerate(node.items):
            number = str(records.at(item, "num") or first + at * step).rstrip(".")
            lines.append((f"{number}. " if node.kind == "ordered" else "- ") + self._shown(item).replace("\n", "\n  "))
        return lines

    def _shown(self, value: object) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if isinstance(value, list):
            return "".join(map(self._shown, value))
        if (node := records.decoded(self._original, value, _Node)) is None:
            return ""
        links = node.href, node.url, records.at(node.button, "url")
        self.urls += [link for link in links if link and isinstance(link, str) and link not in self.urls]
        self._note_file(node)
        lines = [*map(self._shown, (node.title, node.author, node.text, node.description)), node.source, node.formula]
        lines += self._list(node) if node.type == "list" else map(self._shown, node.items)
        lines += map(self._shown, (node.block, node.channel, *node.blocks, *node.rows, *node.articles))
        lines += [" | ".join(map(self._shown, row)) for row in (node.cells, node.buttons)]
        if records.at(node.geo, "latitude") is not None:
            lines.append(f"{records.at(node.geo, 'latitude')}, {records.at(node.geo, 'longitude')}")
        text = "\n".join(filter(None, [*lines, self._shown(node.caption), self._shown(node.credit)]))
        if node.type and node.type not in _TYPES:
            rest = unknown.as_written(self._original, f"rich {node.type}", value, _Node.__struct_fields__)
            return "\n".join(filter(None, (text, rest)))
        if node.type == "heading":
            return f"{'#' * min(max(node.level, 1), 6)} {text}"
        return "> " + text.replace("\n", "\n> ") if node.type == "quote" else _TASKS.get(node.task_state, "") + text
