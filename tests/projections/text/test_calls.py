"""What a call or a result says, in the shapes of each tool."""

import json
import random

import pytest

from lorelog.projections.text import calls, outputs, prompts

PATCH = (
    "*** Begin Patch\n*** Add File: new.py\n+x\n*** Update File: a.py\n@@\n-1\n+2\n*** Update File: b.py\n"
    "*** Move to: c.py\n@@\n-3\n*** Delete File: d.py\n*** End Patch"
)
PATCHED = "write new.py, edit a.py, delete b.py, write c.py, delete d.py"


def call(name, arguments):
    return calls.parse(f"{name} {arguments if isinstance(arguments, str) else json.dumps(arguments)}")


def touched(name, arguments):
    return ", ".join(f"{touch.action.name} {touch.path}" for touch in call(name, arguments).touches)


@pytest.mark.parametrize(
    ("name", "arguments", "touches"),
    [
        ("Read", {"file_path": "/a/b.py"}, "read /a/b.py"),
        ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "1"}, {"old_string": "2"}]}, "edit a, edit a"),
        ("write", {"filePath": "C:\\a\\..\\b.txt", "content": ""}, "write C:\\b.txt"),
        ("read_file_v2", {"target_file": "./src/a.ts"}, "read src/a.ts"),
        ("read_files", {"files": [{"path": "a"}, {"path": "b"}]}, "read a, read b"),
        ("read_many_files", {"paths": ["a", "b"]}, "read a, read b"),
        ("tool", {"tool": "newFileCreated", "path": "a"}, "write a"),
        ("developer__text_editor", {"command": "view", "path": "a"}, "read a"),
        ("developer__text_editor", {"command": "write", "path": "a"}, "write a"),
        ("copilot_replaceString", {"filePath": "file:///a%20b"}, "edit /a b"),
        ("mcp__filesystem__write_file", {"path": "a"}, "write a"),
        ("apply_patch", PATCH, PATCHED),
        ("apply_patch", {"patchText": PATCH}, PATCHED),
        ("shell", {"command": ["apply_patch", PATCH]}, PATCHED),
        ("exec_command", {"cmd": f"apply_patch <<'END'\n{PATCH}\nEND"}, PATCHED),
        ("exec", f"await tools.apply_patch({json.dumps(PATCH)})", PATCHED),
        ("exec", 'await tools.exec_command({cmd: "rm \\"a b\\""})', "delete a b"),
        ("shell", {"command": ["bash", "-lc", "sed -n 1,9p a.py"], "workdir": "/w"}, "read /w/a.py"),
        ("Grep", {"path": "a", "pattern": "x"}, ""),
        ("Edit", "{broken", ""),
    ],
)
def test_the_files_of_a_call(name, arguments, touches):
    assert touched(name, arguments) == touches


@pytest.mark.parametrize(
    ("line", "touches"),
    [
        ("rm -rf a 'b c' *.o $X", "delete a, delete b c"),
        (
            "cd src && git mv a b; (cd /tmp; touch c); cp d lib/",
            "delete src/a, write src/b, write /tmp/c, write src/lib/d",
        ),
        ("make >log 2>&1 || echo x >> notes 2>/dev/null", "write log, edit notes"),
        ("cat > a.py <<'EOF'\nrm b\nx > y\nEOF\nrm c", "write a.py, delete c"),
        ("sed -i '' -e s/a/b/ x; sed -i.bak s/a/b/ y; head -n 5 z", "edit x, edit y, read z"),
        ('echo "rm a; cat b > c" # rm d', ""),
        ("git rm --cached a; python -c 'print(1 << 2)'", ""),
        ("sudo X=1 bash -c 'rm a'", "delete a"),
    ],
)
def test_the_files_of_a_command(line, touches):
    assert touched("Bash", {"command": line}) == touches


@pytest.mark.parametrize(
    ("line", "messages"),
    [
        ("git add . && git commit -qm 'Fix it' -m Why", ["Fix it\n\nWhy"]),
        (
            'git -C x commit -m "$(cat <<\'EOF\'\nSay "no"; twice\n\nBody\nEOF\n)" && git push',
            ['Say "no"; twice\n\nBody'],
        ),
        ("git commit -F - <<EOF\nИсправить\nEOF", ["Исправить"]),
        ("git commit --amend --no-edit; git merge --abort; git log -m x", [""]),
        ("echo 'git commit -m no'", []),
    ],
)
def test_the_commits_of_a_command(line, messages):
    assert call("Bash", {"command": line}).commit_messages == messages


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ("Exit code 127\nbash: x: not found", 127),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nExit Code: 3\nmore", 0),
        ("Chunk ID: a\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\n", 2),
        ('{"output": "a", "metadata": {"exit_code": 1}}', 1),
        ("Output: a\nExit Code: 1\nProcess Group PGID: 7", 1),
        ("Output: a\nProcess Group PGID: 7", 0),
        ("a\n<exited with exit code 4>", 4),
        ("a\n\nCommand exited with code 5", 5),
        ("the log says\nExit code 1\nand goes on", None),
    ],
)
def test_how_a_command_ended(result, code):
    assert outputs.read(result).code == code


@pytest.mark.parametrize(
    "end",
    ["1 failed, 2 passed in 0.12s", "FAILED (errors=1)", "FAIL", "error: could not compile `a`", "Found 2 errors."],
)
def test_a_runner_s_last_line_tells_a_failure(end):
    printed = outputs.read(f"<bash-stdout>...\n{end}</bash-stdout><bash-stderr></bash-stderr>")
    assert (printed.text, printed.ends_in_failure) == (f"...\n{end}", True)
    assert not outputs.read(f"{end}\n3 passed in 0.1s").ends_in_failure


def test_a_file_is_known_from_the_caption_of_its_call():
    (touch,) = call("copilot_readFile", "Reading [](file:///c%3A/My%20Shop/a.py#1-9)").touches
    assert touch.path == "c:/My Shop/a.py"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        *[
            (text, "thanks")
            for text in ("Excellent work, thank you!", "Спасибо, всё работает", "ok thanks", "👍", "LGTM")
        ],
        *[(text, "thanks") for text in ("Thanks, that fixed it!", "Thanks a lot for sorting out the cache. Bye")],
        *[(text, "thanks") for text in ("Спасибо, всё получилось!", "Ага, понял, спасибо за разбор логов")],
        *[(text, "") for text in ("Thanks for that, add a test", "thanks for this but it fails", "Спасибо, удали лог")],
        *[(text, "nod") for text in ("yes please", "Go ahead", "да, давай", "great, continue", "Implement the plan.")],
        *[(text, "") for text in ("thanks, now add tests", "use pnpm", "Is it done?", "не работает", "no", "2")],
    ],
)
def test_thanks_and_nods_are_no_requests(text, kind):
    assert (prompts.is_thanks(text), prompts.is_nod(text)) == (kind == "thanks", kind == "nod")


def test_no_text_breaks_the_reading():
    chance = random.Random(1)
    pieces = [
        *"'\"\\;|&()<>\n $#",
        "<<E",
        "<<7",
        "\nE\n",
        "git ",
        "commit ",
        "-m",
        "-C ",
        "cd ",
        "mv ",
        "sed ",
        "a",
        PATCH,
    ]
    values = [None, 1, [], [None], {}, {"path": 1}, [[1]], "", PATCH]
    for _ in range(3000):
        line = "".join(chance.choices(pieces, k=chance.randrange(12)))
        keys = chance.sample(["command", "commands", "path", "edits", "files", "cwd", "tool", "input", "code"], 3)
        odd = call(chance.choice(["Bash", "Edit", "tool", "Read"]), {key: chance.choice(values) for key in keys})
        for parsed in (call("Bash", {"command": line}), call("apply_patch", line), odd):
            assert all(touch.path for touch in parsed.touches) and isinstance(parsed.commit_messages, list), line
