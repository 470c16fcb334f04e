import zipfile

import pytest
from originals import found, write, zipped

from lorelog.adapters.reading import zips
from lorelog.eventlog.errors import Unreadable


def unflagged(path, encoding, members):
    """A zip that does not say how its names are encoded. zipfile writes none, so stand-ins are overwritten."""
    names = {chr(ord("A") + n) * len(name.encode(encoding)): name for n, name in enumerate(members)}
    data = zipped(path, {stand_in: members[name] for stand_in, name in names.items()}).read_bytes()
    for stand_in, name in names.items():
        data = data.replace(stand_in.encode(), name.encode(encoding))
    return write(path, data)


def test_names_in_utf8_read_right_with_or_without_the_flag(archive, tmp_path):
    mac = unflagged(tmp_path / "mac.zip", "utf-8", {"Дом/Счёт.md": "heron"})
    assert archive.ingest(mac, zipped(tmp_path / "flagged.zip", {"Дача.md": "heron"})).problems == []
    assert sorted(one.path for one in archive.search("heron").results) == ["Дача.md", "Дом/Счёт.md"]


@pytest.mark.parametrize("encoding", ["cp866", "cp1251", "shift_jis"])
def test_names_that_are_not_utf8_lose_no_file_and_stay_in_their_folder(archive, tmp_path, encoding):
    members = {"Дом/кот.md": "heron one", "Дом/кит.md": "heron two", f"Дом/{'план ' * 24}.md": "heron three"}
    path = unflagged(tmp_path / "old.zip", encoding, members)
    (problem,) = archive.ingest(path).problems
    assert "names in the zip are not UTF-8" in problem.cause
    assert sorted(found(archive, "heron")) == sorted(members.values())
    assert len({one.path.partition("/")[0] for one in archive.search("heron").results}) == 1


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_damaged_data_makes_a_zip_unreadable(tmp_path, method):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", method) as made:
        made.writestr("a.md", str(list(range(500))))
    data = path.read_bytes()
    with pytest.raises(Unreadable, match="cannot be unpacked"):
        zips.unpack(write(path, data[:45] + b"\xff" * 20 + data[65:]), tmp_path / "out", lambda name: True)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_with_the_same_name_are_all_read(archive, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as made:
        for text in ("heron one", "heron two", "heron two"):
            made.writestr("a.md", text)
    (problem,) = archive.ingest(path).problems
    assert "several files" in problem.cause
    assert {one.path: one.text for one in archive.recent(full=True).results} == {
        "a.md": "heron two",
        "a (2).md": "heron one",
    }
