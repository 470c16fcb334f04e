"""The baseline: a table of messages, a plain FTS5 table filled by a trigger, and `ORDER BY bm25()`."""

import json
import re
import sys
from datetime import datetime

import apsw

SCHEMA = """
CREATE TABLE messages(id INTEGER PRIMARY KEY, source, chat, number, sender, ts, text, UNIQUE(source, chat, number));
CREATE VIRTUAL TABLE words USING fts5(text, content=messages, content_rowid=id,
    tokenize='unicode61 remove_diacritics 2');
CREATE TRIGGER fill AFTER INSERT ON messages BEGIN INSERT INTO words(rowid, text) VALUES (new.id, new.text); END;
"""


def load(export, path):
    db = apsw.Connection(str(path))
    db.execute("PRAGMA journal_mode = wal; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -64000").fetchall()
    db.execute(SCHEMA + "BEGIN")
    chat = None
    with open(export, encoding="utf-8") as file:
        for count, line in enumerate(file):
            if line.startswith('{"id"'):
                message = json.loads(line.rstrip(",\n"))
                row = chat, message["id"], message["from"], int(message["date_unixtime"]), message["text"]
                db.execute("INSERT OR IGNORE INTO messages VALUES (NULL, 'telegram', ?,?,?,?,?)", row)
            elif found := re.search(r'"id": (\d+), "messages"', line):
                chat = f"chat:telegram/1/{found[1]}"
            if count % 20_000 == 0:
                db.execute("COMMIT; BEGIN")
    db.execute("COMMIT")
    db.close()


def search(db, query, chat=None, source=None, since=None, until=None, sort="relevance"):
    """Every word must match; if nothing has them all, any word, as lorelog does."""
    span = [datetime.fromisoformat(f"{month}-01").timestamp() if month else None for month in (since, until)]
    order = {"relevance": "bm25(words)", "date_asc": "ts", "date_desc": "ts DESC"}[sort]
    statement = f"""
        SELECT m.id, snippet(words, 0, '', '', '', 40) FROM words JOIN messages m ON m.id = words.rowid
        WHERE words MATCH ?1 AND chat = coalesce(?2, chat) AND source = coalesce(?3, source)
            AND ts BETWEEN coalesce(?4, ts) AND coalesce(?5, ts) ORDER BY {order} LIMIT 10"""
    words = [f'"{word}"' for word in re.findall(r"\w+", query)]
    for joiner in (" AND ", " OR "):
        if found := db.execute(statement, (joiner.join(words), chat, source, *span)).fetchall():
            break
    return found


if __name__ == "__main__":
    load(*sys.argv[1:])
