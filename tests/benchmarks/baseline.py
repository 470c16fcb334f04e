"""The baselines: a table of messages with a plain FTS5 table or Tantivy, asked for any word of a question.

`python baseline.py NAME FOLDER FILE...` fills one, in a process of its own.
"""

import re
import sys
from pathlib import Path

import apsw
import corpus

from lorelog.projections.text.word_forms import STOP_WORDS

_PLAIN = """
CREATE TABLE messages(id INTEGER PRIMARY KEY, ref UNIQUE, project, ts, text);
CREATE VIRTUAL TABLE words USING fts5(text, content=messages, content_rowid=id, tokenize=porter);
CREATE TRIGGER fill AFTER INSERT ON messages BEGIN INSERT INTO words(rowid, text) VALUES (new.id, new.text); END;
"""


def rows(paths):
    for one in (one for path in paths for one in corpus.lines(path)):
        yield f"msg:{one['source']}/local/{one['chat']}/{one['id']}", one.get("project", ""), one["ts"], one["text"]


def keywords(question):
    return [word for word in re.findall(r"[a-z0-9]+", question.text.lower()) if word not in STOP_WORDS]


def plain_fts5(folder, new=None):
    db = apsw.Connection(str(folder / "plain.db"))
    if new:
        with db:
            db.execute(_PLAIN)
            db.executemany("INSERT OR IGNORE INTO messages VALUES (NULL,?,?,?,?)", new)
    query = """
        SELECT ref, m.text FROM words JOIN messages m ON m.id = words.rowid
        WHERE words MATCH ? AND project = coalesce(?, project) ORDER BY bm25(words) LIMIT 10"""

    def ask(question):
        any_word = " OR ".join(f'"{word}"' for word in keywords(question))
        return db.execute(query, (any_word, question.where.get("project"))).fetchall()

    return ask


def with_tantivy(folder, new=None):
    import tantivy

    fields = tantivy.SchemaBuilder()
    for name, tokenizer in ("ref", "raw"), ("project", "raw"), ("text", "en_stem"):
        fields.add_text_field(name, stored=True, tokenizer_name=tokenizer)
    index = tantivy.Index(schema := fields.build(), path=str(folder))
    if new:
        writer = index.writer(128_000_000, 1)
        for ref, project, _, text in new:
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


METHODS = {method.__name__: method for method in (plain_fts5, with_tantivy)}

if __name__ == "__main__":
    name, folder, *paths = sys.argv[1:]
    METHODS[name](Path(folder), rows(paths))
