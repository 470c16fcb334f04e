"""Kilo Code: a store like opencode's, under `~/.local/share/kilo`. Its first extension kept tasks as Roo Code does."""

from collections.abc import Iterator
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Client, Place, Plugin, Sample
from lorelog.adapters.agents import opencode
from lorelog.adapters.agents.shapes import folders, roo_tasks, signs
from lorelog.adapters.original import Original
from lorelog.adapters.reading import places
from lorelog.eventlog.events import Event

SOURCE = "kilo"
_EXTENSION = "kilocode.kilo-code"


def _homes() -> list[Path]:
    """Of the first extension, and of the CLI that ran it."""
    return [*roo_tasks.storages(_EXTENSION), Path.home() / ".kilocode" / "cli" / "global"]


def _is_task(path: Path) -> bool:
    return path.suffix == ".json" and signs.sample_of(path).head.lstrip().startswith("[")


def read(original: Original) -> Iterator[Event]:
    return roo_tasks.read(original, SOURCE) if _is_task(original.path) else opencode.read_store(original, SOURCE)


def recognises(sample: Sample) -> bool:
    """Only where it lies tells it from Roo Code and opencode."""
    parts = [part.lower() for part in sample.path.parts]
    if roo_tasks.is_task(sample):
        return _EXTENSION in parts or ".kilocode" in parts or parts[-4:-3] == ["kilo"]
    is_own = parts[-1].startswith("kilo") or "kilo" in (*parts[-2:-1], *parts[-5:-4])
    return is_own and opencode.recognises(sample)


def _places() -> list[Place]:
    folder = places.xdg_data() / "kilo"
    # Not the whole folder, which holds snapshots of projects too.
    named = folder / places.moved_by("KILO_DB", folder / "kilo.db")
    databases = dict.fromkeys([named, *folder.glob("kilo*.db"), *folder.glob("opencode*.db")])
    stored = [Place(path.parent, (path.name,)) for path in databases]
    return [*stored, Place(folder / "storage", ("session/*/*.json",)), *roo_tasks.places(_homes())]


def _clients() -> list[Client]:
    folder = places.moved_by("KILO_CONFIG_DIR", places.xdg_config() / "kilo")
    settings = folder / ("kilo.jsonc" if (folder / "kilo.jsonc").exists() else "kilo.json")
    first = [client for client in roo_tasks.clients(SOURCE, _homes()) if (client.sign / "tasks").is_dir()]
    plugin, skills = Plugin(folder / "plugins" / "lorelog.js", opencode.PLUGIN), folders.shared_skills()
    return [Client(SOURCE, folder, settings, "mcp", opencode.server_entry, hook=plugin, skills=skills), *first]


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("kilo-code", "kilocode"),
    hidden_folders=(".kilocode",),
    precedence=signs.PRECEDENCE + 1,
    variables=("KILO_DB", "KILO_CONFIG_DIR"),
    clients=_clients,
    resume=("kilo", "--session", "{}"),
    recognises=recognises,
    accepts=lambda sample: roo_tasks.is_task(sample) or opencode.recognises(sample),
    read=read,
    places=_places,
    instead=roo_tasks.instead,
    own_folder=roo_tasks.folder,
    companions=lambda path: () if roo_tasks.folder(path) else opencode.ADAPTER.companions(path),
)
