"""The home folder, and where things are in it."""

import os
from pathlib import Path

from lorelog.eventlog.errors import LorelogError

PathLike = str | os.PathLike[str]


def absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


class Home:
    def __init__(self, path: PathLike | None = None) -> None:
        self.path = absolute(path or os.environ.get("LORELOG_HOME") or "~/.lorelog")
        if self.path.is_file():
            raise LorelogError(f"The home {self.path} is a file. Name a folder with --home or LORELOG_HOME.")
        self.log = self.path / "log"
        self.files = self.path / "files"
        self.config = self.path / "config.toml"
        self.index = self.path / "index"
        self.state = self.path / "state"
        self.model = self.path / "model"
        self.inbox = self.path / "inbox"
        self.imported = self.path / "imported"
        self.failed = self.path / "failed"
        self.scratch = self.state / "scratch"
        self.ingest_log = self.state / "ingest.log"

    def lock(self, name: str) -> Path:
        return self.state / f"{name}.lock"
