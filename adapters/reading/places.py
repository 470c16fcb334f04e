"""The folders where programs keep their files on Linux, macOS and Windows."""

import os
import sys
from pathlib import Path

VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME")


def moved_by(variable: str, default: Path) -> Path:
    return Path(os.environ[variable]).expanduser() if os.environ.get(variable) else default


def xdg_data() -> Path:
    return moved_by("XDG_DATA_HOME", Path.home() / ".local" / "share")


def xdg_config() -> Path:
    return moved_by("XDG_CONFIG_HOME", Path.home() / ".config")


def app_data() -> Path:
    """Where Electron programs such as VS Code, Cursor and Claude Desktop keep theirs."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return moved_by("APPDATA", Path.home() / "AppData" / "Roaming")
    return xdg_config()
