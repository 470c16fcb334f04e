"""The words in Block Kit and in rich text, written in Slack's own markup, as a message's `text` is."""

import html
import json
from collections.abc import Iterator

import msgspec

from lorelog.adapters.chats import unknown
from lorelog.adapters.original import Original
from lorelog.adapters.reading import records

# The fields of blocks and elements that show words or hold further elements, in the order in which they are shown.
_SHOWN = """
    title rich_text_title subtitle name author_name label text body description alt_text fields elements child_blocks
    items block tasks details output sources chart series data segments rows element initial_value options
    option_groups accessory actions hint caption call v1""".split()
_SILENT = frozenset(
    """
    divider file actions context_actions feedback_buttons icon_button datepicker datetimepicker timepicker image
    plain_text_input rich_text_input email_text_input url_text_input number_input file_input rich_text section
    canvas_message_unfurl icon call""".split()
)
_IDS = ("type", "block_id", "action_id", "style")


class _Inline(msgspec.Struct):
    type: str = ""
    text: object = None
    label: str | None = None
    url: str | None = None
    name: str | None = None
    range: str | None = None
    user_id: str | None = None
    channel_id: str | None = None
    usergroup_id: str | None = None
    team_id: str | None = None
    timestamp: object = None
    fallback: str | None = None
    value: object = None


def escaped(text: object) -> str:
    return html.escape(str(text), quote=False)


def _inline(original: Original, value: object) -> str:
    one = records.decoded(original, value, _Inline) or _Inline()
    words = escaped(one.text or one.label or "")
    match one.type:
        case "user" | "canvas_user_mention":
            return f"<@{one.user_id}>"
        case "channel":
            return f"<#{one.channel_id}>"
        case "usergroup":
            return f"<!subteam^{one.usergroup_id}>"
        case "team":
            return f"<!{one.team_id}>"
        case "broadcast":
            return f"<!{one.range}>"
        case "emoji":
            return f":{one.name}:"
        case "date":
            return f"<!date^{escaped(one.timestamp)}|{escaped(one.fallback or '')}>"
        case "color":
            return escaped(one.value)
    if one.url:
        return f"<{escaped(one.url)}|{words}>" if words else f"<{escaped(one.url)}>"
    is_plain = words or one.type in ("text", *_SILENT)
    return words if is_plain else escaped(unknown.as_written(original, f"element {one.type}", value, _IDS))


def _list(original: Original, block: records.Fields) -> Iterator[str]:
    depth, offset = (value if isinstance(value := block.get(key), int) else 0 for key in ("indent", "offset"))
    for number, item in enumerate(records.each(original, block.get("elements"), object), offset + 1):
        mark = f"{number}." if block.get("style") == "ordered" else "•"
        yield f"{'    ' * min(depth, 8)}{mark} {_words(original, item)}"


def _row(original: Original, cells: list[object]) -> str:
    """An empty cell keeps its place, so that the others stay under their headings."""
    return " | ".join(_words(original, cell) for cell in cells)


def _words(original: Original, value: object) -> str:
    if isinstance(value, list):
        lines = (_row(original, one) if isinstance(one, list) else _words(original, one) for one in value)
        return "\n".join(filter(None, lines))
    if not isinstance(value, dict):
        return "" if value is None or isinstance(value, bool) else escaped(value)
    kind, text = str(value.get("type", "")), value.get("text")
    if kind in ("mrkdwn", "plain_text") and isinstance(text, str):
        return text if kind == "mrkdwn" else escaped(html.unescape(text))
    if kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
        said = "".join(_inline(original, one) for one in records.each(original, value.get("elements"), object))
        return "&gt; " + said.replace("\n", "\n&gt; ") if kind == "rich_text_quote" else said.removesuffix("\n")
    if kind == "rich_text_list":
        return "\n".join(_list(original, value))
    if isinstance(number := value.get("value"), int | float) and not text:  # a cell, or a point of a chart
        return " ".join(filter(None, (_words(original, value.get("label")), str(number))))
    # An action's name is for the program that it calls.
    shown = (key for key in _SHOWN if key in value and not (key == "name" and text))
    words = "\n".join(filter(None, (_words(original, value[key]) for key in shown)))
    if isinstance(link := value.get("url") or value.get("title_url") or value.get("video_url"), str):
        return f"{words} <{escaped(link)}>".lstrip()
    if words or not kind or kind in _SILENT or kind.endswith(("_select", "_text")):
        return words
    return escaped(unknown.as_written(original, f"block {kind}", value, _IDS))


def words(original: Original, block: object) -> str:
    try:
        return _words(original, block)
    except RecursionError:
        original.problem("a block is nested too deeply; it was kept as JSON")
        return escaped(json.dumps(block, ensure_ascii=False))
