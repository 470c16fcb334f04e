"""What a tool call asks for, from its text in the log: the tool's name, a space and its arguments.

Agents copy each other's tools, so one list of names and fields serves them all.
"""

import re
import shlex
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec

from lorelog.eventlog import dialogue
from lorelog.eventlog.loose import at, first, listed, loosely
from lorelog.eventlog.patterns import lazy
from lorelog.projections.text import paths, shell
from lorelog.projections.text.effects import NOTHING, Action, Touch

# In lower case and without underscores.
_NAMES = {
    Action.read: "read readfile readfiles readmanyfiles readtextfile view viewfile viewfileoutline viewcodeitem "
    "openfile notebookread",
    Action.edit: "edit editor editfile multiedit patch applypatch applydiff applieddiff replace strreplace insert "
    "strreplacefile searchreplace searchandreplace replaceinfile editedexistingfile editexistingfile insertcontent "
    "replacestring replacestringinfile multireplacestringinfile inserteditintofile replacefilecontent "
    "multireplacefilecontent notebookedit editnotebook singlefindandreplace strreplaceeditor "
    "strreplacebasededittool texteditor",
    Action.write: "write writefile writetofile create createfile createnewfile newfilecreated",
    Action.delete: "delete deletefile deletepath filedeleted removefiles",
    Action.command: "bash shell powershell terminal exec execute command execcommand executecommand shellcommand "
    "localshellcall runcommand runcommands runshellcommand runterminalcmd runterminalcommand runinterminal",
    Action.to_do: "todo todos todowrite writetodos updateplan updatetodolist managetodolist settodolist todolist "
    "updatetodo taskcreate taskupdate",
    Action.job: "bashoutput writestdin taskoutput readbash commandstatus getterminaloutput wait",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_JOBS = "session_id bash_id task_id shell_id shellId sessionId CommandId id".split()
_PATHS = (
    "file_path filePath filepath path target_file targetFile TargetFile AbsolutePath absolute_path notebook_path "
    "relativeWorkspacePath filename"
).split()
_SEVERAL = "edits edit replacements ReplacementChunks paths file_paths files batchFiles".split()
_BEFORE = "old_string oldString old_str old_text oldText old TargetContent".split()
_AFTER = (
    "new_string newString new_str new_text newText new ReplacementContent new_source code_edit diff content contents "
    "file_text CodeContent code"
).split()
_FOLDERS = "workdir cwd Cwd dir_path directory working_directory working_dir cd".split()
_PATCHED = lazy(r"(?m)^\*\*\* (?:(Add|Update|Delete) File|(Move) to): (.+?)\r?$\n?")
_PATCH_ACTIONS = {"Add": Action.write, "Update": Action.edit, "Delete": Action.delete}
_REPORTED = lazy(r"(?m)^(?:Applied edit to (.*\S)|Commit ([0-9a-f]{7,40}) (.*\S))")
_IN_CODE = lazy(r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\\n]++|\\.)*+")""")
_LINKED_FILE = lazy(r"\]\((file://[^)#\s]++)")
_STRING = lazy(r'"(?:[^"\\\n]++|\\.)*+"')


class Call(msgspec.Struct):
    name: str
    arguments: object = None
    # What kind of tool it is. A command's effects on files are among the touches only.
    action: Action = NOTHING
    touches: list[Touch] = []
    command: str = ""
    steps: list[shell.Step] = []
    # Hash and subject.
    reported_commits: list[tuple[str, str]] = []

    @property
    def job(self) -> str:
        """The running command that it asks about."""
        return str(first(self.arguments, *_JOBS) or "") if self.action == Action.job else ""

    @property
    def commit_messages(self) -> list[str]:
        given = [message for step in self.steps if (message := shell.commit_message(step)) is not None]
        return given + [subject for _, subject in self.reported_commits]


def _plain_name(name: str) -> str:
    """Without the server or extension that offers the tool, and without its version."""
    return re.sub(r"^.*(?:__|[.:/])|^copilot_|_v\d$|_", "", name[-100:].lower())


def _text(fields: object, keys: list[str]) -> str:
    return found if isinstance(found := first(fields, *keys), str) else ""


def _path(fields: object) -> str:
    path = fields if isinstance(fields, str) else _text(fields, _PATHS)
    if path.startswith("file://"):
        path = re.sub(r"^/(?=[A-Za-z]:/)", "", unquote(path[7:]))
    return paths.tidy(path) if "\n" not in path else ""


def _patched(patch: str, folder: str = "") -> Iterator[Touch]:
    pieces = _PATCHED.split(patch.partition("*** End Patch")[0])
    for start in range(1, len(pieces), 4):
        verb, is_move, path, lines = pieces[start : start + 4]
        is_moved = pieces[start + 5 : start + 6] == ["Move"]
        action = Action.write if is_move else Action.delete if is_moved else _PATCH_ACTIONS[verb]
        yield Touch(action, paths.joined(folder, path.strip()), after=lines.rstrip("\n"), is_patch=True)


def _touches(action: Action, arguments: object) -> Iterator[Touch]:
    patch = arguments if isinstance(arguments, str) else _text(arguments, ["input", "patch", "patchText", "content"])
    if action == Action.edit and patch.lstrip().startswith("*** Begin Patch"):
        yield from _patched(patch)
        return
    if isinstance(arguments, str) and (link := _LINKED_FILE.search(arguments)):  # only its caption was recorded
        arguments = {"path": link[1]}
    # One tool may view, create and edit, as one of its arguments says.
    action = _ACTIONS.get(_plain_name(_text(arguments, ["command", "mode"])), action)
    path, parts = _path(arguments) if isinstance(arguments, dict) else "", listed(first(arguments, *_SEVERAL))
    for part in parts or [arguments]:
        own = _path(part) if isinstance(part, dict) or (parts and not path) else ""
        if named := own or path:
            texts = ("", "") if action == Action.read else (_text(part, _BEFORE), _text(part, _AFTER))
            yield Touch(action, named, *texts, is_patch=action == Action.edit and texts[1].startswith(("@@", "--- ")))


def _string(literal: str) -> str:
    return "".join(text for text in listed(loosely(f"[{literal}]")) if isinstance(text, str))


def _line(command: object) -> str:
    if isinstance(command, list):
        words = list(map(str, command))
        return shell.script_of(words) or shlex.join(words)
    return command if isinstance(command, str) else _text(command, ["command"])


def _ran(name: str, arguments: object) -> Call:
    code = arguments if isinstance(arguments, str) else _text(arguments, ["code"])
    touches: list[Touch] = []
    if re.search(r"\btools\.[\w.]+\(", code):  # a script that calls the other tools
        line = "\n".join(map(_string, _IN_CODE.findall(code)))
        patches = [_string(text) for text in _STRING.findall(code) if text.startswith('"*** Begin Patch')]
        touches = [touch for patch in patches or [code.replace("`*** ", "\n*** ")] for touch in _patched(patch)]
    elif several := at(arguments, "commands"):
        line = "\n".join(map(_line, listed(several)))
    else:
        line = _line(first(arguments, "command", "cmd", "CommandLine") or (isinstance(arguments, str) and arguments))
    steps = shell.steps(line, _text(arguments, _FOLDERS))
    for step in steps:
        is_patch = step.program in ("apply_patch", "applypatch")
        touches += _patched(step.document or step.words[-1], step.folder) if is_patch else shell.touches(step)
    return Call(name, arguments, Action.command if line.strip() else NOTHING, touches, line, steps)


def typed(text: str) -> Call | None:
    """A command that the user ran from the prompt. The first release kept it in its tags."""
    if text.startswith("<bash-input>"):
        text = "!" + text.removeprefix("<bash-input>").removesuffix("</bash-input>")
    return _ran("!", text[1:].lstrip()) if re.match(r"! ?[\w./~]", text) else None


def reported(text: str) -> Call | None:
    """What a tool without calls says that it did."""
    found = _REPORTED.findall(text) if "Applied edit to " in text or "Commit " in text else ()
    touches = [Touch(Action.edit, path) for path, _, _ in found if path]
    commits = [(commit, subject) for _, commit, subject in found if commit]
    return Call("", touches=touches, reported_commits=commits) if found else None


def parse(text: str) -> Call:
    name, _, written = text.partition(" ")
    if name == "tool":  # the arguments name it
        name = _text(loosely(written), ["tool"])
    action = _ACTIONS.get(_plain_name(name), NOTHING)
    if dialogue.is_plan(name) or dialogue.is_question(name):
        action = Action.plan if dialogue.is_plan(name) else Action.question
    if not action:
        return Call(name)
    arguments = loosely(written)
    if action == Action.command:
        return _ran(name, arguments)
    is_on_files = action in (Action.read, Action.edit, Action.write, Action.delete)
    return Call(name, arguments, action, list(_touches(action, arguments)) if is_on_files else [])
