"""`setup` gives each tool the hook and the skill in its own shape, and takes them back."""

import json
import shlex
import subprocess
import sys
import tomllib

import json5
import pytest
import yaml
from originals import append, claude_session, turn, write
from systems import WINDOWS, native, needs_posix

from lorelog import Archive
from lorelog.tools.capture.service import HOOK_MODULE
from lorelog.tools.home.layout import Home
from lorelog.tools.setup import clients, hooks, own_files, shell_lines
from lorelog.tools.work import hook

LOADERS = {"yaml": yaml.safe_load, "toml": tomllib.loads, "json": json5.loads}
GROUPED = ("hooks", "SessionStart", -1, "hooks", 0, "command")
NESTED = ("hookSpecificOutput", "additionalContext")
SHELL = "powershell" if WINDOWS else "bash"
SKILL = ".agents/skills/lorelog/SKILL.md"
# The user's own settings, with what is hard to keep.
OWN = [
    ("claude-code", ".claude/settings.json", "{}"),
    ("qwen-code", ".qwen/settings.json", '{"hooks": {"SessionStart": [ // mine, later\n]}}'),
    ("qwen-code", ".qwen/settings.json", ""),
    ("qwen-code", ".qwen/settings.json", "// no more"),
    ("hermes", ".hermes/config.yaml", "days: {2026-01-01: off}"),
    ("claude-code", ".claude/settings.json", '{"hooks": {"SessionStart": []}}'),
    ("codex", ".codex/hooks.json", '{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"mine"}]}]}}'),
    (
        "gemini-cli",
        ".gemini/settings.json",
        '\ufeff{\r\n\t"hooks": { // mine\r\n\t\t"SessionStart": [{"hooks": [{"command": "mine"}]}, // why\r\n]}}\r\n',
    ),
    ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {"sessionStart": [{"command": "mine"} /* why */]}}'),
    ("droid", ".factory/hooks.json", '{"SessionStart": [{"hooks": [{"command": "mine"}]}]}'),
    ("kimi", ".kimi-code/config.toml", '# mine\n[[hooks]]\nevent = "Stop"\ncommand = "mine" # why\n\n[a]\nb = 1\n'),
    ("kimi", ".kimi-code/config.toml", 'hooks = [{ event = "Stop", command = "mine" }] # why\n'),
    ("hermes", ".hermes/config.yaml", "hooks:\n  pre_llm_call:\n    # why\n    - command: mine # so\n\n# next\na: 1\n"),
    ("hermes", ".hermes/config.yaml", "hooks:\r\n  pre_llm_call:\r\n  - command: mine\r\n  other: []\r\n"),
    ("openclaw", ".openclaw/openclaw.json", "{ // mine\n  plugins: { entries: { mine: {} } },\n}\n"),
]


def dig(found, keys):
    for key in keys:
        found = found[key]
    return found


def files(user):
    return {path: path.read_bytes() for path in user.rglob("*") if path.is_file()}


def install(home, name=None, **options):
    return [change.action for change in hooks.install(Home(home), name, write=True, **options)]


@pytest.mark.parametrize(
    ("name", "settings", "command", "field"),
    [
        ("claude-code", ".claude/settings.json", GROUPED, NESTED),
        ("codex", ".codex/hooks.json", GROUPED, NESTED),
        ("gemini-cli", ".gemini/settings.json", GROUPED, NESTED),
        ("qwen-code", ".qwen/settings.json", GROUPED, NESTED),
        ("droid", ".factory/settings.json", GROUPED, NESTED),
        ("cursor", ".cursor/hooks.json", ("hooks", "sessionStart", 0, "command"), ["additional_context"]),
        ("copilot", ".copilot/hooks/lorelog.json", ("hooks", "sessionStart", 0, SHELL), ["additionalContext"]),
        ("kimi", ".kimi-code/config.toml", ("hooks", 0, "command"), ["message"]),
        ("hermes", ".hermes/config.yaml", ("hooks", "pre_llm_call", 0, "command"), ["context"]),
    ],
)
def test_each_tool_finds_the_brief_where_it_looks(name, settings, command, field, archive, home, user):
    archive.ingest(claude_session(user, turn(1, "user", "Mend the pelican's cart")))
    install(home, name)
    line = dig(LOADERS[settings.rpartition(".")[2]]((user / native(settings)).read_text("utf-8")), command)
    words = shlex.split(line.partition(" 2>")[0])
    arguments = words[words.index(HOOK_MODULE) + 1 :]
    assert "Mend the pelican's cart" in dig(hook.answer({"cwd": "/code/shop", "session_id": "1"}, *arguments), field)


def test_the_installed_line_prints_the_brief_whatever_the_home_is_named(user, tmp_path):
    home = tmp_path / ("it's a home & ^ ; дом" if WINDOWS else 'it\'s a "home" $HOME `id` ; дом')
    with Archive(home) as archive:
        archive.ingest(claude_session(tmp_path, turn(1, "user", "Почини тележку")))
    install(home, "droid")  # its line is for the system's own shell
    line = dig(json.loads((user / ".factory/settings.json").read_text("utf-8")), GROUPED)
    printed = subprocess.run(line, shell=True, input=b'{"cwd": "/code/shop"}', capture_output=True).stdout
    assert "Почини тележку" in dig(json.loads(printed), NESTED)


@pytest.mark.parametrize("name", sorted({one.name for one in clients.known() if one.hook or one.skills}))
def test_a_second_run_changes_nothing_and_removing_leaves_no_file(name, home, user):
    assert set(install(home, name)) == {"add"}
    installed = files(user)
    assert set(install(home, name)) == {"none"} and files(user) == installed
    assert set(install(home, name, remove=True)) == {"remove"}
    assert [path for path in user.rglob("*") if path.is_file()] == [] == install(home, name, remove=True)


@pytest.mark.parametrize(("name", "settings", "before"), OWN)
def test_the_users_settings_come_back_byte_for_byte(name, settings, before, home, user):
    path = write(user / native(settings), before)
    clients.register(Home(home), name, write=True)
    assert set(install(home, name)) == {"add"} and b"lorelog" in path.read_bytes()
    letters = iter(path.read_bytes().decode())
    assert all(letter in letters for letter in before)
    assert path.with_name(f"{path.name}.lorelog-backup").read_bytes().decode() == before
    install(home, name, remove=True)
    clients.register(Home(home), name, remove=True, write=True)
    assert files(user) == {path: before.encode()} and set(user.rglob("*")) <= {path, *path.parents}


@pytest.mark.parametrize(("name", "settings", "before"), [one for one in OWN if "mine" in one[2]])
def test_a_moved_home_replaces_the_hook_and_later_edits_stay(name, settings, before, home, user, tmp_path):
    path, comment = write(user / native(settings), before), "// later\n" if settings.endswith("json") else "# later\n"
    install(tmp_path / "first", name)
    append(path, comment)
    assert "update" in install(home, name)
    for backup in path.parent.glob(f"{path.name}.lorelog-backup*"):
        backup.unlink()
    assert not any(str(tmp_path / "first").encode() in text for text in files(user).values())
    install(home, name, remove=True)
    path.with_name(f"{path.name}.lorelog-backup").unlink()
    assert files(user) == {path: (before + comment).encode()}


@needs_posix("POSIX modes, or links for ordinary users")
def test_a_link_stays_a_link_and_a_read_only_file_as_it_is(home, user):
    kept, link = write(user / "dotfiles/codex.json", "{}"), user / ".codex/hooks.json"
    link.parent.mkdir()
    link.symlink_to(kept)
    kept.chmod(0o444)
    assert "read-only" in hooks.install(Home(home), "codex")[0].cause
    assert install(home, "codex")[0] == "failed" and kept.read_text("utf-8") == "{}"
    kept.chmod(0o640)
    assert install(home, "codex")[0] == "add" and HOOK_MODULE in kept.read_text("utf-8")
    install(home, "codex", remove=True)
    assert link.is_symlink() and kept.stat().st_mode & 0o777 == 0o640 and set(files(user)) == {kept, link}


def test_a_variable_that_the_user_put_before_the_command_stays(home, user):
    install(home, "codex")
    path = user / ".codex/hooks.json"
    write(path, path.read_text("utf-8").replace('"command": "', '"command": "LORELOG_HOOK_SECONDS=4 '))
    assert set(install(home, "codex")) == {"none"}


def test_a_toml_table_is_found_after_it_was_indented_and_commented(home, user):
    path = write(user / ".kimi-code/config.toml", "a = 1\n")
    install(home, "kimi")
    write(path, path.read_text("utf-8").replace("]]\n", "]] # brief\n\n  # why\n  ") + "\n# next\n[b]\n")
    assert install(home, "kimi", remove=True)[0] == "remove" and path.read_text("utf-8") == "a = 1\n\n# next\n[b]\n"


def test_droids_hook_is_removed_also_after_the_user_has_begun_a_list_that_hides_it(home, user):
    install(home, "droid")
    path = write(user / ".factory/hooks.json", '{"SessionStart": []}')
    install(home, "droid")
    install(home, "droid", remove=True)
    assert list(files(user)) == [path]


def test_a_skill_that_the_user_edited_is_backed_up(home, user):
    install(home, "zed")
    append(user / SKILL, "mine")
    install(home, "zed", remove=True)
    assert [text[-4:] for text in files(user).values()] == [b"mine"]


def test_what_the_user_added_to_lorelogs_group_stays(home, user):
    install(home, "claude-code")
    path = user / ".claude/settings.json"
    settings = json.loads(path.read_text("utf-8"))
    (group,) = settings["hooks"]["SessionStart"]
    group["hooks"] = [group["hooks"][0] | {"timeout": 9}, {"command": "mine"}, group["hooks"][0]]
    write(path, settings)
    install(home, "claude-code")
    assert dig(json.loads(path.read_text("utf-8")), GROUPED[:-2]) == group["hooks"][:2]
    install(home, "claude-code", remove=True)
    assert dig(json.loads(path.read_text("utf-8")), GROUPED[:-2]) == [{"command": "mine"}]


@pytest.mark.parametrize("before", ['{"hooks": ', "{,}", '{"hooks": []}', '{"hooks": {"SessionStart": [1]}}', b"\xff"])
def test_settings_that_cannot_be_read_are_left_alone(before, home, user):
    path = write(user / ".claude/settings.json", before)
    before = path.read_bytes()
    assert install(home, "claude-code") == ["failed", "add"]
    assert install(home, "claude-code", remove=True) == ["remove"]  # the skill: the settings hold nothing to remove
    assert files(user) == {path: before}


def test_a_client_that_fails_only_when_it_is_written_is_named(lorelog, user):
    write(user / ".cursor", "not a folder")
    done = lorelog("setup", "cursor", "--yes", code=1)
    assert "mcp.json is left" in done.stderr and "hooks.json is left" in done.stderr and "except" in done.stdout


def test_a_skill_that_is_not_lorelogs_is_neither_replaced_nor_removed(home, user):
    path = write(user / SKILL, own_files.SKILL.replace(own_files.MARK, "mine"))
    before = path.read_text("utf-8")
    assert install(home, "zed") == install(home, "zed", remove=True) == ["none"]
    assert path.read_text("utf-8") == before


def test_the_skill_is_one_that_tools_can_list():
    head = yaml.safe_load(own_files.SKILL.split("---")[1])
    assert head["name"] == "lorelog" and len(head["description"]) < 1024


def test_the_shared_skill_stays_while_another_client_uses_it(lorelog, user):
    for name in ("codex", "zed"):
        lorelog("setup", name, "--yes")
    lorelog("setup", "codex", "--remove", "--yes")
    assert (user / SKILL).exists() and not (user / ".codex/hooks.json").exists()
    lorelog("setup", "zed", "--remove", "--yes")
    assert not (user / SKILL).exists()


def test_setup_shows_hooks_asks_about_them_and_removes_them_alone(lorelog, user):
    settings = write(user / ".claude/settings.json", "{}")
    planned = lorelog.json("setup", "--dry-run")["hooks"]
    assert [(one["kind"], one["action"]) for one in planned] == [("hook", "add"), ("skill", "add")]
    assert "left as they are" in lorelog("setup", "claude-code", input="y\nn\n").stdout
    lorelog("setup", "--yes", "--no-service", "--no-hooks")
    assert settings.read_text("utf-8") == "{}"
    connected = files(user)
    assert lorelog("setup", "claude-code", input="\n").stderr.count("[Y/n]") == 1
    assert "SessionStart" in settings.read_text("utf-8")
    lorelog("setup", "--remove-hooks", code=1)
    lorelog("setup", "--remove-hooks", "--yes")
    assert files(user) == connected


def test_a_line_whose_program_is_gone_succeeds_in_silence(tmp_path):
    line = shell_lines.line([str(tmp_path / "gone"), "-P"], "cmd" if WINDOWS else "sh")
    done = subprocess.run(line, shell=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_words_stay_text_in_each_shell():
    words = [sys.executable, "it's ’ $a & %PATH%\\"]
    assert shlex.split(shell_lines.line(words, "none")) == words
    assert " 'it''s ’’ $a & %PATH%\\' " in shell_lines.line(words, "powershell")
    assert ' "it\'s ’ $a & "%"PATH"%"\\\\" ' in shell_lines.line(words, "cmd")
