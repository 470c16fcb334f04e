"""Snapshots."""

import hashlib
import json
import re
from contextlib import closing

import apsw
import duckdb
import pytest
from originals import (
    chat,
    telegram,
    write,
)

from lorelog import LorelogError


@pytest.mark.parametrize("form", ["parquet", "sqlite", "markdown"])
def test_the_same_position_gives_the_same_snapshot(filled, tmp_path, form):
    first = filled.copies.snapshot(tmp_path / "first", form)
    filled.ingest(write(tmp_path / "vault/Plan.md", "changed"))
    filled.audit.rebuild()
    assert (
        filled.copies.snapshot(tmp_path / "again", form, as_of=first.position)
        == first
        != filled.copies.snapshot(tmp_path / "now", form)
    )
    with pytest.raises(LorelogError, match="overwrites nothing"):
        filled.copies.snapshot(tmp_path / "first", form)


def test_snapshots_open_in_other_programs_and_obey_filters(filled, tmp_path):
    filled.copies.snapshot(tmp_path / "p", person="Mira")
    assert duckdb.execute(
        "SELECT text, year(ts) FROM read_parquet(?)", [str(tmp_path / "p/messages.parquet")]
    ).fetchall() == [("heron at the lake", 2026)]
    for name, digest in json.loads((tmp_path / "p/manifest.json").read_text("utf-8"))["sha256"].items():
        assert hashlib.sha256((tmp_path / "p" / name).read_bytes()).hexdigest() == digest
    filled.copies.snapshot(tmp_path / "s.db", "sqlite", source="notes")
    with closing(apsw.Connection(str(tmp_path / "s.db"))) as db:
        assert db.execute("SELECT (SELECT count(*) FROM messages), count(*) FROM documents").get == (0, 3)


def test_every_link_in_a_vault_leads_to_a_file_and_no_title_escapes_it(filled, tmp_path):
    import yaml

    title = '../../x: "[[y]]"\n---\nCON'
    filled.ingest(telegram(tmp_path / "odd.json", chat(["hi"], 90, title), chat(["ho"], 91, title)))
    filled.copies.snapshot(tmp_path / "out", "markdown")
    files = {
        path.relative_to(tmp_path / "out").as_posix()[:-3]: path.read_text("utf-8")
        for path in (tmp_path / "out").rglob("*.md")
    }
    links = [
        link
        for name, text in files.items()
        if " x " not in f" {name.rpartition('/')[2]}"
        for link in re.findall(r"\[\[([^]|#]+)(?:#(\^\w+))?", text)
    ]
    assert len(links) > 12 and any(block for _, block in links)
    for target, block in links:
        assert any(f"/{name}".endswith(f"/{target}") and block in text for name, text in files.items()), target
    assert [
        yaml.safe_load(text.split("\n---\n")[0])["title"]
        for name, text in files.items()
        if name.startswith("Chats/telegram/x")
    ] == [title] * 2
