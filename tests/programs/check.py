"""Has real AI tools write a session against a scripted model, and compares lorelog's reading with the script.

The session must start with the brief, list the skill, and get no new brief when it is resumed. Another one must
get by with a hook whose Python is gone.

    python tests/programs/check.py FOLDER [PROGRAM...]

The newest version of each is installed into FOLDER, unless one is there. It needs git, npm and Node.js 24.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import script
import zstandard
from endpoint import SENT, WRITTEN, offered, serving
from originals import write
from programs import PROGRAMS

from lorelog.eventlog.dialogue import QUOTED_MARK


def installed(folder, program):
    """The folder with the program's command."""
    if not folder.exists() and program.registry == "npm":
        subprocess.run(["npm", "install", "--global", "--prefix", folder, program.package], check=True)
    elif not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", program.package], check=True)
    return folder / "bin"


class Trial:
    """One tool in a HOME of its own, with a project and an archive that holds a message and an earlier session."""

    def __init__(self, folder, commands):
        shutil.rmtree(folder, ignore_errors=True)
        self.folder, self.home, self.project = folder, folder / "home", folder / "home/tides"
        self.variables = {"HOME": str(self.home), "PATH": f"{commands}{os.pathsep}{os.environ['PATH']}"}
        self.variables |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "DO_NOT_TRACK": "1", "PWD": str(self.project)}
        write(self.project / "tides.txt", script.OUTPUT + "\n")
        write(self.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.org\n")
        self.run("sh", "-c", "git init -q -b harbour && git add . && git commit -qm Start")
        line = {"source": "signal", "chat": "home", "ts": "2026-01-01", "text": script.ARCHIVED}
        self.lorelog("import", write(folder / "earlier.jsonl", json.dumps(line)))
        earlier = {"sessionId": "1", "workspaceDirectory": str(self.project), "title": "Earlier"}
        history = [{"message": {"role": "user", "content": script.EARLIER}, "contextItems": []}]
        self.lorelog("import", write(folder / "earlier.json", json.dumps(earlier | {"history": history})))

    def run(self, *words, given=""):
        options = {"env": self.variables, "cwd": self.project, "input": given, "timeout": 240}
        done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
        with (self.folder / "output.txt").open("a") as log:
            print("$", *words, f"\n{done.stdout}{done.stderr}", file=log)
        return done.stdout

    def lorelog(self, *words):
        return json.loads(self.run(sys.executable, "-P", "-m", "lorelog", *words, "--json"))

    def events(self):
        for segment in sorted(self.home.glob(".lorelog/log/*/*.zst")):
            with zstandard.open(segment, "rt", encoding="utf-8") as lines:
                yield from map(json.loads, lines)


def wrong_figures(events, program, model):
    failed = [one["text"] for one in events if one.get("failed")]
    if program.takes_mcp and (len(failed) != 1 or "neaps.txt" not in failed[0]):
        yield f"the failed calls are {failed}"
    if program.records_branch and not any(one.get("branch") == "harbour" for one in events):
        yield "the branch is missing"
    tokens = next((one["tokens"] for one in reversed(events) if one.get("tokens")), [])
    counted = tuple(sum(one.get(name, 0) for one in tokens) for name in ("input", "output"))
    # Some tools count their requests for a title too.
    right = [(SENT * number, WRITTEN * number) for number in range(len(model.said), len(model.requests) + 1)]
    if not (all(counted) if program.estimates_tokens else counted in right):
        yield f"the tokens of {len(model.said)} answers are {tokens}"


def wrong_start(model, program):
    if (copies := model.most_copies("Repaint the lighthouse")) != program.takes_hook:
        yield f"the brief reached the model {copies} times"
    if any("lighthouse" in json.dumps(request) for request in model.requests if not offered(request)):
        yield "the brief is in the request for a title"
    copies = next(filter(None, map(model.most_copies, script.SKILL)), 0)
    if program.takes_mcp and copies != 1:
        yield f"the skill is listed {copies} times"


def differences(trial, program, model):
    yield from wrong_start(model, program)
    report = trial.lorelog("import")
    imported = json.dumps([event for event in trial.events() if "continue/" not in event.get("ref", "")])
    if QUOTED_MARK in imported or "lighthouse" in imported:
        yield "the brief was imported"
    yield from (f"problem: {problem['cause']}" for problem in report["problems"])
    yield from (f"unknown record: {name}" for name in report["unknown"])
    chats = trial.lorelog("chats", "--source", program.source)["chats"]
    if len(chats) != 1:
        yield f"{len(chats)} chats"
        return
    if chats[0]["project"] != str(trial.project):
        yield f"the project is {chats[0]['project']}"
    said = [(one["role"], one["text"]) for one in trial.lorelog("show", chats[0]["ref"])["messages"]]
    if said != [("user", script.PROMPT), *(("assistant", text) for text in model.said)] or not model.said:
        yield f"the transcript is {said}"
    work = trial.lorelog("show", chats[0]["ref"], "--tools")["messages"]
    calls, results = ([one["text"] for one in work if one["kind"] == kind] for kind in ("tool_call", "tool_result"))
    if program.takes_mcp:
        for wanted, among in (("cat tides.txt", calls), ("cat neaps.txt", calls), (script.OUTPUT, results)):
            if sum(wanted in text for text in among) != 1:
                yield f"`{wanted}` is not in the tool work exactly once"
        if not model.was_answered:
            yield "it did not call the MCP server"
    elif not any("noted.txt" in one["text"] for one in work if one["kind"] != "text"):
        yield "the edit is not in the tool work"
    if any(script.ARCHIVED in one["text"] or "spare key" in one["text"] for one in work):
        yield "the question to the archive, or its answer, was imported"
    yield from wrong_figures(list(trial.events()), program, model)
    again = trial.lorelog("import", "--reread")
    if again["added"] or again["changed"]:
        yield "a second reading differs from the first"


def converse(trial, program, model, *, resume="", python=sys.executable):
    with serving(model) as address:
        variables, words = program.prepare(trial.home, address)
        words[-1:-1] = resume.split()
        # Whatever a tool would send elsewhere comes to the endpoint, which refuses it.
        proxies = {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1,localhost"}
        trial.variables |= variables | proxies | {name.upper(): value for name, value in proxies.items()}
        trial.variables |= {"NODE_USE_ENV_PROXY": "1", "LORELOG_HOOK_SECONDS": "5"}
        for change in trial.lorelog("setup", "--yes", "--no-service").get("hooks", []):
            path = Path(change["path"])
            path.write_text(path.read_text().replace(sys.executable, python))
        trial.run(*words, given=script.PROMPT) if program.reads_stdin else trial.run(*words, script.PROMPT)
    write(trial.folder / f"requests{'-resumed' if resume else ''}.json", json.dumps(model.requests))
    return words


def wrong_resumption(trial, program):
    converse(trial, program, model := script.Script(is_short=True), resume=program.resume)
    if not model.most_copies(script.OUTPUT):
        yield "the session was not resumed"
    # A new brief would tell of the session itself, which is imported by now.
    if model.most_copies(f"Last session: {program.source}"):
        yield "the resumed session got a brief"


def wrong_failure(trial, program):
    converse(trial, program, model := script.Script(is_short=True), python=str(trial.folder / "gone/python"))
    if not model.said:
        yield "a hook that fails stops the session"
    if model.most_copies("lighthouse"):
        yield "the hook did not fail"


def check(top, name):
    program, model = PROGRAMS[name], script.Script()
    commands = installed(top / "installed" / name, program)
    trial = Trial(top / name, commands)
    words = converse(trial, program, model)
    found = list(differences(trial, program, model))
    if program.resume:
        found += wrong_resumption(trial, program)
    if program.takes_hook:
        found += wrong_failure(Trial(top / name / "without-python", commands), program)
    version = trial.run(words[0], "--version").strip().partition("\n")[0]
    print(f"{name} ({version}):", "; ".join(found) or "as scripted", flush=True)
    return not found


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-") or not set(sys.argv[2:]) <= set(PROGRAMS):
        sys.exit(f"{__doc__}\nPrograms: {', '.join(PROGRAMS)}")
    outcomes = [check(Path(sys.argv[1]).absolute(), name) for name in sys.argv[2:] or PROGRAMS]
    sys.exit(not all(outcomes))
