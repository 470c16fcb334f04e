"""Small originals in real formats, and ways to look at what became of them."""

import json
import uuid
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from email.message import EmailMessage

import apsw
import msgspec
import zstandard

MARCH = int(datetime(2026, 3, 14, 9, tzinfo=UTC).timestamp())
SESSION = "11111111-2222-4333-8444-555555555555"
CREW = "chat:telegram/1/77"
SAID = "msg:telegram/1/77/1"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False, indent=1)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def append(path, text):
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(text)


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def message(number, text, sender=2, name="Kai Sample", ts=None, **more):
    when = str(MARCH + number * 60 if ts is None else int(ts))
    return {
        "id": number,
        "type": "message",
        "date_unixtime": when,
        "from": name,
        "from_id": f"user{sender}",
        "text": text,
        **more,
    }


def chat(messages, number=77, name="Launch crew", kind="private_group"):
    found = [one if isinstance(one, dict) else message(n, one) for n, one in enumerate(messages, 1)]
    return {"name": name, "type": kind, "id": number, "messages": found}


def telegram(path, *chats, account=1):
    return write(path, {"personal_information": {"user_id": account}, "chats": {"list": list(chats)}})


def turn(number, role, content, session=SESSION, ts=None, cwd="/code/shop", **more):
    name = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session}/{number}"))
    record = {"parentUuid": None, "cwd": cwd, "sessionId": session, "type": role, "uuid": name}
    return record | {"timestamp": iso(ts or MARCH + number), "message": {"role": role, "content": content}, **more}


def claude_session(user, *records, session=SESSION):
    return write(user / ".claude/projects/-code-shop" / f"{session}.jsonl", lines(*records))


def codex(kind, **payload):
    return {"timestamp": iso(MARCH), "type": kind, "payload": payload}


def codex_said(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def rollout(user, *records, **header):
    opening = codex("session_meta", **{"id": "s", "cwd": "/code/shop", **header})
    return write(user / f".codex/sessions/rollout-{opening['payload']['id']}.jsonl", lines(opening, *records))


def mail(number, body, subject="Plans", sender="Kai Sample <kai@example.org>", **headers):
    made = EmailMessage()
    given = {"From": sender, "To": "me@example.org", "Subject": subject, "Message-ID": f"<{number}@example.org>"}
    for name, value in (given | {"Date": f"Sat, 14 Mar 2026 09:{number % 60:02}:00 +0000"} | headers).items():
        made[name.replace("_", "-")] = value
    made.set_content(body)
    return made


def database(path, schema, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(apsw.Connection(str(path))) as db:
        db.execute(schema).fetchall()
        for table, rows in tables.items():
            for row in rows:
                values = [json.dumps(value) if isinstance(value, dict) else value for value in row]
                db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", values)
    return path


def zipped(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return path


def found(archive, query, **options):
    """The texts that have every word."""
    results = archive.search(query, **{"group": False, "full": True, "limit": 1000, **options}).results
    return [result.text for result in results if not result.partial]


def first_ref(archive, query):
    return next(result.ref for result in archive.search(query).results if not result.partial)


def only_chat(archive):
    (one,) = archive.chats()
    return one


def said(archive, ref=None, *, tools=False):
    messages = archive.show(ref or only_chat(archive).ref, tools=tools).messages
    return [(one.kind if one.kind != "text" else one.role, one.text) for one in messages]


def answers(archive, queries, as_of=None):
    """Everything that a user could ask, for comparing two archives."""
    asked = {"as_of": as_of}
    everything = archive.recent(limit=10_000, full=True, tools=True, archived=True, **asked).results
    people = archive.people.list(**asked)
    return msgspec.to_builtins(
        {
            "recent": everything,
            "search": [
                archive.search(query, group=group, half_life_days=0, **asked)
                for query in queries
                for group in (True, False)
            ],
            "chats": archive.chats(archived=True, **asked),
            "projects": archive.projects(**asked),
            "people": people,
            "profiles": [archive.people.show(person.ref, **asked) for person in people.people],
            "entries": archive.entries.list(status="all", **asked),
            "tags": archive.tags.all(**asked),
            "pages": [archive.show(one.ref, context=1, **asked) for one in everything],
            "histories": [archive.history(one.ref, **asked) for one in everything],
        }
    )


_READ_BY_URI = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI


def traces(word, *folders):
    """The files that hold a word: raw, in any zstd frame within them, or in a zip."""
    holding = []
    for file in (file for folder in folders for file in folder.rglob("*") if file.is_file()):
        forms, start = [data := file.read_bytes()], -1
        while (start := data.find(b"\x28\xb5\x2f\xfd", start + 1)) >= 0:
            with suppress(zstandard.ZstdError):
                forms.append(zstandard.ZstdDecompressor().decompressobj().decompress(data[start:]))
        if file.name == "lorelog.db":  # a block of texts can lie across pages
            with suppress(apsw.Error), closing(apsw.Connection(f"{file.as_uri()}?immutable=1", _READ_BY_URI)) as db:
                forms += (zstandard.decompress(block) for (block,) in db.execute("SELECT block FROM texts"))
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                forms += map(archive.read, archive.namelist())
        holding += [file] * any(word.encode() in form.lower() for form in [*forms, file.name.encode()])
    return holding
