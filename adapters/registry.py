"""The list of adapters, and telling a file's format by its content."""

from pathlib import Path

from lorelog.adapters import (
    chatgpt,
    claude_ai,
    claude_code,
    claude_cowork,
    cline,
    codex,
    continue_dev,
    cursor,
    gemini_cli,
    meeting,
    memex,
    message_lines,
    opencode,
    slack,
    vcard,
    whatsapp,
    wirecat,
    zed,
)
from lorelog.adapters.mail import files as mail
from lorelog.adapters.original import Adapter, Sample
from lorelog.adapters.reading import database, json_lines, text
from lorelog.adapters.telegram import html_export, json_export

# The first that recognises a file reads it.
ADAPTERS: tuple[Adapter, ...] = (
    claude_cowork.ADAPTER,
    codex.ADAPTER,
    claude_code.ADAPTER,
    gemini_cli.ADAPTER,
    message_lines.ADAPTER,
    cursor.ADAPTER,
    cline.ADAPTER,
    continue_dev.ADAPTER,
    zed.ADAPTER,
    chatgpt.ADAPTER,
    claude_ai.ADAPTER,
    json_export.ADAPTER,
    html_export.ADAPTER,
    slack.ADAPTER,
    opencode.ADAPTER,
    wirecat.ADAPTER,
    memex.ADAPTER,
    whatsapp.ADAPTER,
    meeting.ADAPTER,
    vcard.ADAPTER,
    mail.ADAPTER,
)
_HEAD_BYTES = 1 << 17


def sample(path: Path) -> Sample:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(database.MAGIC):
        with database.open_database(path) as db:
            return Sample(path, "", database.tables(db))
    if head.startswith(json_lines.ZSTD_MAGIC):
        import zstandard

        try:
            with path.open("rb") as file:
                head = zstandard.ZstdDecompressor().stream_reader(file).read(_HEAD_BYTES)
        except zstandard.ZstdError:
            head = b""
    return Sample(path, head.decode(text.encoding_of(head), "replace"))


def recognise(path: Path, source: str | None = None) -> Adapter | None:
    """With `source`, that source's adapter is tried first."""
    start = sample(path)
    if source == claude_cowork.SOURCE and claude_code.is_transcript(start):
        return claude_cowork.ADAPTER
    in_order = sorted(ADAPTERS, key=lambda adapter: adapter.source != source)
    return next((adapter for adapter in in_order if adapter.recognises(start)), None)
