"""Fingerprints of an index that do not depend on row numbers, by which a live index is compared with a replay."""

from hashlib import blake2b

from lorelog.projections import sql, tables

QUERIES = {name: query for projection in tables.declared().values() for name, query in projection.contents.items()}


def of(db: sql.Database) -> dict[str, tuple[int, int]]:
    """The number of rows in each projection, and the sum of their hashes."""
    found = {}
    for name, query in QUERIES.items():
        count = total = 0
        for row in sql.rows(db, query) if isinstance(query, str) else query(db):
            count, total = count + 1, total + int.from_bytes(blake2b(repr(row).encode(), digest_size=16).digest())
        found[name] = count, total
    return found


def differences(live: sql.Database, fresh: sql.Database) -> list[str]:
    try:
        found = of(live)
    except sql.DAMAGE:
        return ["the index file is damaged"]
    return [
        f"{name}: the index has {found[name][0]:,} rows and the replay {count:,}, and their contents differ"
        for name, (count, total) in of(fresh).items()
        if found[name] != (count, total)
    ]
