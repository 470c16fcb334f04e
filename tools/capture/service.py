"""Running the watcher at login: a systemd user unit, a launchd agent or a Windows logon task."""

import getpass
import os
import plistlib
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

import msgspec

from lorelog.adapters import registry
from lorelog.adapters.reading import places
from lorelog.eventlog import files, locks, refs
from lorelog.eventlog.errors import LorelogError
from lorelog.tools.home.layout import Home

HOOK_MODULE = "lorelog.tools.work.hook"
_ENDS_WITHIN = 3.0
_SAVED = "new conversations are saved as they happen"


class Capture(msgspec.Struct):
    """`state` is `running`, `stopped` (though installed) or `not_installed`.

    `by` says what runs it: the `watcher`, or an `mcp_server` for as long as that is open.
    """

    state: str
    installed: bool
    summary: str
    by: str | None = None


def command(home: Home, *arguments: str) -> list[str]:
    """How another program starts this very lorelog. `-P` keeps a stray folder of that name from being imported."""
    return [sys.executable, "-P", "-m", "lorelog", "--home", str(home.path), *arguments]


def hook_command(home: Home, *arguments: str) -> list[str]:
    """As `command`, for the hook, which does not wait for the command line to load."""
    return [sys.executable, "-P", "-m", HOOK_MODULE, str(home.path), *arguments]


def carried_environment() -> dict[str, str]:
    """A service does not get the shell's environment, in which these variables move the tools' folders."""
    names = [*(name for adapter in registry.adapters() for name in adapter.variables), *places.VARIABLES]
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def name(home: Home) -> str:
    return "lorelog" if home.path == Path.home() / ".lorelog" else f"lorelog-{refs.short_id(home.path, length=6)}"


def definition_path(home: Home, platform: str = sys.platform) -> Path:
    if platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{name(home)}.plist"
    if platform == "win32":
        return home.state / "logon-task.xml"
    return places.xdg_config() / "systemd" / "user" / f"{name(home)}.service"


def _unit(home: Home) -> bytes:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'

    start = " ".join(quoted(word).replace("$", "$$") for word in command(home, "watch"))
    environment = "".join(f"Environment={quoted(f'{key}={value}')}\n" for key, value in carried_environment().items())
    return (
        "[Unit]\nDescription=lorelog: keeps your AI sessions, chats and notes searchable\n\n"
        f"[Service]\nExecStart={start}\n{environment}Restart=on-failure\nRestartSec=10\nNice=5\nUMask=0077\n\n"
        "[Install]\nWantedBy=default.target\n"
    ).encode()


def _plist(home: Home) -> bytes:
    program = {"ProgramArguments": command(home, "watch"), "EnvironmentVariables": carried_environment()}
    running = {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}, "Umask": 0o077}
    return plistlib.dumps({"Label": name(home), **program, **running})


def _task(home: Home) -> bytes:
    # A task has no environment of its own.
    variables = (f"--variable={key}={value}" for key, value in carried_environment().items())
    program, *arguments = command(home, "watch", *variables)
    user = escape("\\".join(filter(None, [os.environ.get("USERDOMAIN"), getpass.getuser()])))
    windowless = Path(program).with_name("pythonw.exe")
    return f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="User">
    <UserId>{user}</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel>
  </Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User"><Exec>
    <Command>{escape(str(windowless) if windowless.exists() else program)}</Command>
    <Arguments>{escape(subprocess.list2cmdline(arguments))}</Arguments>
  </Exec></Actions>
</Task>
""".encode("utf-16")


def definition(home: Home, platform: str = sys.platform) -> bytes:
    return {"darwin": _plist, "win32": _task}.get(platform, _unit)(home)


def _steps(home: Home) -> tuple[list[list[str]], list[list[str]]]:
    """The commands that start the service, and those that stop it."""
    label, path = name(home), str(definition_path(home))
    if sys.platform == "darwin":
        # Not `load`, which reports no failure, and does not start an agent that is loaded but has ended.
        domain = f"gui/{os.getuid()}"
        agent = f"{domain}/{label}"
        start = [["launchctl", "enable", agent], ["launchctl", "bootstrap", domain, path]]
        return [*start, ["launchctl", "kickstart", agent]], [["launchctl", "bootout", agent]]
    if sys.platform == "win32":
        start = [["schtasks", "/Create", "/F", "/TN", label, "/XML", path], ["schtasks", "/Run", "/TN", label]]
        return start, [["schtasks", "/End", "/TN", label], ["schtasks", "/Delete", "/F", "/TN", label]]
    user = ["systemctl", "--user"]
    return [[*user, "daemon-reload"], [*user, "enable", "--now", label]], [[*user, "disable", "--now", label]]


def _run(step: list[str]) -> str | None:
    """What went wrong, if anything."""
    # Not a pipe: what the step starts may inherit it, and on Windows no timeout ends the wait for that.
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        try:
            done = subprocess.run(step, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=said, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{step[0]}: {getattr(error, 'strerror', 'no answer')}"
        said.seek(0)
        return (said.read().strip() or f"{step[0]} failed").splitlines()[0] if done.returncode else None


def is_installed(home: Home) -> bool:
    return definition_path(home).exists()


def capture(home: Home) -> Capture:
    installed = is_installed(home)
    if locks.is_held(home.lock("watch")):
        return Capture("running", installed, f"Capture is running: {_SAVED}.", "watcher")
    if locks.is_held(home.lock("guest")):
        step = "start the stopped service" if installed else "add the service"
        advice = f"To capture at all times, with IMAP and sync, {step} with `lorelog service install`."
        return Capture(
            "running", installed, f"Capture is running while an MCP server is open: {_SAVED}. {advice}", "mcp_server"
        )
    if installed:
        return Capture("stopped", True, "Capture is installed but stopped. Start it with `lorelog service install`.")
    return Capture("not_installed", False, "Capture is not installed. Install it with `lorelog service install`.")


def is_current(home: Home) -> bool:
    return is_installed(home) and definition_path(home).read_bytes() == definition(home)


def install(home: Home) -> str | None:
    """Returns why the service could not be started, if it could not. It is installed all the same."""
    if not is_current(home):
        uninstall(home)
        try:
            files.replace(definition_path(home), definition(home))
        except OSError as error:
            cause = f"{definition_path(home)} cannot be written: {error.strerror}"
            raise LorelogError(f"{cause}. Run `lorelog watch` yourself.") from None
    # The last step starts it. An earlier one may fail only because it was done before.
    troubles = [_run(step) for step in _steps(home)[0]]
    return troubles[-1] and next(filter(None, troubles))


def uninstall(home: Home) -> None:
    if is_installed(home):
        for step in _steps(home)[1]:
            _run(step)  # it may not be running
        # launchd and Task Scheduler answer before it has ended, and until then would not start another.
        with locks.hold(home.lock("watch"), wait=_ENDS_WITHIN):
            definition_path(home).unlink()
