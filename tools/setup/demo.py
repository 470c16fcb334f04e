"""A small invented history in real formats, for a newcomer who has none to import."""

from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import msgspec

from lorelog.adapters import registry
from lorelog.eventlog import files
from lorelog.eventlog.errors import LorelogError
from lorelog.projections.queries import chats
from lorelog.tools.home import config
from lorelog.tools.home.store import Store

QUERY = "Postgres"
PROPOSAL = ("fact", "The launch is on the 14th.", ["msg:telegram/1/77/1"], ["Kai Sample"])
_SESSION = "5b1f0c3e-7a52-4d0e-9c11-2f6d8a4e9b70"
# The user and the assistant speak in turn.
_TURNS = [
    "Bookings get lost when two people reserve the same slot. Should we stay on SQLite?",
    """The race is in `reserve_slot` in src/booking.py: it reads, then writes.\n
With several servers writing, I would move to **Postgres** and let an exclusion constraint refuse the overlap:\n
```sql\nEXCLUDE USING gist (room WITH =, during WITH &&)\n```""",
    "Agreed. We decided on Postgres because of the exclusion constraint. Write the migration.",
    "The migration is in migrations/0007_postgres.sql. Still to do: "
    "copy last year's bookings and switch the backups over.",
]
_CHAT = (
    (9, 2, "Kai Sample", "The launch moves to the 14th. The printer needs another week for the posters."),
    (9, 1, "You", "Fine by me. Does the Postgres move fit in before that?"),
    (9, 2, "Kai Sample", "Yes, if we freeze bookings on Sunday night."),
    (4, 3, "Мира Пример", "Я в отпуске с 20 по 28, ещё успею проверить оплату до отъезда."),
    (4, 2, "Kai Sample", "Enjoy! I will send the budget to the venue on Friday."),
)
_NOTES = {
    "Launch plan.md": "---\ntags: [launch]\n---\n# Launch plan\n\n## Date\n\nThe 14th, agreed with [[Kai Sample]].\n\n"
    "## Before it\n\n- Move bookings to Postgres, see [[Database]]\n- Posters\n",
    "Database.md": "# Database\n\nPostgres 17, one primary, nightly backups. #launch\n",
}


def _write_originals(folder: Path) -> None:
    now = datetime.now(UTC)
    records: list[object] = [{"type": "ai-title", "aiTitle": "Double bookings"}]
    for n, (role, text) in enumerate(zip(cycle(["user", "assistant"]), _TURNS)):
        when = (now - timedelta(days=1, minutes=30 - 3 * n)).isoformat()
        about = {"uuid": f"demo-{n}", "sessionId": _SESSION, "cwd": "/projects/bookings", "timestamp": when}
        records.append({"type": role, **about, "message": {"role": role, "content": text}})
    files.replace(folder / f"{_SESSION}.jsonl", msgspec.json.Encoder().encode_lines(records))
    messages = [
        {"id": n, "date": now - timedelta(days, minutes=-n), "from": name, "from_id": f"user{sender}", "text": text}
        for n, (days, sender, name, text) in enumerate(_CHAT, 1)
    ]
    chat = {"name": "Launch crew", "type": "private_group", "id": 77, "messages": messages}
    export = {"personal_information": {"user_id": 1}, "chats": {"list": [chat]}}
    files.replace(folder / "result.json", msgspec.json.encode(export))
    for name, text in _NOTES.items():
        files.replace(folder / "notes" / name, text.encode())


def originals(store: Store) -> list[Path]:
    """Invented text never gets into a real archive, and real sessions never into this one."""
    folder = store.home.path / "demo-originals"
    if not folder.is_dir():
        if store.read(chats.tallies):
            raise LorelogError(f"{store.home.path} holds a real archive. Give the demo an empty --home of its own.")
        for source in (adapter.source for adapter in registry.adapters() if adapter.places):
            with config.editing(store.home, "sources", source) as table:
                table["enabled"] = False
        _write_originals(folder)
    return [folder / f"{_SESSION}.jsonl", folder / "result.json", folder / "notes"]
