"""Folders that several tools use, or name in the same way."""

import re
from pathlib import Path
from urllib.parse import unquote

from lorelog.adapters.reading import places

VS_CODE = ("Code", "Code - Insiders", "VSCodium")


def local_app_data() -> Path:
    return places.moved_by("LOCALAPPDATA", Path.home() / "AppData" / "Local")


def shared_skills() -> Path:
    """Most tools read it. Some warn of a skill that is also in a folder of their own."""
    return Path.home() / ".agents" / "skills"


def editors(*names: str) -> list[Path]:
    """The `User` folders of these editors, and those of VS Code's server on a remote computer or in WSL."""
    servers = [Path.home() / name / "data" for name in (".vscode-server", ".vscode-server-insiders")]
    return [folder / "User" for folder in (*(places.app_data() / name for name in names), *servers)]


def inside(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.is_dir())
    except OSError:
        return []


def from_uri(uri: object) -> str | None:
    """The path in a `file:` or `vscode-remote:` address. A plain path stays as it is."""
    if not isinstance(uri, str) or not (found := re.match(r"[\w+.-]{2,}://[^/]*(/.*)", uri)):
        return uri if isinstance(uri, str) else None
    path = unquote(found[1])
    return path[1:] if re.match("/[A-Za-z]:", path) else path
