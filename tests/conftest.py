import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from running import Command
from systems import move_to

from lorelog import Archive
from lorelog.adapters import registry
from lorelog.adapters.reading import places

settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[Phase.generate],
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", parent=settings.get_profile("seeded"), derandomize=False, max_examples=1500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# Tests move HOME, and the model should be downloaded only once.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
_MOVED = [name for adapter in registry.adapters() for name in adapter.variables]
_MOVED += [*places.VARIABLES, "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "LORELOG_HOME", "LORELOG_DEBUG"]
_MOVED += ["APPDATA", "LOCALAPPDATA"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("public_samples"):
        report.outcome, report.longrepr = "failed", f"In CI no test may skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """An empty user folder, so that no test ever finds real sessions or settings."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in _MOVED:
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": folder, "USERPROFILE": folder, "TZ": "UTC"}.items():
        monkeypatch.setenv(name, str(value))
    move_to("UTC")
    return folder


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def archive(home):
    with Archive(home) as opened:
        yield opened


@pytest.fixture
def lorelog(home):
    command = Command(home)
    yield command
    command.stop_all()
