"""A text that is kept in pieces behaves as any other."""

import pytest
from originals import first_ref, found, mail, traces, write

FILLER = "Plain words on a line, и по-русски.\n" * 3000
KEY = "sk-proj-" + "a1B2" * 12


def test_a_long_note_has_versions_links_and_a_past(archive, tmp_path):
    first, second = f"{FILLER}pelican [[Other]] #birds\n{FILLER}", f"{FILLER}heron\n{FILLER}"
    write(tmp_path / "vault/Other.md", "short")
    archive.ingest(write(tmp_path / "vault/Long.md", first).parent)
    ref, then = first_ref(archive, "pelican"), archive.status().events
    assert (archive.show(ref).tags, [link.state for link in archive.links(ref).out]) == (["birds"], ["resolved"])
    archive.ingest(write(tmp_path / "vault/Long.md", second).parent)
    assert (found(archive, "pelican"), found(archive, "heron")) == ([], [second])
    assert found(archive, "pelican", as_of=then) == [first] == [archive.show(ref, version=1).text]
    assert "+heron" in archive.diff(ref).diff and archive.export(ref) == second
    assert archive.audit.sql("SELECT max(length(text)) FROM documents").rows[0][0] == len(second)
    assert archive.audit.check().ok


def test_a_long_note_leaves_with_the_trash_and_comes_back(archive, tmp_path):
    write(tmp_path / "vault/Other.md", "short")
    path = write(tmp_path / "vault/Long.md", f"{FILLER}pelican")
    archive.ingest(path.parent)
    ref = first_ref(archive, "pelican")
    path.unlink()
    archive.ingest(path.parent, allow_deletions=True)
    assert found(archive, "pelican") == [] and archive.audit.check().ok
    archive.forgetting.restore(ref)
    assert found(archive, "pelican") == [f"{FILLER}pelican"] and archive.audit.check().ok


def letter(path, text, is_attached):
    made = mail(1, "See the file" if is_attached else text)
    if is_attached:
        made.add_attachment(text, filename="long.txt")
    return write(path / "letter.eml", made.as_bytes())


@pytest.mark.parametrize("is_attached", [False, True])
def test_nothing_remains_of_an_erased_long_text(archive, home, tmp_path, is_attached):
    archive.ingest(letter(tmp_path, f"{FILLER}markerzq nests here\n{FILLER}", is_attached))
    (hit,) = archive.search('"markerzq nests"').results
    assert "markerzq nests here" in hit.snippet
    archive.forgetting.erase(hit.ref, confirmed=True)
    assert archive.audit.check().ok
    archive.close()
    assert traces("markerzq", home) == []


@pytest.mark.parametrize("is_attached", [False, True])
def test_a_secret_is_erased_from_a_long_text(archive, home, tmp_path, is_attached):
    archive.ingest(letter(tmp_path, f"{FILLER}pelican {KEY}\n{FILLER}", is_attached))
    assert len(archive.forgetting.secrets()) == 1
    archive.forgetting.erase_secrets()
    assert "pelican [erased]" in archive.search("pelican").results[0].snippet
    archive.close()
    assert traces("a1B2a1B2", home) == []
