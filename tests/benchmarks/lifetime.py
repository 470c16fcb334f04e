"""Recall and speed in a lifetime's archive, beside plain FTS5 and Tantivy in the same run.

python tests/benchmarks/lifetime.py DATA SESSIONS FOLDER

DATA holds the archive as `*.jsonl.zst`, `questions.jsonl` and `coding-questions.jsonl`. SESSIONS holds the Claude Code
sessions that the coding questions are about. What FOLDER already holds is used again. It needs `pip install tantivy`.
"""

import argparse
import json
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path

import apsw
import questions
import tantivy
import zstandard
from measuring import isolate, megabytes, p95, row

from lorelog import Archive
from lorelog.projections.text.word_forms import STOP_WORDS

PLAIN = """
CREATE TABLE messages(id INTEGER PRIMARY KEY, ref UNIQUE, project, ts, text);
CREATE VIRTUAL TABLE words USING fts5(text, content=messages, content_rowid=id, tokenize=porter);
CREATE TRIGGER fill AFTER INSERT ON messages BEGIN INSERT INTO words(rowid, text) VALUES (new.id, new.text); END;
"""


def messages(data, spoken):
    for path in sorted(data.glob("*.jsonl.zst")):
        with zstandard.open(path, "rt", encoding="utf-8") as lines:
            for one in map(json.loads, lines):
                yield (
                    f"msg:{one['source']}/local/{one['chat']}/{one['id']}",
                    one.get("project", ""),
                    one["ts"],
                    one["text"],
                )
    yield from ((one.ref, "", 0, one.text) for one in spoken)


def keywords(question):
    return [word for word in re.findall(r"[a-z0-9]+", question.text.lower()) if word not in STOP_WORDS]


def plain_fts5(folder, rows):
    db = apsw.Connection(str(folder / "plain.db"))
    if rows:
        with db:
            db.execute(PLAIN)
            db.executemany("INSERT OR IGNORE INTO messages VALUES (NULL,?,?,?,?)", rows)
    query = """
        SELECT ref, m.text FROM words JOIN messages m ON m.id = words.rowid
        WHERE words MATCH ? AND project = coalesce(?, project) ORDER BY bm25(words) LIMIT 10"""

    def ask(question):
        any_word = " OR ".join(f'"{word}"' for word in keywords(question))
        return db.execute(query, (any_word, question.where.get("project"))).fetchall()

    return ask


def with_tantivy(folder, rows):
    fields = tantivy.SchemaBuilder()
    for name, tokenizer in ("ref", "raw"), ("project", "raw"), ("text", "en_stem"):
        fields.add_text_field(name, stored=True, tokenizer_name=tokenizer)
    index = tantivy.Index(schema := fields.build(), path=str(folder))
    if rows:
        writer = index.writer(128_000_000, 1)
        for ref, project, _, text in rows:
            writer.add_document(tantivy.Document(ref=ref, project=project, text=text))
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
    searcher = index.searcher()

    def ask(question):
        needed = [index.parse_query(" ".join(keywords(question)), ["text"])]
        needed += [tantivy.Query.term_query(schema, "project", project) for project in question.where.values()]
        query = tantivy.Query.boolean_query([(tantivy.Occur.Must, part) for part in needed])
        found = (searcher.doc(address) for _, address in searcher.search(query, 10, count=False).hits)
        return [(document["ref"][0], document["text"][0]) for document in found]

    return ask


def lorelog(folder, paths):
    archive = Archive(folder)
    if paths:
        archive.ingest(*paths)

    def ask(question):
        whole = isinstance(question.evidence, str)
        found = archive.search(question.text, group=False, by="words", full=whole, **question.where).results
        return [(one.ref, one.text) for one in found]

    return ask


def built(method, folder, source):
    """The way to ask it, and the seconds of CPU that the import took."""
    is_new, start = not folder.exists(), time.process_time()
    folder.mkdir(exist_ok=True)
    return method(folder, source if is_new else None), f"{time.process_time() - start:.0f} s" if is_new else ""


def main(data, sessions, folder):
    methods = {"lorelog": built(lorelog, folder / "lorelog", [*sorted(data.glob("*.jsonl.zst")), sessions])}
    spoken = Archive(folder / "lorelog").recent(source="claude-code", limit=100_000, full=True).results
    for method in plain_fts5, with_tantivy:
        methods[method.__name__] = built(method, folder / method.__name__, messages(data, spoken))
    asked = questions.load(data) + questions.coding(data / "coding-questions.jsonl", "six")
    recalls, times = defaultdict(list), defaultdict(list)
    for question in asked:  # by turns, so that a busy moment of the machine falls on all alike
        for name, (ask, _) in methods.items():
            start = time.process_time()
            found = ask(question)
            times[name].append((time.process_time() - start) * 1000)
            recalls[name, question.set].append(question.recall([question.is_answered_by(*hit) for hit in found]))
    sets = list(dict.fromkeys(question.set for question in asked))
    row("method", *sets, "a question, median / p95", "import", "on disk")
    for name, (_, seconds) in methods.items():
        shares = (f"{statistics.mean(recalls[name, one]):.3f}" for one in sets)
        speed = f"{statistics.median(times[name]):.1f} / {p95(times[name]):.1f} ms"
        row(name, *shares, speed, seconds, f"{megabytes(folder / name):.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in "data", "sessions", "folder":
        parser.add_argument(argument, type=Path)
    given = parser.parse_args()
    isolate(given.folder.absolute())
    main(given.data, given.sessions, given.folder.absolute())
