import json

import pytest
from originals import found, lines, turn, write
from selectolax.lexbor import LexborHTMLParser

from lorelog.adapters.reading import documents, html_nesting

RUSSIAN = "Встречу перенесли на четверг, возьмите с собой документы."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("הפגישה נדחתה ליום רביעי בבוקר, נא להביא את המסמכים", "cp1255"),
        (RUSSIAN, "cp866"),
        ("plain words\n" * 30_000 + RUSSIAN, "cp1251"),
        ("Spotkanie przełożono na środę, proszę przynieść książki", "cp1250"),
        ("Die Größe der Tür lässt sich später ändern", "cp1252"),
        (RUSSIAN, "utf-16-be"),
    ],
    ids=lambda value: value[:9],
)
def test_a_note_that_is_not_utf8_is_read_and_named(archive, tmp_path, text, encoding):
    report = archive.ingest(path := write(tmp_path / "a.md", f"heron {text}".encode(encoding)))
    assert archive.show(archive.search("heron").results[0].ref).text == f"heron {text}"
    assert [(problem.path, "not UTF-8" in problem.cause) for problem in report.problems] == [(str(path), True)]


@pytest.mark.parametrize("damage", [b"\xe9 and on", b"\xd0"])
@pytest.mark.parametrize("text", [RUSSIAN, "one café"])
def test_a_bad_byte_in_utf8_costs_only_itself(archive, tmp_path, text, damage):
    report = archive.ingest(write(tmp_path / "a.md", f"heron {text} ".encode() + damage))
    assert found(archive, "heron") == [f"heron {text} {damage.decode(errors='replace')}"]
    assert "U+FFFD" in report.problems[0].cause


def test_a_bad_byte_at_the_start_of_a_long_session_does_not_garble_the_rest(archive, tmp_path):
    start = lines(turn(1, "user", "BYTE"), turn(2, "user", "filler " * 20_000)).encode().replace(b"BYTE", b"caf\xe9 ")
    end = json.dumps(turn(3, "user", RUSSIAN), ensure_ascii=False).encode()
    archive.ingest(write(tmp_path / "session.jsonl", start + end + b"\n"))
    assert found(archive, "четверг") == [RUSSIAN]


@pytest.mark.parametrize(
    "html",
    [
        "<div>word " * 4500,
        "<div>in" * 4500 + "</div>out" * 4500 + "<pre>a  b\n c</pre>",
        "<ul><li>item" * 2500,
        "<blockquote>said<br>" * 4500,
        "<span><div>w</span>" * 2500,
        "<font title='a>b'>w<p>x</p><script>'<div>'</script>" * 4500,
        "".join(f"<p><font id={number}>w" for number in range(1100)),
    ],
    ids=lambda html: html[:12],
)
def test_the_parser_never_gets_endless_nesting_and_the_text_is_the_same(html, monkeypatch):
    tree = LexborHTMLParser(html_nesting.flattened(html, lambda tag: ("", "")))
    nodes, depth = [tree.root], 0
    while nodes := [child for node in nodes for child in node.iter()]:
        depth += 1
    assert depth < html_nesting.MOST_LEVELS + 10 and len(tree.css("*")) <= html.count("<") + 10
    text = documents.from_html(html)
    monkeypatch.setattr(html_nesting, "MOST_LEVELS", len(html))
    assert text == documents.from_html(html)
