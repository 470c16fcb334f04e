import io
from datetime import date

import openpyxl
import pytest
from originals import found, mail, traces, write, zipped

from lorelog.adapters.reading import documents, packages
from lorelog.eventlog.errors import Unreadable

SPACES = 'xmlns:p="p" xmlns:a="a" xmlns:r="r"'


def links(**targets):
    listed = (f'<Relationship Id="{name}" Type="t/{name}" Target="{target}"/>' for name, target in targets.items())
    return f"<Relationships>{''.join(listed)}</Relationships>"


def paragraph(text):
    return f"<a:p><a:r><a:t>{text}</a:t></a:r></a:p>"


def deck(path, word="Budget"):
    table = f"<a:tbl><a:tr><a:tc>{paragraph('Paint')}</a:tc><a:tc>{paragraph('40')}</a:tc></a:tr></a:tbl>"
    number = f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="sldNum"/></p:nvPr></p:nvSpPr>{paragraph("1")}</p:sp>'
    order = '<p:sldId id="1" r:id="b"/><p:sldId id="2" r:id="a"/>'
    members = {
        "ppt/presentation.xml": f"<p:presentation {SPACES}><p:sldIdLst>{order}</p:sldIdLst></p:presentation>",
        "ppt/_rels/presentation.xml.rels": links(a="slides/slide1.xml", b="/ppt/slides/slide2.xml"),
        "ppt/slides/slide1.xml": f"<p:sld {SPACES}>{table}</p:sld>",
        "ppt/slides/slide2.xml": f"<p:sld {SPACES}>{paragraph(word)}</p:sld>",
        "ppt/slides/_rels/slide2.xml.rels": links(notesSlide="../notes/n.xml", comments="c.xml", chart="h.xml"),
        "ppt/slides/c.xml": "<cmLst><cm><text>Cut this</text></cm></cmLst>",
        "ppt/slides/h.xml": "<chart>" + "<strCache><pt><v>May</v></pt><pt><v>June</v></pt></strCache>" * 2 + "</chart>",
        "ppt/notes/n.xml": f"<p:notes {SPACES}>{paragraph('Speak slowly')}{number}</p:notes>",
    }
    return zipped(path, members)


def workbook(path, word="Budget"):
    book = openpyxl.Workbook()
    book.active.append([word, None, 0.125, 3.5, 501, date(2026, 3, 14), True, 0.1 + 0.2])
    for cell, code in (("C1", "0.0%"), ("D1", '#,##0.00 "m"'), ("E1", "00000")):
        book.active[cell].number_format = code
    book.create_sheet("Смета")["A9"] = "краска"
    book.save(data := io.BytesIO())
    return write(path, data.getvalue())


def book(path, word="Budget", **more):
    items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/>'
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="text/book.opf"/></container>',
        "text/book.opf": f'<package><manifest>{items}</manifest><spine><itemref idref="z"/><itemref idref="a"/></spine>'
        "</package>",
        "text/a b.xhtml": "<html><head><title/><script src='a.js'/></head><body><p>The end</p></body></html>",
        "text/z.xhtml": f"<html><head><title>z</title></head><body><h1>{word}</h1></body></html>",
    }
    return zipped(path, members | more)


FORMATS = {".pptx": deck, ".xlsx": workbook, ".epub": book}
TEXTS = {
    ".pptx": "# Slide 1\nBudget\nMay\tJune\nNotes: Speak slowly\nComments: Cut this\n\n# Slide 2\nPaint\t40",
    ".xlsx": "# Sheet\nBudget\t\t12.5%\t3.50\t00501\t2026-03-14\tTRUE\t0.3\n\n# Смета\nкраска",
    ".epub": "# Budget\n\nThe end",
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_document_is_read_in_order_in_a_folder_alone_and_attached(archive, tmp_path, suffix):
    file = FORMATS[suffix](tmp_path / f"notes/a{suffix}")
    letter = mail(1, "Enclosed")
    letter.add_attachment(file.read_bytes(), "application", "octet-stream", filename=file.name)
    alone = write(tmp_path / f"B{suffix.upper()}", file.read_bytes())
    assert archive.ingest(file.parent, alone, write(tmp_path / "a.eml", letter.as_bytes())).problems == []
    assert sorted(found(archive, "budget")) == [TEXTS[suffix], TEXTS[suffix], "Enclosed"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_damaged_or_swollen_document_is_refused(tmp_path, monkeypatch, suffix):
    data = FORMATS[suffix](tmp_path / "a", "x" * 30_000).read_bytes()
    for damaged in (data[:200], zipped(tmp_path / "b", {"other": ""}).read_bytes()):
        with pytest.raises(Unreadable, match="cannot be read"):
            documents.extract(suffix, damaged)
    monkeypatch.setattr(packages, "MAX_BYTES", 20_000)
    with pytest.raises(Unreadable, match="limit"):
        documents.extract(suffix, data)


@pytest.mark.parametrize("suffix", [".docx", ".pptx", ".xlsx"])
def test_a_document_with_a_password_says_so(suffix):
    with pytest.raises(Unreadable, match="has a password"):
        documents.extract(suffix, bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504))


def test_a_workbook_is_read_however_its_program_names_and_spells_its_parts(tmp_path):
    strict = 'xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main" xmlns:r="r"'
    cells = '<c s="" t="s"><v>0</v></c><c t="inlineStr"><is><t>a_x000D_\nb</t></is></c><c r="XFD1"><f>1+1</f></c>'
    cells += '</row><row r="1048576"><c s="1"><v>1.5</v></c><c s="2"><v>1</v></c><c><v>4000123412341234</v></c>'
    formats = '<cellXfs><xf/><xf numFmtId="46"/><xf numFmtId="14"/></cellXfs>'
    members = {
        "_rels\\.rels": links(officeDocument="book.xml"),
        "book.xml": f'<workbook {strict}><workbookPr date1904="1"/><sheets><sheet name="Paint" r:id="s"/></sheets>'
        "</workbook>",
        "_rels\\book.xml.rels": links(s="s.xml", sharedStrings="strings.xml", styles="styles.xml"),
        "Strings.xml": "<sst><si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si></sst>",
        "styles.xml": f"<styleSheet>{formats}</styleSheet>",
        "s.xml": f"<worksheet {strict}><sheetData><row>{cells}</row></sheetData></worksheet>",
    }
    text = documents.extract(".xlsx", zipped(tmp_path / "a", members).read_bytes())
    assert text == "# Paint\n東京\ta\nb" + "\t" * 50 + "=1+1\n36:00:00\t1904-01-02\t4000123412341234"


def test_the_comments_and_text_boxes_of_a_sheet_are_read_once(tmp_path):
    plain = (f'<comment ref="{ref}"><text><t>{text}</t></text></comment>' for ref, text in (("A1", "x"), ("B1", "Why")))
    members = {
        "xl/workbook.xml": f'<workbook {SPACES}><sheets><sheet name="Paint" r:id="s"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": links(s="s.xml"),
        "xl/s.xml": "<worksheet/>",
        "xl/_rels/s.xml.rels": links(comments="c.xml", threadedComment="t.xml", drawing="d.xml"),
        "xl/c.xml": f"<comments>{''.join(plain)}</comments>",
        "xl/t.xml": '<all><threadedComment ref="A1"><text>Too dear</text></threadedComment></all>',
        "xl/d.xml": f"<drawing {SPACES}>{paragraph('Draft')}</drawing>",
    }
    text = documents.extract(".xlsx", zipped(tmp_path / "a", members).read_bytes())
    assert text == "# Paint\nDraft\nComment on A1: Too dear\nComment on B1: Why"


def test_an_encrypted_book_is_refused(tmp_path):
    locked = {"META-INF/encryption.xml": '<e><CipherReference URI="text/z.xhtml"/></e>'}
    with pytest.raises(Unreadable, match="encrypted"):
        documents.extract(".epub", book(tmp_path / "a", **locked).read_bytes())


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("is_secret", [False, True])
def test_what_is_erased_leaves_no_trace_in_a_document_from_the_inbox(archive, home, suffix, is_secret):
    word = "ghp_" + "k3x9ab7qz2mw" * 3
    FORMATS[suffix](home / f"inbox/a{suffix}", word)
    assert archive.ingest().added == 1
    if is_secret:
        archive.forgetting.erase_secrets()
    else:
        archive.forgetting.erase(archive.recent().results[0].ref, confirmed=True)
    assert traces(word, home) == []
