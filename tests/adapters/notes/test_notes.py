import os
import shutil
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from originals import first_ref, found, write, zipped
from systems import WINDOWS

from lorelog import Archive, LorelogError

LONG = "The launch needs posters, a venue, two speakers and a budget that Kai will send on Friday."


@pytest.fixture
def vault(tmp_path, archive):
    for name, text in {"work/Plan.md": LONG, "work/Two.md": "second", "Three.md": "third"}.items():
        write(tmp_path / "vault" / name, text)
    archive.ingest(tmp_path / "vault")
    return tmp_path / "vault"


def test_an_edit_keeps_the_old_text_as_a_version(archive, vault):
    ref = first_ref(archive, "third")
    write(vault / "Three.md", "third\nand more")
    assert archive.ingest().changed == 1
    assert (archive.show(ref, version=1).text, archive.diff(ref).diff.splitlines()[-1]) == ("third", "+and more")


def test_a_file_with_the_same_size_and_time_is_not_read(archive, vault):
    before = (vault / "Three.md").stat()
    os.utime(write(vault / "Three.md", "THIRD"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (archive.ingest().unchanged, found(archive, "third")) == (3, ["third"])


@pytest.mark.parametrize(
    ("old", "new", "path", "edit"),
    [
        ("work", "job", "job/Plan.md", ""),
        ("work/Plan.md", "work/plan.md", "work/plan.md", ""),
        ("work/Plan.md", "Scheme.md", "Scheme.md", " Soon."),
    ],
)
def test_a_move_keeps_ref_tags_and_history(archive, vault, old, new, path, edit):
    ref = first_ref(archive, "posters")
    archive.tags.set(ref, ["keep"])
    (vault / old).rename(vault / "aside").rename(vault / new)  # Wine 8 does not change the case of a name in one step
    write(vault / path, LONG + edit)
    report = archive.ingest()
    page, history = archive.show(ref), archive.history(ref)
    assert (report.added, report.deleted, page.path, page.tags, page.text) == (0, 0, path, ["keep"], LONG + edit)
    assert (len(history.versions), history.moves[0].old_path) == (1 + bool(edit), "work/Plan.md")


def evict(vault):
    for note in list(vault.glob("work/*.md")):
        note.rename(note.with_name(f".{note.name}.icloud"))


@pytest.mark.parametrize(
    ("vanish", "count"), [(lambda vault: shutil.rmtree(vault / "work"), 2), (evict, 2), (shutil.rmtree, 3)]
)
def test_when_most_has_vanished_nothing_is_deleted_until_that_is_allowed(archive, vault, lorelog, vanish, count):
    vanish(vault)
    for _ in range(2):
        assert "--allow-deletions" in lorelog("import", code=1).stdout
    assert found(archive, "second") == ["second"]
    assert (lorelog.json("import", "--allow-deletions")["deleted"], found(archive, "second")) == (count, [])


def test_a_cloud_placeholder_is_no_deletion(archive, vault):
    (vault / "Three.md").rename(vault / ".Three.md.icloud")
    assert (archive.ingest().deleted, found(archive, "third")) == (0, ["third"])


def test_a_folder_keeps_its_refs_when_it_is_attached_elsewhere(archive, vault, tmp_path):
    ref, (folder,) = first_ref(archive, "third"), archive.sources.folders()
    vault.rename(tmp_path / "elsewhere")
    assert f"folders attach {folder.id}" in archive.ingest().problems[0].cause
    archive.sources.attach_folder(folder.id, str(tmp_path / "elsewhere"))
    write(tmp_path / "elsewhere/Three.md", "third, edited")
    assert (archive.ingest().added, archive.show(ref).text) == (0, "third, edited")


def test_a_folder_inside_or_around_a_followed_one_doubles_nothing(archive, vault):
    archive.ingest(vault / "work", vault / "Three.md", write(vault.parent / "Outer.md", "outer").parent)
    assert (found(archive, "second"), found(archive, "outer")) == (["second"], ["outer"])


def test_hidden_ignored_and_linked_files_are_left_out(archive, vault, tmp_path):
    for name in (".obsidian/a.md", ".trash/a.md", ".git/a.md", "drafts/deep/a.md", "b.private.md"):
        write(vault / name, "pelican")
    write(vault / ".lorelogignore", "drafts/\n*.private.md\n")
    if not WINDOWS:  # where ordinary users cannot make links
        (vault / "link.md").symlink_to(write(tmp_path / "outside/a.md", "pelican"))
        (vault / "linked").symlink_to(tmp_path / "outside")
    assert (archive.ingest(vault).added, found(archive, "pelican")) == (0, [])


@pytest.mark.parametrize(
    ("pattern", "left_out", "read"),
    [
        ("work/pay*", "old/work/pay/2025.md", "pay.md"),
        ("/a*.md", "a/b/c.md", "b/a.md"),
        ("**/x.md", "a/x.md", "x.md"),
        ("!x.md", "!x.md", "x.md"),
        ("/[[]old]", "[old]/x.md", "o/x.md"),
    ],
)
def test_an_ignore_pattern_keeps_the_meaning_that_it_was_released_with(archive, tmp_path, pattern, left_out, read):
    for name, text in {".lorelogignore": pattern, left_out: "pelican", read: "pelican"}.items():
        write(tmp_path / "vault" / name, text)
    archive.ingest(tmp_path / "vault")
    assert [one.path for one in archive.search("pelican").results] == [read]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1251", "koi8-r"])
def test_a_note_as_people_save_it_reads_like_a_clean_one(archive, vault, encoding):
    text = "---\r\ntitle: [broken\r\ntags: [отдых, trips/sea]\r\n---\r\nЕдем в отпуск на море #лето `#code`\r\n"
    write(vault / "Trip.md", text.encode(encoding))
    named = [problem.cause.split()[-1] for problem in archive.ingest().problems]
    assert named == [encoding] * (encoding in ("utf-16-le", "cp1251", "koi8-r"))
    assert found(archive, "отпуске", tag="trips") == [text]
    assert archive.show(first_ref(archive, "море")).tags == ["trips/sea", "лето", "отдых"]


def test_pdf_docx_and_html_are_searchable_and_a_broken_one_is_named(archive, vault):
    import pypdf
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def entries(**fields):
        return DictionaryObject(
            {
                NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
                for key, value in fields.items()
            }
        )

    pdf, content = pypdf.PdfWriter(), ContentStream(None, None)
    page = pdf.add_blank_page(200, 200)
    page[NameObject("/Resources")] = entries(
        Font=entries(F=entries(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
    )
    content.set_data(b"BT /F 12 Tf 10 100 Td (pelican in pdf) Tj ET")
    page.replace_contents(content)
    pdf.write(vault / "a.pdf")
    body = "<w:p><w:r><w:t>peli</w:t></w:r><w:r><w:t>can in docx</w:t></w:r></w:p>"
    zipped(
        vault / "b.docx",
        {
            "word/document.xml": f'<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">{body}</w:document>'
        },
    )
    write(vault / "c.html", "<script>pelican()</script><p><b>peli</b>can\n in   html</p><p>next</p>")
    broken = write(vault / "d.pdf", "not a pdf")
    assert [problem.path for problem in archive.ingest().problems] == [str(broken)]
    assert sorted(found(archive, "pelican")) == ["pelican in docx", "pelican in html\nnext", "pelican in pdf"]


def test_a_long_document_is_found_by_passage_with_its_heading(archive, vault):
    filler = "Nothing to see here. " * 500
    write(
        vault / "Book.md",
        f"# Book\n{filler}\n## Birds\n```\n# comment\n```\n{filler}A pelican landed. {filler}\n## End",
    )
    archive.ingest()
    (hit,) = archive.search("pelican").results
    assert hit.heading == "Birds" and "A pelican landed." in hit.snippet


def test_a_deleted_note_leaves_the_past_too_and_can_be_restored(archive, vault):
    ref, before = first_ref(archive, "third"), archive.status().events
    (vault / "Three.md").unlink()
    assert (archive.ingest().deleted, found(archive, "third"), found(archive, "third", as_of=before)) == (1, [], [])
    assert "third" not in str(archive.audit.events(ref=ref)) + str(archive.audit.sql("FROM versions").rows)
    with pytest.raises(LorelogError, match="trash"):
        archive.show(ref, as_of=before)
    archive.forgetting.restore(ref)
    assert (archive.ingest().deleted, found(archive, "third")) == (0, ["third"])


class FolderAndArchive(RuleBasedStateMachine):
    paths = st.sampled_from(["a.md", "b.md", "A2.md", "sub/a.md", "sub/c.txt", "sub/deep/ё.md"])

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.vault, self.archive, self.ticks = self.root / "vault", Archive(self.root / "home"), count(1)
        self.files, self.deleted, self.written = {}, {}, {}
        self.vault.mkdir()
        self.archive.sources.add_folder(str(self.vault))

    def teardown(self):
        self.archive.close()
        shutil.rmtree(self.root)

    def put(self, path, text):
        self.files[path] = text
        os.utime(write(self.vault / path, text), (tick := next(self.ticks), tick))

    @rule(path=paths, words=st.lists(st.sampled_from(LONG.split()), max_size=4))
    def edit(self, path, words):
        self.put(path, " ".join([self.files.get(path, ""), *words]))

    @rule(old=paths, new=paths)
    def move(self, old, new):
        if old in self.files and new not in self.files:
            (self.vault / old).unlink()
            self.put(new, self.files.pop(old))

    @rule(path=paths)
    def delete(self, path):
        if path in self.files:
            (self.vault / path).unlink()
            self.deleted[path] = self.files.pop(path)

    @precondition(lambda self: self.deleted)
    @rule()
    def restore(self):
        self.put(*self.deleted.popitem())

    @invariant()
    def the_archive_equals_the_folder_and_keeps_every_version(self):
        assert self.archive.ingest(allow_deletions=True).problems == []
        held = self.archive.recent(full=True).results
        assert sorted((one.path, one.text) for one in held) == sorted(self.files.items())
        for one in held:
            self.written.setdefault(one.ref, set()).add(one.text)
            versions = range(1, len(self.archive.history(one.ref).versions) + 1)
            assert {self.archive.show(one.ref, version=n).text for n in versions} == self.written[one.ref]
        assert self.written.keys() == {one.ref for one in [*held, *self.archive.forgetting.trash()]}


def test_random_edits_moves_deletions_and_restores_are_all_followed():
    run_state_machine_as_test(FolderAndArchive, settings=settings(stateful_step_count=20))
