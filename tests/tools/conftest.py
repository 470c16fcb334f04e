import pytest
from originals import SAID, chat, message, telegram, write


@pytest.fixture
def filled(archive, tmp_path):
    family = chat([message(1, "heron at the lake", 3, "Mira")], 78, "Family")
    archive.ingest(telegram(tmp_path / "result.json", chat(["zanzibar treasure map"], name="Quixote club"), family))
    for name, text in {
        "Plan.md": f"pelican with [[Mira]] and [[Other]], see {SAID}",
        "Other.md": "stork",
        "Third.md": "crane",
    }.items():
        write(tmp_path / "vault" / name, text)
    archive.ingest(tmp_path / "vault")
    return archive
