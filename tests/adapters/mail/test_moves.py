"""Nothing is trashed while another place holds it."""

import mailbox

import pytest
from originals import found, mail, write

BIRDS = ["pelican", "heron", "stork", "crane"]


@pytest.fixture
def boxes(tmp_path):
    (tmp_path / "Mail").mkdir()
    made = {name: mailbox.Maildir(tmp_path / "Mail" / name) for name in ("Archive", "INBOX", "Work")}
    for number, word in enumerate(BIRDS):
        made["INBOX"].add(mail(number, word))
    return made


def take(box, word):
    return box.pop(next(key for key, one in box.items() if word in one.get_payload()))


@pytest.mark.parametrize("target", ["Archive", "Work"])
@pytest.mark.parametrize("read", [(), ("INBOX",), ("Archive", "Work", "INBOX")])
def test_mail_filed_in_another_maildir_stays_until_it_leaves_that_too(archive, boxes, tmp_path, target, read):
    archive.ingest(tmp_path / "Mail")
    for word in BIRDS[:3]:
        boxes[target].add(take(boxes["INBOX"], word))
    report = archive.ingest(*(tmp_path / "Mail" / name for name in read))
    assert (report.news, report.problems, archive.ingest().news) == (0, [], 0)
    take(boxes[target], "heron")
    assert (archive.ingest().deleted, found(archive, "pelican OR heron")) == (1, ["pelican"])


def test_a_move_to_a_maildir_that_is_not_followed_is_no_deletion_and_imports_nothing(archive, boxes, tmp_path):
    archive.ingest(tmp_path / "Mail/INBOX")
    boxes["Work"].add(mail(9, "ibis"))
    boxes["Work"].add(take(boxes["INBOX"], "pelican"))
    take(boxes["INBOX"], "heron")
    report = archive.ingest()
    assert (report.deleted, found(archive, "pelican OR heron OR ibis")) == (1, ["pelican"])
    assert "Work, which is not followed" in report.problems[0].cause


@pytest.mark.parametrize("allow_deletions", [False, True])
def test_a_renamed_maildir_loses_nothing(archive, boxes, tmp_path, allow_deletions):
    archive.ingest(tmp_path / "Mail")
    (tmp_path / "Mail/INBOX").rename(tmp_path / "Mail/2025")
    report = archive.ingest(allow_deletions=allow_deletions)
    assert (report.news, report.failed, archive.ingest(tmp_path / "Mail").news) == (0, False, 0)


def test_a_mail_that_was_also_given_as_a_file_stays_when_both_are_gone(archive, boxes, tmp_path):
    letter = write(tmp_path / "a.eml", mail(0, "pelican").as_bytes())
    archive.ingest(tmp_path / "Mail", letter)
    letter.unlink()
    take(boxes["INBOX"], "pelican")
    assert (archive.ingest().deleted, found(archive, "pelican")) == (0, ["pelican"])


def test_a_mail_in_two_maildirs_is_deleted_once_and_not_while_one_is_unplugged(archive, boxes, tmp_path):
    for number, word in enumerate(BIRDS):
        boxes["Work"].add(mail(number, word))
    archive.ingest(tmp_path / "Mail")
    for name in ("INBOX", "Work"):
        take(boxes[name], "heron")
    assert archive.ingest().deleted == 1
    (tmp_path / "Mail/Work").rename(tmp_path / ".away")
    take(boxes["INBOX"], "pelican")
    assert (archive.ingest().deleted, found(archive, "pelican")) == (0, ["pelican"])
