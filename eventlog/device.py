"""Which device this home writes as, and how far it has committed."""

import os
import platform
from pathlib import Path

from lorelog.eventlog import files, refs
from lorelog.eventlog.batches import Seal, parse_seal

_MACHINE_ID = Path("/etc/machine-id")


def _fingerprint(state: Path, otherwise: str = "") -> str:
    """Differs in a copy of the home, which must not write on as the same device."""
    try:
        machine = _MACHINE_ID.read_text()
    except OSError:
        machine = otherwise
    return refs.short_id(machine, state.resolve(), state.stat().st_ino)


def recorded(state: Path) -> tuple[str, bool]:
    """The device id on record, and whether it was made for this very home."""
    try:
        device, fingerprint = (state / "device").read_text().split()
    except (FileNotFoundError, ValueError):
        return "", False
    # The first release used the host name, which changes with the network. `renew` takes it out.
    return device, fingerprint == _fingerprint(state) or fingerprint == _fingerprint(state, platform.node())


def renew(state: Path, device: str) -> None:
    record = f"{device} {_fingerprint(state)}\n".encode()
    if not (state / "device").exists() or (state / "device").read_bytes() != record:
        files.replace(state / "device", record)


def start(state: Path) -> str:
    device = refs.short_id(os.urandom(16).hex(), length=8)
    files.remove(state / "head")
    renew(state, device)
    return device


def head(state: Path) -> Seal | None:
    try:
        return parse_seal((state / "head").read_bytes())
    except FileNotFoundError:
        return None


def note_head(state: Path, seal: Seal) -> None:
    """Not flushed: a head that lags behind the log is harmless."""
    with open(files.open_private(state / "head"), "r+b") as file:
        file.write(seal.pack())
