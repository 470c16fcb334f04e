"""Every web page at a million messages, today and in the past.

python tests/benchmarks/pages.py DATA SESSIONS FOLDER

DATA and SESSIONS are those of lifetime.py. The archive is imported four times, under other chats and dates; notes,
proposals and a trash are added. What FOLDER already holds is used again.
"""

import argparse
import json
import re
import statistics
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import corpus
from measuring import LORELOG, isolate, lorelog, p95, row, timed

from lorelog import Archive

NOTES, TRASHED, PROPOSALS, QUESTIONS = 1000, 200, 500, 60
TARGET_MS = 200


def add_the_rest(home, notes):
    notes.mkdir()
    with Archive(home) as archive, Archive(home, client="benchmark") as agent:
        names = [person.name for person in archive.people.find(limit=100).shown]
        for n in range(NOTES):
            (notes / f"Note {n}.md").write_text(f"Met [[{names[n % 100]}]], see [[Note {n // 2}]].")
        said = archive.recent(limit=3000, full=True, role="assistant").results
        (notes / "Long.md").write_text("\n\n".join(one.text for one in said)[:2_000_000] + "\n\npelican", "utf-8")
        archive.ingest(notes)
        for n in range(TRASHED):
            (notes / f"Note {NOTES - 1 - n}.md").unlink()
        archive.ingest(notes)
        for n in range(PROPOSALS):
            agent.entries.propose("fact", f"Fact {n}", [said[n].ref])


def address(path, **fields):
    return f"{path}?{urlencode(fields)}"


def pages(archive, as_of):
    """Of each kind, the largest that the archive held."""
    chats = sorted(archive.chats(limit=10**6, fold=True, as_of=as_of), key=lambda chat: -chat.messages)
    project = max(archive.projects(source="claude-code", as_of=as_of), key=lambda one: one.messages).project
    session, talk = (next(one.ref for one in chats if one.project and is_it(one)) for is_it in (_is_coding, bool))
    middle = archive.show(chats[0].ref, offset=chats[0].messages // 2, limit=1, as_of=as_of).messages[0]
    person = archive.people.find(as_of=as_of).shown[0]
    changed = archive.work.changes(project=project, as_of=as_of).sessions[0].actions[0].path
    found = {name: address(f"/{name}") for name in ("chats", "projects", "people", "review", "sources")}
    found |= {"overview": address("/"), "latest": address("/search")}
    found |= {
        "the largest chat": address("/read", ref=chats[0].ref),
        "a message in its middle": address("/read", ref=middle.ref),
        "a month of it": address("/read", ref=chats[0].ref, month=f"{middle.ts:%Y-%m}"),
        "the longest talk with an AI": address("/read", ref=talk),
        "the longest coding session": address("/read", ref=session),
        "the busiest person": address("/read", ref=person.ref),
        "a project's file": address("/project", name=project, tab="files", file=changed),
        "search by a person": address("/search", q="install", person=person.name),
        "search for a rare word": address("/search", q="kubernetes"),
        "search for a common word": address("/search", q="install"),
    }
    found |= {
        f"a project's {tab}": address("/project", name=project, tab=tab) for tab in ("brief", "digest", "decisions")
    }
    for hit in archive.search("pelican", source="notes", as_of=as_of).results:
        found["the end of a note of 2 MB"] = address("/read", ref=hit.ref, piece=hit.piece, at=hit.at, mark="pelican")
    return found


def _is_coding(chat):
    return chat.source == "claude-code"


def measure(data, home):
    with Archive(home) as archive:
        events = archive.status().events
        moments = {"today": None, "a tenth ago": events * 9 // 10, "half ago": events // 2, "early": events // 10}
        wanted = {name: pages(archive, moment) for name, moment in moments.items()}
        print(f"{archive.status().items:,} items, {archive.people.find().total:,} people")
    lines = (data / "questions.jsonl").read_text("utf-8").splitlines()
    questions = [json.loads(line)["question"] for line in lines[:: len(lines) // QUESTIONS]][:QUESTIONS]
    with subprocess.Popen([LORELOG, "--home", home, "web", "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        link = re.search(r"http://\S+", server.stdout.readline())[0]
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

        def took(path, moment):
            return timed(lambda: browser.open(f"{link.partition('/?')[0]}{path}&as_of={moment or ''}").read())

        try:
            browser.open(link).read()
            row("ms: first / median of the next 5", *moments)
            for page in wanted["today"]:
                cells = []
                for name, moment in moments.items():
                    first, *later = [took(wanted[name][page], moment) for _ in range(6) if page in wanted[name]] or [0]
                    cells.append(f"{first:.0f} / {statistics.median(later):.0f}" if later else "")
                row(page, *cells)
            asked = [[took(address("/search", q=one), moment) for one in questions] for moment in moments.values()]
            row("a question, once: median / p95", *(f"{statistics.median(one):.0f} / {p95(one):.0f}" for one in asked))
            row(
                f"questions within {TARGET_MS} ms",
                *(f"{sum(ms <= TARGET_MS for ms in one)}/{len(one)}" for one in asked),
            )
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "data", "sessions", "folder":
        parser.add_argument(argument, type=Path)
    given = parser.parse_args()
    work = given.folder.absolute()
    isolate(work)
    if not (work / "home").exists():
        lorelog(work / "home", "import", given.sessions, *corpus.copies(given.data, corpus.MILLION, work))
    if not (work / "notes").exists():
        add_the_rest(work / "home", work / "notes")
    measure(given.data, work / "home")
