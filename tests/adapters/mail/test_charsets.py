import pytest
from originals import first_ref, found, said, write

CAPITALS = "СКЛАД ЗАКРЫТ НА УЧЕТ ДО СРЕДЫ"
HEBREW = "הפגישה נדחתה ליום רביעי בבוקר, נא להביא את המסמכים"


def letter(body, charset, subject=b"Notice", more=b"", kind="plain"):
    head = b"From: kai@example.org\nDate: Sat, 14 Mar 2026 09:00:00 +0000\nSubject: " + subject + b"\n" + more
    return head + f"Content-Type: text/{kind}{charset and '; charset=' + charset}\n\n".encode() + body


@pytest.mark.parametrize(
    ("text", "charset"),
    [
        (CAPITALS, "windows-1251"),
        (CAPITALS, "koi8-r"),
        ("ÀÉÎ ÕÜ ÇÑ", "iso-8859-1"),
        ("Рё", "cp1251"),
        (HEBREW, "cp1255"),
    ],
)
def test_a_declared_charset_is_obeyed_in_a_header_or_a_meta_tag(archive, tmp_path, text, charset):
    html = f"<meta charset='{charset}'><p>{text}".encode(charset)
    mails = letter(text.encode(charset), charset), letter(html, "", b"Other", kind="html")
    report = archive.ingest(*(write(tmp_path / f"{number}.eml", one) for number, one in enumerate(mails)))
    assert (report.problems, [said(archive, chat.ref) for chat in archive.chats()]) == ([], [[("user", text)]] * 2)


def test_a_mail_without_a_charset_is_named_and_its_short_subject_follows_its_body(archive, tmp_path):
    body = "Высылаю договор на подпись, верните до среды"
    report = archive.ingest(write(tmp_path / "a.eml", letter(body.encode("cp1251"), "", "Счёт".encode("cp1251"))))
    assert (found(archive, "счет"), [problem.cause.split()[-1] for problem in report.problems]) == ([body], ["cp1251"])


@pytest.mark.parametrize("more", [b"", b"Message-ID: <1@example.org>\n"], ids=["no id", "id"])
@pytest.mark.parametrize(
    ("text", "real", "declared", "subject_as", "body_as"),
    [(CAPITALS, "cp1251", "windows-1251", "cp1251", "koi8-r"), (HEBREW, "cp1255", "", "cp1252", "cp1251")],
)
class TestAMailThatTheReleaseGarbled:
    @pytest.fixture
    def original(self, archive, tmp_path, more, text, real, declared, subject_as, body_as):
        """The same garbled words, given in UTF-8, get the ref that the release gave."""
        body, subject = f"heron {text}".encode(real), text[:5].encode(real)
        garbled = letter(body.decode(body_as).encode(), "utf-8", subject.decode(subject_as).encode(), more)
        archive.ingest(write(tmp_path / "garbled.eml", garbled))
        return write(tmp_path / "a.eml", letter(body, declared, subject, more))

    def test_is_corrected_under_its_ref(self, archive, original, text):
        ref = first_ref(archive, "heron")
        assert (archive.ingest(original).changed, archive.ingest(original, reread=True).news) == (1, 0)
        assert (found(archive, "heron"), first_ref(archive, "heron")) == ([f"heron {text}"], ref)

    def test_stays_erased(self, archive, lorelog, original):
        lorelog("erase", first_ref(archive, "heron"), "--yes")
        assert (archive.ingest(original).excluded, found(archive, "heron")) == (1, [])
