"""What a release offered keeps working. `offered.txt` has a line for each thing, and lines are only ever added.

At a release, `LORELOG_RECORD=1 tests/run tests/releases/test_interface.py` adds what is new.
"""

import inspect
import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import click
import msgspec
import pytest
from originals import CREW, chat, claude_session, mail, message, telegram, turn, write

import lorelog as package
from lorelog import Archive
from lorelog.tools.cli import lorelog as root

OFFERED = Path(__file__).with_name("offered.txt")
SAID, KAI = "msg:telegram/1/77/1", "contact:telegram/1/2"


def hold(kind, found):
    """A line with `needs` names what a caller must give. It may go, but nothing that was offered may gain one."""
    found, recorded = {f"{kind} {line}" for line in found}, OFFERED.read_text("utf-8").splitlines()
    if os.environ.get("LORELOG_RECORD"):
        OFFERED.write_text("".join(f"{line}\n" for line in sorted({*recorded, *found})), "utf-8")
        return
    released = {line for line in recorded if line.startswith(f"{kind} ")}
    assert released
    assert sorted(line for line in released - found if " needs " not in line) == []
    assert sorted(line for line in found - released if line.partition(" needs ")[0] in released) == []


def command_lines(command, path):
    yield path
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for one in command.params:
        for name in [f"argument {arguments.index(one)}"] if one in arguments else one.opts:
            shape = "flag" if getattr(one, "is_flag", False) else "many" if one.multiple or one.nargs < 0 else "one"
            yield f"{path}: {name} {shape}"
            yield from (f"{path}: {name} = {choice}" for choice in getattr(one.type, "choices", ()))
            if one.required:
                yield f"{path} needs {name}"
    if isinstance(command, click.Group):
        for name in command.list_commands(click.Context(command)):
            yield from command_lines(command.get_command(click.Context(command), name), f"{path} {name}")


def test_commands_and_options_stay():
    hold("command", command_lines(root, "lorelog"))


@pytest.fixture
def filled(archive, home, user, tmp_path):
    """Something of everything, so that no list in an answer is empty. Returns the refs that commands need."""
    claude_session(user, turn(1, "user", f"pelican sk-{'b' * 30}"), {"type": "from-the-future"})
    write(tmp_path / "files/a.txt", "attached")
    telegram(tmp_path / "result.json", chat([message(1, "pelican", file="files/a.txt"), "heron", "stork"]))
    notes = {"Plan.md": f"pelican #birds [[Kai Sample]] [[Other]] {SAID}", "Old.md": "[[Plan]]", "Gone.md": "crane"}
    for name, text in notes.items():
        write(tmp_path / "vault" / name, text)
    write(tmp_path / "Maildir/cur/1", mail(1, "pelican").as_bytes())
    (tmp_path / "Maildir/new").mkdir()
    archive.ingest(tmp_path / "result.json", tmp_path / "vault", tmp_path / "Maildir")
    (tmp_path / "vault/Gone.md").unlink()
    (tmp_path / "vault/Old.md").rename(tmp_path / "vault/Other.md")
    archive.ingest()
    write(tmp_path / "vault/Other.md", "ibis [[Plan]]")
    archive.ingest()
    cited = {"about": [KAI], "evidence": [SAID]}
    made = {kind: archive.entries.add(kind, kind, **cited).ref for kind in ("note", "task", "memory", "fact")}
    for kind in ("organization", "project", "meeting"):
        made[kind] = archive.entries.add(kind, kind, members=[KAI], **cited).ref
    with Archive(home, client="helper") as agent:
        made |= {word: agent.entries.propose("fact", word, [SAID]).ref for word in ("right", "wrong", "open")}
        agent.note_call("memex_search", 0, "ok")
    return made | {
        "document": archive.search("ibis").results[0].ref,
        "gone": archive.forgetting.trash()[0].ref,
        "folder": archive.sources.folders()[0].id,
        "said": SAID,
        "chat": CREW,
        "kai": KAI,
    }


def fields(value, path):
    """The path and type of every value. A null says only that the field is there."""
    yield path
    if isinstance(value, dict):
        for name, inner in value.items():
            # These are keyed by data: devices and file names.
            if not path.endswith((".positions", ".sha256")):
                yield from fields(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")
    elif value is not None:
        yield f"{path} is {type(value).__name__}"


ASKED = """
    import --reread; import nowhere; search pelican --full; search zebra; recent; ask pelican; brief; overview; chats
    projects; show {said}; show {chat}; show {kai}; show {document}; show {fact}; export {chat}; history {document}
    diff {document}; links {document}; archive {chat}; archive {chat} --undo; status; doctor pelican; service status
    service uninstall; model status; model remove; setup --dry-run; setup cursor --yes; setup --yes --no-service
    sources; sources list; sources disable codex; sources enable codex; sources exclude codex --chat x --project y
    sources include codex --chat x; sources policy codex keep; folders add vault; folders list
    folders attach {folder} vault; mail add work --host localhost --password-env NONE; mail list; mail remove work
    people list; people show {kai}; people choose; people choose Kai {kai}
    people link {kai} contact:mail/local/kai@example.org; people unlink {kai}; tag add {said} x; tag list
    tag list {said}; tag remove {said} x; task done {task} --undo; proposals list; proposals accept {right}
    proposals reject {wrong}; agents log; agents report; log show --limit 1000; log verify; rebuild; rebuild --check
    sql FROM(SELECT(1)); snapshot out; key key.txt; backup backup; log repair --from backup; sync shared; sync --stop
    secrets; secrets --erase; secrets --erase --yes; trash list; trash restore {gone}; trash empty
    erase {said} --dry-run; erase {said} --yes; folders remove {folder}
    --home restored restore backup; --home demo demo
"""


def test_json_fields_stay(filled, lorelog, tmp_path):
    kinds = ("note", "task", "memory", "fact", "organization", "project", "meeting")
    asked = [f"{kind} {what}" for kind in kinds for what in ("add x", "list", f"show {{{kind}}}", f"edit {{{kind}}} y")]
    found = set()
    for command in [*asked, *re.split(r"\s*[;\n]\s*", ASKED.strip())]:
        words = lorelog.words(*command.format(**filled).split(), "--json")
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, input="")
        found.update(fields(json.loads(done.stdout), f"{command}: "))
    hold("json", map(str.strip, found))


def test_mcp_tools_and_parameters_stay(lorelog):
    async def listed(agent):
        return (await agent.client.list_tools()).tools

    found = []
    for tool in lorelog.as_agent(listed):
        found += [tool.name, *(f"{tool.name} needs {name}" for name in tool.input_schema.get("required", ()))]
        for name, schema in tool.input_schema["properties"].items():
            found.append(f"{tool.name}: {name} is {schema['type']}, {json.dumps(schema.get('default'))} by default")
            found += [f"{tool.name}: {name} = {choice}" for choice in schema.get("enum", ())]
    hold("mcp", found)


def method_lines(owner, path):
    for name in dir(owner):
        if name.startswith("_") or name in ("store", "home"):
            continue
        member = getattr(owner, name)
        yield f"{path}.{name}"
        if inspect.ismethod(member):
            yield from parameter_lines(member, f"{path}.{name}")
        elif path == "Archive":
            yield from method_lines(member, f"{path}.{name}")


def parameter_lines(function, path):
    for number, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{path}: {one.kind.description}"
            continue
        yield f"{path}: {one.name}"
        if one.kind == one.POSITIONAL_OR_KEYWORD:
            yield f"{path}: {one.name} at {number}"
        if one.default is one.empty:
            yield f"{path} needs {one.name}"
        elif not callable(one.default):
            yield f"{path}: {one.name} = {one.default!r}"


def attributes(value, path):
    yield path
    if isinstance(value, list):
        for inner in value:
            yield from attributes(inner, f"{path}[]")
    elif isinstance(value, msgspec.Struct):
        for name in dir(value):
            if not name.startswith("_"):
                yield from attributes(getattr(value, name), f"{path}.{name}")


def test_the_python_api_stays(filled, archive):
    where = {"source": "telegram", "project": None, "chat": CREW, "person": KAI, "tag": None, "role": "user"}
    where |= {"since": "2026-03", "until": "2026-04", "archived": True}
    results = {
        "ingest": archive.ingest("nowhere"),
        "search": archive.search("pelican", **where),
        "recent": archive.recent(**where),
        "ask": archive.ask("pelican", **where),
        "chats": archive.chats(**where),
        "projects": archive.projects(),
        "show": [archive.show(filled[name], context=1) for name in ("said", "chat", "kai", "document", "fact")],
        **{name: getattr(archive, name)(filled["document"]) for name in ("history", "diff", "links")},
        **{name: getattr(archive, name)() for name in ("overview", "status", "doctor", "brief", "calls")},
    }
    found = [f"lorelog.{name}" for name in [*package.__all__, "__version__"] if getattr(package, name)]
    found += ["Archive", *parameter_lines(Archive, "Archive"), *method_lines(archive, "Archive")]
    found += [line for name, result in results.items() for line in attributes(result, f"Archive.{name}()")]
    hold("python", found)


def test_python_dash_m_runs_the_command(lorelog):
    printed = subprocess.check_output([sys.executable, "-P", "-m", "lorelog", *lorelog.words("chats", "--json")[1:]])
    assert json.loads(printed) == {"chats": []}


def test_web_routes_and_their_fields_stay(filled, lorelog):
    process = lorelog.start("web", "--no-open", stdout=subprocess.PIPE, text=True)
    site, token = re.search(r"(http://\S+)/\?(token=\S+)", process.stdout.readline()).groups()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

    def fetch(path, form=None):
        body = form and urllib.parse.urlencode(form).encode()
        with opener.open(urllib.request.Request(f"{site}{path}", body, {"Origin": site})) as answer:
            return answer.read().decode()

    pages = ["/", "/search?q=pelican", "/chats", "/people", "/review", "/file?ref={said}&n=0"]
    pages += [f"/read?ref={{{name}}}" for name in ("said", "chat", "kai", "document", "fact")]
    pages += ["/static/page.css", "/static/page.js", "/static/icon.svg"]
    fetch(f"/?{token}")
    found = []
    for page in pages:
        names = re.findall(r'<(?:input|select|textarea|button)[^>]* name="(\w+)"', fetch(page.format(**filled)))
        found += [page, *(f"{page}: {name}" for name in names)]
    hold("web", found)
    for name in ("source", "project", "person", "tag", "chat"):
        assert f"ref={SAID}" not in urllib.parse.unquote(fetch(f"/search?q=pelican&{name}=slack"))
    for narrowed in ("since=2026-04", "until=2026-02", "as_of=2020-01"):
        assert f"ref={SAID}" not in urllib.parse.unquote(fetch(f"/search?q=pelican&{narrowed}"))
    assert f"ref={SAID}" in urllib.parse.unquote(fetch("/search?q=pelican&source=telegram&all=1&sort=date_asc"))
    for action, ref in (("accept", "right"), ("reject", "wrong"), ("done", "task"), ("restore", "gone")):
        fetch("/decide", {"action": action, "ref": filled[ref]})
    fetch("/decide", {"action": "choose", "ref": filled["document"], "name": "Kai", "person": KAI})
    fetch("/decide", {"action": "link", "ref": f"{KAI} contact:mail/local/kai@example.org"})
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch("/nowhere")


def test_config_keys_stay(lorelog, home):
    """A key that lorelog does not know is an error, so the file would be refused if one of its keys went."""
    write(home / "config.toml", OFFERED.with_name("config.toml").read_text("utf-8"))
    assert [account["name"] for account in lorelog.json("mail", "list")["accounts"]] == ["work", "~/Maildir"]
    write(home / "config.toml", OFFERED.with_name("config.toml").read_text("utf-8").replace("oauth", "oauth2"))
    lorelog("mail", "list", code=1)
