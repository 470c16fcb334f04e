"""Fingerprints of an index that do not depend on row numbers, by which a live index is compared with a replay."""

from hashlib import blake2b

from lorelog.projections import sql
from lorelog.projections.sql import Database

_KEY_OF = "(SELECT key || '/' || since FROM items WHERE id = {})"
_ROWS = {
    "items": """
        SELECT i.key, i.since, i.until, i.kind, i.ts, i.seq, i.length, i.digest, i.variant, i.edited, i.origin,
        i.device,
            i.position, c.ref, s.contact, s.name, s.role, b.name, b.text, b.details
        FROM items i LEFT JOIN chats c ON c.id = i.chat LEFT JOIN senders s ON s.id = i.sender
        LEFT JOIN bodies b ON b.id = i.body""",
    "chats": "SELECT ref, source, items, last_ts FROM chats",
    "people": "SELECT contact, name, role, name_key, items, last_ts FROM senders",
    "marks": "SELECT * FROM marks",
    "links": f"SELECT {_KEY_OF.format('item')}, ordinal, kind, name, target, text FROM mentions",
    "journal": "SELECT * FROM calls",
    "erasures": (
        "SELECT * FROM erased_items UNION ALL SELECT * FROM erased_groups UNION ALL SELECT *, 0 FROM erased_secrets"
    ),
    # Facets are row numbers themselves.
    "search": """
        SELECT * FROM temp.words_terms WHERE term NOT LIKE '§%' UNION ALL
        SELECT * FROM temp.tool_words_terms WHERE term NOT LIKE '§%' UNION ALL
        SELECT id >> 14, sum(items), 0 FROM shelves GROUP BY 1 HAVING sum(items)""",
}
PROJECTIONS = tuple(_ROWS)


def of(db: Database) -> dict[str, tuple[int, int]]:
    """The number of rows in each projection, and the sum of their hashes."""
    for table in ("words", "tool_words"):
        db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{table}_terms USING fts5vocab(main, {table}, row)")
    found = {}
    for name, query in _ROWS.items():
        count = total = 0
        for row in sql.rows(db, query):
            count, total = count + 1, total + int.from_bytes(blake2b(repr(row).encode(), digest_size=16).digest())
        found[name] = count, total
    return found
