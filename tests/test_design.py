"""What docs/architecture.md says of the code. The order of the folders is held by import-linter."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from originals import chat, lines, telegram, traces, write

from lorelog.adapters import registry
from lorelog.adapters.chats import message_lines

FOLDERS = {
    name: Path(import_module(f"lorelog.{name}").__path__[0]) for name in "eventlog adapters projections tools".split()
}
MODULES = {
    ".".join(["lorelog", name, *path.relative_to(folder).with_suffix("").parts]): ast.parse(path.read_text("utf-8"))
    for name, folder in FOLDERS.items()
    for path in folder.rglob("*.py")
}
HEAVY = set(
    """chardet ctranslate2 duckdb filelock huggingface_hub imapclient keyring markdown_it mcp numpy
    openpyxl pathspec pypdf selectolax ssl starlette tokenizers tomlkit tqdm vobject watchfiles yaml""".split()
)

TOY_SOURCE = """
from datetime import UTC, datetime
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Client, Place
from lorelog.adapters.reading import places
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, MessageSeen


def home():
    return places.moved_by("TOY_HOME", Path.home() / ".toy")


def read(original):
    chat = refs.chat("toy", refs.LOCAL, original.path.stem)
    yield ChatSeen(ref=chat)
    for number, text in enumerate(original.path.read_text("utf-8").splitlines()[1:]):
        yield MessageSeen(ref=refs.message(chat, number), ts=datetime.now(UTC), role="user", author="Kai", text=text)


ADAPTER = Adapter(
    source="toy",
    kind="agent",
    aliases=("plaything",),
    policy="trash",
    recognises=lambda sample: sample.head.startswith("TOY"),
    read=read,
    places=lambda: [Place(home(), ("*.toy",))],
    variables=("TOY_HOME",),
    clients=lambda: [Client("toy", home(), home() / "mcp.json")],
)
"""
TOY_PROJECTION = """
from lorelog.projections.tables import Projection


def add(db, versions):
    db.executemany("INSERT INTO backwards(rowid, text) VALUES (?, ?)", [(one.id, one.text[::-1]) for one in versions])


def forget(db, versions):
    db.executemany("DELETE FROM backwards WHERE rowid = ?", [(one.id,) for one in versions])


PROJECTION = Projection(
    tables="CREATE VIRTUAL TABLE backwards USING fts5(text)",
    contents={"backwards": "SELECT text FROM backwards"},
    add=add,
    forget=forget,
)
"""
ASK_TOY = """
import json, sys, lorelog
query = "SELECT text FROM backwards WHERE backwards MATCH ? ORDER BY 1"
print(json.dumps(lorelog.Archive(sys.argv[1]).store.read(lambda view: view.db.execute(query, sys.argv[2:]).fetchall())))
"""


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """A copy of the package, which every process of the test runs."""
    package = tmp_path / "site/lorelog"
    for name, folder in FOLDERS.items():
        shutil.copytree(folder, package / name)
    shutil.copy(import_module("lorelog").__file__, package)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    return package


def test_a_new_source_is_one_module_and_one_line(copy, lorelog, home, tmp_path, monkeypatch):
    write(copy / "adapters/agents/toy.py", TOY_SOURCE)
    listed = copy / "adapters/registry.py"
    write(listed, listed.read_text("utf-8").replace("MODULES = (\n", 'MODULES = (\n    "agents.toy",\n'))
    monkeypatch.setenv("TOY_HOME", str(tmp_path / "toys"))
    files = [write(tmp_path / f"toys/{word}.toy", f"TOY\n{word} landed") for word in ("pelican", "heron", "stork")]
    assert lorelog.json("import")["sources"] == {"toy": 3}
    assert lorelog.json("import", write(tmp_path / "export.dat", "TOY\ncrane"), "--source", "toy")["added"] == 1
    (hit,) = lorelog.json("search", "pelican", "--source", "plaything")["results"]
    assert (hit["ref"], hit["title"]) == ("msg:toy/local/pelican/0", "pelican landed")
    (change,) = lorelog.json("setup", "toy", "--yes")["clients"]
    assert change["entry"]["env"] == {"TOY_HOME": str(tmp_path / "toys")} and (tmp_path / "toys/mcp.json").exists()
    state = lorelog.json("sources", "list")["sources"][0]
    assert (state["source"], state["policy"], state["found"]) == ("toy", "trash", [str(tmp_path / "toys")])
    files[0].unlink()
    assert (lorelog.json("import")["deleted"], lorelog.json("search", "pelican")["results"]) == (1, [])
    assert [item["ref"] for item in lorelog.json("trash", "list")["items"]] == [hit["ref"]]
    assert traces("landed", home)
    lorelog("erase", "toy", "--yes")
    assert (lorelog.json("import", "--reread")["added"], traces("landed", home)) == (0, [])


def test_a_new_projection_is_one_module(copy, lorelog, home, tmp_path):
    def backwards(word):
        printed = subprocess.check_output([sys.executable, "-P", "-c", ASK_TOY, home, word[::-1]])
        return [text[::-1] for (text,) in json.loads(printed)]

    notes = [write(tmp_path / f"vault/{n}.md", text) for n, text in enumerate(["pelican", "heron", "stork"])]
    lorelog("import", tmp_path / "vault")
    write(copy / "projections/tables/backwards.py", TOY_PROJECTION)
    lorelog("import", telegram(tmp_path / "result.json", chat(["zanzibar pelican"])))
    assert backwards("pelican") == ["pelican", "zanzibar pelican"]
    notes[0].unlink()
    lorelog("import")
    assert backwards("pelican") == ["zanzibar pelican"]
    lorelog("trash", "restore", lorelog.json("trash", "list")["items"][0]["ref"])
    assert backwards("pelican") == ["pelican", "zanzibar pelican"] and traces("rabiznaz", home)
    lorelog("erase", "msg:telegram/1/77/1", "--yes")
    assert (backwards("pelican"), traces("rabiznaz", home)) == (["pelican"], [])
    assert lorelog.json("rebuild", "--check")["ok"] and lorelog.json("rebuild", "backwards")["ok"]


def test_an_adapters_own_fault_is_not_blamed_on_the_file_and_stops_no_other(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(message_lines.json_lines, "records", lambda *given: {}["typo"])
    broken = write(tmp_path / "a.jsonl", lines({"source": "x", "chat": 1, "ts": 9, "text": "a"}))
    report = archive.ingest(broken, telegram(tmp_path / "result.json", chat(["pelican"])))
    assert (report.added, report.failed) == (1, True)
    assert [problem.cause[:45] for problem in report.problems] == ["lorelog itself failed here (KeyError: 'typo')"]


def imported(statement):
    names = [alias.name for alias in statement.names]
    if isinstance(statement, ast.Import):
        return names
    return [
        f"{statement.module}.{name}" if f"{statement.module}.{name}" in MODULES else statement.module for name in names
    ]


def is_heavy(name):
    """A heavy library, or a module of ours that cannot be imported without one."""
    if name not in MODULES:
        return name.partition(".")[0] in HEAVY
    top = [node for node in MODULES[name].body if isinstance(node, ast.Import | ast.ImportFrom)]
    return any(is_heavy(other) for statement in top for other in imported(statement))


def test_every_folder_of_the_source_is_installed():
    root = Path(__file__).parents[1]
    folders = {
        path.parent.relative_to(root).parts
        for top in ("eventlog", "adapters", "projections", "tools")
        for path in root.glob(f"{top}/**/*.py")
    }
    listed = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert {".".join(("lorelog", *parts)) for parts in folders} == set(listed) - {"lorelog"}


def test_only_heavy_libraries_are_imported_inside_functions():
    late = [
        (module, name)
        for module, tree in MODULES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for statement in ast.walk(function)
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for name in imported(statement)
    ]
    assert late and [(module, name) for module, name in late if not is_heavy(name)] == []


def test_a_search_loads_no_heavy_library_and_no_adapter(lorelog, tmp_path):
    lorelog("import", telegram(tmp_path / "result.json", chat(["pelican"])))
    listing = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from lorelog.tools.cli import main; main()"
    )
    words = lorelog.words("search", "pelican", "--source", "telegram")[1:]
    loaded = subprocess.check_output([sys.executable, "-P", "-c", listing, *words], text=True).splitlines()[-1].split()
    unwanted = HEAVY | {f"lorelog.adapters.{name}" for name in registry.MODULES} | {"lorelog.tools.archive.facade"}
    assert "lorelog.projections.search" in loaded and unwanted.isdisjoint(loaded)


def test_no_sql_on_the_index_stands_outside_the_projections():
    """The positions of an import have a database of their own, and `lorelog sql` has an example in its help."""
    statement = re.compile(r"\b(?:SELECT|INSERT INTO|DELETE FROM|PRAGMA)\b|\bi\.(?:kind|chat|key|id)\b")
    holding = {
        module
        for module, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and statement.search(str(node.value)) and module.startswith("lorelog.tools")
    }
    assert holding == {"lorelog.tools.ingest.positions", "lorelog.tools.cli.auditing"}
