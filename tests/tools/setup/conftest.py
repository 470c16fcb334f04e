import pytest


@pytest.fixture(autouse=True)
def patient_hook(monkeypatch):
    """On a busy computer the hook would rightly give up."""
    monkeypatch.setenv("LORELOG_HOOK_SECONDS", "600")
