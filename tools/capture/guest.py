"""Where no watcher runs, an MCP server keeps a guest watcher of its own, so that its answers are not stale."""

import os
import sys
import threading
import time
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

from lorelog.eventlog import locks
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home

if sys.platform == "win32":
    import _winapi
    import msvcrt

_FIRST_ANSWER_WAITS = 3.0


class Guest:
    """A process and not a thread, so that an import never slows an answer. It ends when its stdin closes."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._starting = threading.Lock()  # several calls may be under way
        self._caught_up = threading.Event()
        self._process: Popen[bytes] | None = None
        self._start_if_needed()

    def _start_if_needed(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self._caught_up.set()
        if not any(locks.is_held(self._home.lock(name)) for name in ("watch", "guest")):
            command = service.command(self._home, "watch", "--guest")
            with suppress(OSError):
                self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
                self._caught_up = threading.Event()
                threading.Thread(target=self._listen, args=(self._process, self._caught_up), daemon=True).start()

    @staticmethod
    def _listen(process: Popen[bytes], caught_up: threading.Event) -> None:
        if process.stdout:
            process.stdout.readline()
        caught_up.set()

    def wait(self) -> None:
        """Before an answer. A long first import is not waited out: the answer then covers what is in so far."""
        with self._starting:
            self._start_if_needed()
            caught_up = self._caught_up
        caught_up.wait(_FIRST_ANSWER_WAITS)
        caught_up.set()

    def close(self) -> None:
        if self._process:
            self._process.kill()  # safe at any moment, like every kill of an import
            self._process.wait()


def _wait_for_end_of_stdin() -> None:
    if sys.platform == "win32":
        # While a read waits on the pipe, so does the loading of any library that looks at stdin, as numpy's do.
        with suppress(OSError):
            while True:
                _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))
                time.sleep(0.1)
    else:
        while os.read(0, 4096):
            pass


def exit_with_parent() -> None:
    """For a helper process whose stdin is a pipe from its parent."""

    def wait() -> None:
        _wait_for_end_of_stdin()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
