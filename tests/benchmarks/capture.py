"""The watcher, and imports of notes, mail and a large export.

python tests/benchmarks/capture.py DATA FOLDER [PART...]

DATA is that of lifetime.py, whose text fills the files.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

import corpus
import psutil
from measuring import LORELOG, isolate, lorelog, process, row

from lorelog import Archive

WORDS = corpus.Passages(Path(sys.argv[1]))
END = 1_780_000_000


def turn(session, text, kind="user"):
    record = {
        "type": kind,
        "uuid": str(uuid.uuid4()),
        "sessionId": session,
        "cwd": "/code",
        "timestamp": "2026-03-14T09:00:00Z",
    }
    return json.dumps(record | {"message": {"role": "user", "content": text}}) + "\n"


def until_found(archive, word):
    start = time.perf_counter()
    while not archive.search(word).results:
        time.sleep(0.02)
    return time.perf_counter() - start


def watcher(folder):
    projects, home = Path.home() / ".claude/projects", folder / "home"
    for number in range(5000):
        path = projects / f"-code-{number % 50}" / f"{uuid.uuid4()}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(turn(path.stem, WORDS.text()) for _ in range(3)))
    with path.open("a") as file:
        while file.tell() < 200e6:
            file.write(turn(path.stem, WORDS.text()) + turn(path.stem, "x" * 50_000, "progress"))
    row("5,000 sessions, one of 200 MB: first import", "{:.1f} s, {:.0f} MB".format(*lorelog(home, "import")), "")
    listing = process("find", projects, "-type", "f", "-size", "+1").seconds
    row(
        "import with nothing changed",
        f"{min(lorelog(home, 'import').seconds for _ in range(3)):.2f} s",
        f"`find`: {listing:.2f} s",
    )
    with subprocess.Popen([LORELOG, "--home", home, "watch"], stderr=subprocess.DEVNULL) as running:
        time.sleep(4)
        watched, archive = psutil.Process(running.pid), Archive(home)
        row("idle watcher", f"{watched.cpu_percent(20):.2f}% of a core, {watched.memory_info().rss / 1e6:.0f} MB", "")
        appended, dropped = [], []
        for number in range(7):
            with path.open("a") as file:
                file.write(turn(path.stem, f"appended{number}"))
            appended.append(until_found(archive, f"appended{number}"))
            (home / f"inbox/{number}.jsonl").write_text(turn(str(uuid.uuid4()), f"dropped{number}"))
            dropped.append(until_found(archive, f"dropped{number}"))
        for name, times in (("a line appended to the 200 MB session", appended), ("an export in the inbox", dropped)):
            row(f"until searchable: {name}, median / worst", f"{statistics.median(times):.2f} / {max(times):.2f} s", "")
        running.terminate()
    shutil.rmtree(projects)


def chatgpt(folder):
    texts, export = [WORDS.text(length=300) for _ in range(3000)], folder / "conversations.json"
    with export.open("w") as file:
        for number in range(10**9):
            mapping = {
                str(n): {
                    "parent": str(n - 1),
                    "message": {
                        "author": {"role": "user"},
                        "create_time": END - number * 3600,
                        "content": {"parts": [WORDS.random.choice(texts)]},
                    },
                }
                for n in range(30)
            }
            file.write(("," if number else "[") + json.dumps({"id": f"c{number}", "title": "Chat", "mapping": mapping}))
            if file.tell() > 1e9:
                break
        file.write("]")
    row("ChatGPT export of 1 GB", "{:.0f} s, {:.0f} MB".format(*lorelog(folder / "home", "import", export)), "")


def notes(folder):
    for number in range(10_000):
        path = folder / f"vault/{number % 100}/Note {number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        code = "\n```\ncode\n```\n" * (number % 5 == 0)
        path.write_text(
            f"---\ntags: [t{number % 30}]\n---\n# Note\n\n{WORDS.text(length=100)} [[Note "
            f"{number // 2}]]\n{code}\n{WORDS.text(length=100)}\n"
        )
    row("10,000 notes: import", "{:.1f} s, {:.0f} MB".format(*lorelog(folder / "home", "import", folder / "vault")), "")
    listing = process("find", folder / "vault", "-type", "f", "-size", "+1").seconds
    row(
        "10,000 notes: rescan",
        f"{min(lorelog(folder / 'home', 'import').seconds for _ in range(3)):.2f} s",
        f"`find`: {listing:.2f} s",
    )


def mail(folder):
    for name in ("cur", "new", "tmp"):
        (folder / "Maildir" / name).mkdir(parents=True)
    for number in range(50_000):
        date = time.strftime("%a, %d %b %Y %H:%M:%S +0000", time.gmtime(END - number * 3000))
        headers = (
            f"From: Name{number % 500} <n{number % 500}@example.org>\nTo: me@example.org\nSubject: "
            f"{WORDS.text(5)}\nDate: {date}\n"
        )
        headers += (
            f"Message-ID: <{number}@example.org>\nReferences: <{number // 4 * 4}@example.org>\nContent-Type: "
            "text/plain; charset=utf-8\n"
        )
        (folder / f"Maildir/cur/{number}.host:2,S").write_text(
            f"{headers}\n{WORDS.text(length=120)}\n> {WORDS.text(length=40)}\n"
        )
    ours = lorelog(folder / "home", "import", folder / "Maildir")
    (folder / "notmuch").write_text(f"[database]\npath={folder}/Maildir\n")
    os.environ["NOTMUCH_CONFIG"] = str(folder / "notmuch")
    row(
        "50,000 mails",
        "{:.0f} s, {:.0f} MB".format(*ours),
        "`notmuch new`: {:.0f} s, {:.0f} MB".format(*process("notmuch", "new")),
    )


if __name__ == "__main__":
    root, parts = Path(sys.argv[2]).absolute(), {part.__name__: part for part in (watcher, notes, mail, chatgpt)}
    isolate(root)
    row("", "lorelog", "baseline")
    for name in sys.argv[3:] or parts:
        (root / name).mkdir()
        try:
            parts[name](root / name)
        finally:
            shutil.rmtree(root / name)
