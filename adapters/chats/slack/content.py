"""What a Slack message says, in its text, its blocks, its cards and its files."""

import html
import re
from collections.abc import Iterable

import msgspec

from lorelog.adapters.chats.slack import blocks
from lorelog.adapters.original import Original
from lorelog.adapters.reading import overlap, records, times
from lorelog.eventlog.events import Attachment

# Slack's own text for a message that was sent with blocks alone.
_STAND_IN = re.compile(r"This content can.t be displayed\.?")
# The marks of a list, emoji and dates, which a message's text and its blocks each write in a way of their own.
_SPELT_TWO_WAYS = re.compile(r"(?m)^ *(?:\d{1,3}|[a-z]|[ivx]{1,5})\. |(?<!\w):[a-z+-][\w+-]*:(?!\w)|<!date\^[^<>|]*")


class _Field(msgspec.Struct):
    title: object = None
    value: object = None


class Card(msgspec.Struct):
    """What Slack calls an attachment: a bot's card, the preview of a link, or a shared message."""

    fallback: str | None = None
    pretext: str | None = None
    author_name: str | None = None
    title: str | None = None
    title_link: str | None = None
    text: str | None = None
    footer: str | None = None
    from_url: str | None = None
    original_url: str | None = None
    is_share: object = None
    is_msg_unfurl: object = None
    fields: list[_Field] = []
    blocks: list[object] = []
    message_blocks: list[object] = []
    actions: list[object] = []
    files: list[object] = []

    @property
    def is_shared(self) -> bool:
        return bool(self.is_share or self.is_msg_unfurl)

    @property
    def is_quoted(self) -> bool:
        """Its words are not those of the message's author."""
        return self.is_shared or bool(self.from_url or self.original_url)


class _File(msgspec.Struct):
    """An export holds no files, but it has the start of a snippet, post or transcript, and the text of a mail."""

    name: str | None = None
    title: str | None = None
    mimetype: str | None = None
    subject: str | None = None
    alt_txt: str | None = None
    plain_text: str | None = None
    preview_plain_text: str | None = None
    preview: str | None = None
    transcription: object = None
    initial_comment: object = None


def as_shown(text: str, names: dict[str, str]) -> str:
    """Slack stores mentions and links as `<...>`, and escapes the three characters that this takes."""

    def shown(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target.startswith("!date^"):
            return label or str(times.parse(target.split("^")[1]) or target)
        if target[0] in "@#!":
            name = label if target[0] == "#" and label else names.get(target[1:])
            return target[0].replace("!", "@") + (name or label.lstrip("@") or target[1:])
        return f"{label} ({target})" if label and label not in target else label or target

    return re.sub(r"&(?:amp|lt|gt);", lambda found: html.unescape(found[0]), re.sub(r"<([^<>\s|][^<>]*)>", shown, text))


def _lacks(text: str, other: str) -> bool:
    return bool(overlap.Wording(html.unescape(text)).lacks(_SPELT_TWO_WAYS.sub(" ", html.unescape(other))))


def combined(text: str, others: Iterable[str]) -> str:
    """`text` repeats a person's blocks, while a bot's may be a summary of them, a stand-in or something else."""
    others = list(filter(None, others))
    if not others or not text.strip() or _STAND_IN.fullmatch(text):
        return "\n".join(others) or text
    if not (more := [other for other in others if _lacks(text, other)]):
        return text
    return "\n".join([text, *more] if _lacks("\n".join(others), text) else others)


def with_blocks(original: Original, text: str | None, listed: Iterable[object]) -> str:
    return combined(text or "", (blocks.words(original, block) for block in listed))


def of_card(original: Original, card: Card) -> str:
    shared = (records.at(one, "message", "blocks") for one in card.message_blocks)
    body = with_blocks(original, card.text, [*card.blocks, *shared])
    fields = [": ".join(str(part) for part in (one.title, one.value) if part not in (None, "")) for one in card.fields]
    lines = [card.pretext, card.title, body, *fields]
    if not card.is_shared:  # then these only say who and where
        lines = [card.pretext, card.author_name, *lines[1:], card.footer, blocks.words(original, card.actions)]
    said, fallback = "\n".join(filter(None, lines)), card.fallback or ""
    # A quoted card's fallback only adds a date or the name of a site, and Slack makes one up in brackets.
    return said if said and (card.is_quoted or re.fullmatch(r"\[.*\]", fallback)) else combined(fallback, [said])


def files(original: Original, listed: Iterable[object], said: str) -> list[Attachment]:
    found = []
    for file in records.each(original, listed, _File):
        name, heard = file.name or file.title or "file", records.at(file.transcription, "preview", "content")
        comment = records.at(file.initial_comment, "comment")
        body = file.plain_text or file.preview_plain_text or file.preview
        texts = (file.title, file.subject, file.alt_txt, body, heard, None if str(comment) in said else comment)
        own = (one for one in texts if one and isinstance(one, str) and one not in (name, name.rpartition(".")[0]))
        found.append(Attachment(name, file.mimetype or "", text="\n".join(dict.fromkeys(own))))
    return found
