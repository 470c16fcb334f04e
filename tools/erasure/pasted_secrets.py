"""Finding the secrets that could be erased. It reads the log itself, so no field and no type of event is missed."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from lorelog.eventlog import kept, reader, secrets
from lorelog.eventlog.events import Event, decode_lines, texts_in
from lorelog.eventlog.writer import EPOCH
from lorelog.projections import sql
from lorelog.projections.tables import kept_files
from lorelog.tools.home import file_secrets
from lorelog.tools.home.store import Store


class FoundSecret(msgspec.Struct):
    id: str
    kind: str
    hint: str
    refs: list[str]
    ts: datetime


def _in_log(store: Store) -> Iterator[tuple[Event, str]]:
    copies, read = kept_files.copies(store.db()), set[str]()
    for batch in reader.batches(store.home.log):
        for event in decode_lines(batch.lines()):
            yield from ((event, text) for text in texts_in(msgspec.to_builtins(event), but="ref"))
            for name in {kept.standing_in(name, copies) for name in kept.named_in(event)} - read:
                read.add(name)
                yield event, file_secrets.as_text(store.kept.read(name) or b"")


def find(store: Store) -> list[FoundSecret]:
    """In titles, names, earlier versions, the trash and kept text files too. The earliest first."""
    found: dict[str, FoundSecret] = {}
    holders: dict[str, dict[str, datetime]] = {}
    for event, text in _in_log(store):
        for secret in secrets.find(text):
            when = getattr(event, "ts", None) or event.recorded_at or EPOCH
            ts = sql.moment(sql.milliseconds(when if when.tzinfo else EPOCH))
            hint = text[secret.start : secret.start + min(6, (secret.end - secret.start) // 4)]
            hint = hint.encode("utf-8", "replace").decode() + "…"
            first = found.setdefault(secret.fingerprint, FoundSecret(secret.fingerprint, secret.kind, hint, [], ts))
            first.ts = min(first.ts, ts)
            holders.setdefault(first.id, {}).setdefault(getattr(event, "ref", f"{event.device}:{event.position}"), ts)
    for one in found.values():
        one.refs = sorted(holders[one.id], key=holders[one.id].__getitem__)
    return sorted(found.values(), key=lambda one: one.ts)
