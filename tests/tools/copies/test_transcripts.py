import csv
import io
import random
import subprocess

from markdown_it import MarkdownIt
from originals import CREW, chat, message, telegram
from systems import WINDOWS, on_a_terminal

PIECES = [
    *("```", "~~~~", "`", "<!--", "-->", "<pre>", "<script>", "<?", "<div>", "</div>", "\\", "|", "|-|-|", "> ", "- "),
    *("## Mia · 2026-03-14T09:00:00Z", "### Mia · 2026", "===", "---", "word", "**", " ", "    ", "\t", "\r", "\u2028"),
    *("![a](http://example.org/a)", "![b]", "[b]: http://example.org/b", "<img src=//example.org/c>", "!", "[b]"),
    *["\n", "\n\n"] * 6,
]


def test_no_text_runs_on_poses_as_a_speaker_or_loads_an_image(archive, tmp_path):
    chance = random.Random(7)

    def some():
        return "w" * chance.randrange(2) + "".join(chance.choices(PIECES, k=chance.randrange(1, 9))) + "."

    sent = [message(number, some(), name=some(), forwarded_from=some()) for number in range(1, 1500)]
    archive.ingest(telegram(tmp_path / "result.json", chat(sent, name="![t](http://example.org/t) <img src=x>")))
    exported = archive.export(CREW)
    assert all(one["text"] in exported for one in sent)
    for parser in (MarkdownIt("commonmark"), MarkdownIt("commonmark").enable("table")):
        tokens = parser.parse(exported)
        kinds = {part.type for token in tokens for part in (token, *(token.children or ()))}
        assert not kinds & {"image", "html_block", "html_inline"}
        speakers = [at for at, token in enumerate(tokens) if token.type == "heading_open" and token.tag == "h2"]
        # To this parser, the front matter is a heading too.
        assert [tokens[at + 4].content for at in speakers[1:]] == [f"`msg:telegram/1/77/{one['id']}`" for one in sent]


def test_ordinary_markdown_is_left_as_it_is(archive, tmp_path):
    text = "### Plan\n\n- use `<div>`, see [this](https://example.org)\n\n```sh\n# build\nmake\n```"
    archive.ingest(telegram(tmp_path / "result.json", chat([text])))
    assert archive.export(CREW).endswith(f"`\n\n{text}\n")


def test_a_pipe_gets_the_very_text_and_a_terminal_no_control_sequence(lorelog, tmp_path):
    text = "\u202bשלום\u202c \u2066a\u2069\rb\r\nc \x1b[31mred"
    lorelog("import", telegram(tmp_path / "result.json", chat([text, "a\rb"])))
    export, table = (
        lorelog.words("export", CREW),
        lorelog.words("sql", "SELECT text FROM messages ORDER BY ts", "--csv"),
    )
    assert text in subprocess.check_output(export).decode()
    rows = csv.reader(io.StringIO(subprocess.check_output(table).decode(), newline=""))
    assert list(rows) == [["text"], [text], ["a\rb"]]
    assert "\u202bשלום\u202c" in lorelog("show", CREW).stdout
    for words in () if WINDOWS else (export, table):  # Windows has no pseudo-terminals
        assert "\\u202bשלום" in (shown := on_a_terminal(words)) and "\x1b" not in shown
