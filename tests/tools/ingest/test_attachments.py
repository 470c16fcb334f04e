"""Attachments are kept, given back byte for byte, and go wherever their messages go."""

import base64
import errno
import os
import shutil
import time

import pytest
from originals import (
    SAID,
    chat,
    claude_session,
    first_ref,
    found,
    lines,
    mail,
    message,
    telegram,
    traces,
    turn,
    write,
    zipped,
)

from lorelog import Archive, LorelogError
from lorelog.eventlog import writer

BUDGET = b"item;cost\r\nzanzibar;\xff\x00 12\r\n"
PHOTO = b"\xff\xd8 a picture of a heron"
TOKEN = "ghp_" + "a1B2" * 9


def export(folder, files=None, *, with_files=True, **more):
    """A Telegram export with one message for each file."""
    files = {"budget.xlsx": BUDGET, "photo.jpg": PHOTO} if files is None else files
    for name, data in files.items() if with_files else ():
        write(folder / "files" / name, data)
    messages = [message(n, f"see {name}", file=f"files/{name}", **more) for n, name in enumerate(files, 1)]
    return telegram(folder / "result.json", chat(messages)).parent


def letter(number, **files):
    made = mail(number, f"letter{number}")
    for name, data in files.items():
        made.add_attachment(data, "image" if name.endswith("jpg") else "application", "octet-stream", filename=name)
    return made.as_bytes()


def given_back(archive, ref, name=None, **options):
    with open(archive.attachment(ref, name, **options).path, "rb") as file:
        return file.read()


def kept(archive):
    return sorted(file.read_bytes() for file in archive.store.home.files.glob("*/*"))


def test_documents_outlive_their_export_and_pictures_do_so_on_request(lorelog, tmp_path):
    assert f"Kept 1 attachment, {len(BUDGET)} bytes.\nLeft 1 " in lorelog("import", export(tmp_path / "export")).stdout
    lorelog("sources", "keep", "telegram", "pictures")
    report = lorelog.json("import", tmp_path / "export")
    assert (report["changed"], report["kept_files"], report["kept_bytes"]) == (0, 1, len(PHOTO))
    shutil.rmtree(tmp_path / "export")
    lorelog("attachment", SAID, "--out", tmp_path / "copy")
    lorelog("attachment", "msg:telegram/1/77/2", "photo.jpg", "--out", tmp_path)
    assert [(tmp_path / name).read_bytes() for name in ("copy", "photo.jpg")] == [BUDGET, PHOTO]
    assert "exists" in lorelog("attachment", "msg:telegram/1/77/2", "--out", tmp_path, code=1).stderr
    assert len(lorelog.json("history", "msg:telegram/1/77/2")["versions"]) == 1


def test_all_of_a_mail_is_kept_once_for_each_content_and_up_to_the_limit(archive, tmp_path):
    archive.sources.keep("mail", up_to_mb=1)
    write(tmp_path / "mail/1.eml", letter(1, **{"a.xlsx": BUDGET, "b.jpg": PHOTO, "huge.bin": bytes(2**20 + 1)}))
    write(tmp_path / "mail/2.eml", letter(2, **{"other name.xlsx": BUDGET}))
    report, first = archive.ingest(tmp_path / "mail"), first_ref(archive, "letter1")
    assert (report.kept_files, report.files_not_kept, kept(archive)) == (2, 1, sorted([BUDGET, PHOTO]))
    assert "huge.bin is over the limit of 1 MB" in report.problems[0].cause
    assert [given_back(archive, first, name) for name in ("a.xlsx", 2)] == [BUDGET, PHOTO]
    assert given_back(archive, first_ref(archive, "letter2")) == BUDGET
    for name, cause in ((None, "1. a.xlsx, 2. b.jpg"), ("c", "no attachment 'c'"), ("huge.bin", "was not kept")):
        with pytest.raises(LorelogError, match=cause):
            archive.attachment(first, name)


def test_a_zip_and_a_session_give_up_their_files(archive, user, tmp_path):
    members = {"result.json": (export(tmp_path / "export", {"app.js": b"let a"}) / "result.json").read_text("utf-8")}
    archive.ingest(zipped(tmp_path / "export.zip", members | {"files/app.js": b"let a"}))
    source = {"type": "base64", "media_type": "application/pdf", "data": base64.b64encode(BUDGET).decode()}
    claude_session(user, turn(1, "user", [{"type": "document", "source": source}, {"type": "text", "text": "pelican"}]))
    archive.ingest()
    assert (given_back(archive, SAID), given_back(archive, first_ref(archive, "pelican"))) == (b"let a", BUDGET)


def test_a_changed_file_is_never_passed_off_as_the_attachment(archive, tmp_path):
    archive.ingest(export(tmp_path / "export"))
    assert given_back(archive, "msg:telegram/1/77/2") == PHOTO
    time.sleep(0.02)
    export(
        tmp_path / "export", {"budget.xlsx": b"another budget, and a longer one than before", "photo.jpg": PHOTO[::-1]}
    )
    assert (archive.ingest(tmp_path / "export", reread=True).news, kept(archive)) == (0, [BUDGET])
    with pytest.raises(LorelogError, match="has changed"):
        archive.attachment("msg:telegram/1/77/2")


def test_a_file_that_an_edit_replaced_is_a_new_version(archive, tmp_path):
    archive.ingest(export(tmp_path / "first", {"a.xlsx": BUDGET}))
    archive.ingest(export(tmp_path / "second", {"a.xlsx": b"new"}, edited_unixtime="1800000000"))
    archive.ingest(tmp_path / "first", reread=True)
    assert (given_back(archive, SAID), given_back(archive, SAID, version=1)) == (b"new", BUDGET)


def test_files_that_come_later_or_were_half_copied_are_kept_whole(archive, tmp_path):
    files = {"plan.txt": b"the pelican flies at dawn"}
    assert archive.ingest(export(tmp_path / "export", files, with_files=False)).kept_files == 0
    write(tmp_path / "export/files/plan.txt", files["plan.txt"][:11])
    assert archive.ingest(tmp_path / "export").kept_files == 1
    archive.ingest(export(tmp_path / "whole", files))
    assert archive.ingest(export(tmp_path / "bare", files, with_files=False)).news == 0
    assert (given_back(archive, SAID), len(found(archive, "dawn"))) == (files["plan.txt"], 1)


def test_a_computer_that_had_no_files_does_not_hide_those_of_another(archive, tmp_path):
    archive.ingest(export(tmp_path / "whole"))
    with Archive(tmp_path / "other") as other:
        other.ingest(export(tmp_path / "bare", with_files=False))
        for one in (archive, other):
            one.copies.sync(tmp_path / "shared")
        assert given_back(other, SAID) == BUDGET and other.show(SAID, version=1).attachments[0].kept


def test_a_line_cannot_claim_a_file_that_is_kept_for_another(archive, tmp_path):
    archive.ingest(export(tmp_path / "export"))
    claim = {"name": "x", "sha256": os.path.basename(archive.attachment(SAID).path)}
    line = {"source": "sms", "chat": "a", "ts": "2026-01-01T00:00:00Z", "text": "pelican", "attachments": [claim]}
    archive.ingest(write(tmp_path / "a.jsonl", lines(line)))
    assert not archive.show(first_ref(archive, "pelican")).attachments[0].kept


@pytest.mark.parametrize("source", ["backup", "home", "sync folder", "original"])
def test_verify_names_a_damaged_file_and_any_copy_mends_it(archive, home, tmp_path, source):
    archive.copies.create_key(key := tmp_path / "key")
    archive.ingest(export(tmp_path / "original"))
    archive.copies.backup(tmp_path / "backup", key)
    archive.copies.sync(tmp_path / "sync folder", key)
    shutil.copytree(home, tmp_path / "other/home")
    write(next(home.glob("files/*/*")), b"rot")
    (fault,) = archive.audit.verify().problems
    assert fault.cause == f"the kept attachment of {SAID} is damaged"
    with pytest.raises(LorelogError, match="missing or damaged"):
        archive.attachment(SAID)
    with pytest.raises(LorelogError, match="holds 1 attachments that the archive"):
        archive.copies.backup(tmp_path / "backup", key)
    if source == "original":
        archive.ingest(tmp_path / "original", reread=True)
    else:
        assert archive.copies.repair(tmp_path / source.replace("home", "other/home"), key).files_restored == 1
    assert archive.audit.verify().ok and given_back(archive, SAID) == BUDGET


@pytest.mark.parametrize("encrypted", [False, True])
def test_backup_and_sync_carry_files_and_an_erasure_takes_them_from_every_computer(archive, home, tmp_path, encrypted):
    key, shared = tmp_path / "key" if encrypted else None, tmp_path / "shared"
    archive.copies.create_key(tmp_path / "key")
    archive.ingest(export(tmp_path / "export", {"a.xlsx": BUDGET, "b.xlsx": BUDGET, "c.xlsx": b"heron"}))
    assert (archive.copies.backup(tmp_path / "backup", key).files, archive.copies.sync(shared, key).files_sent) == (
        2,
        2,
    )
    assert bool(traces("zanzibar", shared)) != encrypted
    with Archive(tmp_path / "restored") as restored, Archive(tmp_path / "other") as other:
        assert restored.copies.restore(tmp_path / "backup", key).files == other.copies.sync(shared, key).files_received
        assert given_back(restored, SAID) == given_back(other, SAID) == BUDGET
        other.forgetting.erase(SAID, confirmed=True)
        assert given_back(other, "msg:telegram/1/77/2") == BUDGET
        other.forgetting.erase("msg:telegram/1/77/2", confirmed=True)
        archive.copies.sync()
        assert archive.ingest(tmp_path / "export", reread=True).kept_files == 0
        assert kept(archive) == kept(other) == [b"heron"] and len(list(shared.glob("files/*"))) == 1
        assert archive.audit.verify().ok and archive.copies.backup(tmp_path / "backup", key).files == 1


def test_a_file_that_is_still_on_its_way_is_awaited_and_not_taken_in_part(archive, tmp_path):
    archive.ingest(export(tmp_path / "export"))
    archive.copies.sync(tmp_path / "shared")
    write(next(tmp_path.glob("shared/files/*")), BUDGET[:5])
    with Archive(tmp_path / "other") as other:
        assert other.copies.sync(tmp_path / "shared").files_awaited == 1 and other.audit.verify().ok
        with pytest.raises(LorelogError, match="yet to arrive"):
            other.attachment(SAID)
        assert (archive.copies.sync().files_sent, other.copies.sync().files_received) == (1, 1)


def test_a_trashed_mail_keeps_its_files_until_the_trash_is_emptied(archive, home, tmp_path):
    (tmp_path / "Maildir/new").mkdir(parents=True)
    mails = [write(tmp_path / f"Maildir/cur/{n}", letter(n, **{"a.bin": b"file%d" % n})) for n in range(5)]
    archive.ingest(tmp_path / "Maildir")
    refs = [first_ref(archive, f"letter{n}") for n in range(2)]
    for file in mails[:2]:
        file.unlink()
    assert archive.ingest().deleted == 2
    with pytest.raises(LorelogError, match="in the trash"):
        archive.attachment(refs[0])
    archive.forgetting.erase(first_ref(archive, "letter4"), confirmed=True)
    archive.forgetting.restore(refs[0])
    archive.forgetting.empty_trash()
    assert given_back(archive, refs[0]) == b"file0" and kept(archive) == [b"file0", b"file2", b"file3"]


def test_an_erased_secret_leaves_kept_files_and_stays_out(archive, home, tmp_path):
    files = {"notes.txt": f"key {TOKEN} end".encode(), "env": f"A={TOKEN}\n".encode(), "b.xlsx": BUDGET}
    files["wide.txt"] = f"key {TOKEN} end".encode("utf-16")
    archive.ingest(export(tmp_path / "export", files))
    archive.copies.sync(tmp_path / "shared")
    with Archive(tmp_path / "other") as other:
        other.copies.sync(tmp_path / "shared")
        archive.forgetting.erase_secrets()
        archive.ingest(tmp_path / "export", reread=True)
        other.copies.sync()
        for one in (archive, other):
            assert kept(one) == sorted([b"key [erased] end", b"A=[erased]\n", BUDGET]) and one.audit.verify().ok
            assert one.attachment(SAID).redacted
            with pytest.raises(LorelogError, match="held a secret"):
                one.attachment("msg:telegram/1/77/4")
    archive.close()
    assert traces(TOKEN.lower(), home, tmp_path / "other", tmp_path / "shared") == []


def test_a_file_whose_event_never_reached_the_log_does_not_stay(archive, tmp_path, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(writer, "_write", full)
        with pytest.raises(LorelogError, match="disk is full"):
            archive.ingest(export(tmp_path / "export"))
    assert kept(archive) == [BUDGET]
    archive.ingest(write(tmp_path / "a.md", "pelican"))
    assert kept(archive) == []


def test_other_bytes_from_another_original_are_a_new_version(archive, tmp_path):
    for number, data in enumerate([b"first", b"second", b"first"]):
        archive.ingest(write(tmp_path / f"{number}.eml", letter(1, **{"a.bin": data})))
    ref = first_ref(archive, "letter1")
    assert [given_back(archive, ref, version=n) for n in (1, 2, None)] == [b"first", b"second", b"second"]


def test_a_file_that_was_made_at_its_full_size_and_then_filled_is_mended(archive, tmp_path):
    for folder, data in (("export", b"abcd\0\0\0\0"), ("export", b"abcdefgh"), ("cut", b"abc")):
        archive.ingest(export(tmp_path / folder, {"a.bin": data}), reread=True)
    assert given_back(archive, SAID) == b"abcdefgh"


def test_a_file_that_changed_before_it_could_be_kept_is_not_adopted(archive, tmp_path):
    archive.sources.keep("telegram", ["documents"], undo=True)
    archive.ingest(export(tmp_path / "export", {"a.txt": b"the heron's words"}))
    time.sleep(0.02)
    write(tmp_path / "export/files/a.txt", "other words, and more of them")
    archive.sources.keep("telegram", ["documents"])
    assert (archive.ingest(tmp_path / "export").kept_files, len(found(archive, "heron"))) == (0, 1)


def test_a_half_copied_file_is_completed_though_another_computer_had_kept_it_whole(archive, tmp_path):
    with Archive(tmp_path / "other") as other:
        other.ingest(export(tmp_path / "there", {"a.xlsx": BUDGET}))
        other.copies.sync(tmp_path / "shared")
    archive.ingest(export(tmp_path / "here", {"a.xlsx": BUDGET[:5]}))
    archive.copies.sync(tmp_path / "shared")
    archive.ingest(export(tmp_path / "here", {"a.xlsx": BUDGET}))
    assert given_back(archive, SAID) == BUDGET
