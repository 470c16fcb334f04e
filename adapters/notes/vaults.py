"""The vaults that Obsidian lists in its own settings."""

import os
from pathlib import Path

from lorelog.adapters.reading import json_stream, places, records

# Flatpak and Snap give a program a folder of settings of its own.
_SANDBOXES = (".var/app/md.obsidian.Obsidian/config", "snap/obsidian/current/.config", "snap/obsidian/common/.config")


def listed() -> list[Path]:
    """Those that still exist, each once, and outer ones first."""
    found: dict[str, Path] = {}
    for folder in (places.app_data(), *(Path.home() / sandbox for sandbox in _SANDBOXES)):
        vaults = records.at(json_stream.read_beside(folder / "obsidian" / "obsidian.json"), "vaults")
        for vault in vaults.values() if isinstance(vaults, dict) else ():
            if isinstance(path := records.at(vault, "path"), str) and os.path.isabs(path) and os.path.isdir(path):
                found.setdefault(os.path.realpath(path), Path(path))
    return [found[real] for real in sorted(found)]
