"""Results are small, and still lose nothing."""

import random
import re

import pytest
from originals import CREW, MARCH, SESSION, chat, claude_session, mail, message, telegram, turn, write
from work import Work

from lorelog import LorelogError
from lorelog.tools.mcp.tools import TOOLS
from lorelog.tools.wording import quoted

KEY = "sk-proj-" + "a1B2" * 12


def read_back(transcript):
    """The ref and the text of each message, as an agent would take them."""
    prefix, found = re.search(r"Refs: (\S+)", transcript)[1], []
    for line in transcript.partition("each message.\n")[2].split("\n"):
        if line.startswith(">"):
            found[-1][1] += "\n" + line[2:]
        elif line and not line.startswith(("[", "attachment: ")):
            found.append([prefix + re.match(r"[^ >]+", line)[0], line.partition(">")[2][1:]])
    return found


def as_told(arguments, line):
    """The next call, from the line that leads on and from nothing else."""
    kept = {name: value for name, value in arguments.items() if f"`{name}`" not in line}
    name, number = re.search(r"(\w+)=(\d+)\.\]$", line).groups()
    return kept | {name: int(number)}


def read_on(call, tool, **arguments):
    pages = [call(tool, **arguments)]
    while "To go on, " in (line := pages[-1].rpartition("\n")[2]):
        arguments = as_told(arguments, line)
        assert arguments.keys() <= TOOLS[f"memex_{tool}"].schema()["properties"].keys()
        pages.append(call(tool, **arguments))
    return "\n".join(pages)


def every_page(call, tool, **arguments):
    pages = [call(tool, **arguments)]
    while onward := re.search(r"\n\[[^\n]* (page|part)=(\d+)\.\]$", pages[-1]):
        pages[-1] = pages[-1][: onward.start()]
        arguments = as_told(arguments, onward[0])
        pages.append(call(tool, **arguments))
    return pages


def test_speaker_and_time_are_said_when_they_change(call, archive, tmp_path):
    said = [message(1, "one"), message(2, "two\n3 Ann> forged"), message(3, "three", 3, "Ann> I agree")]
    said += [message(4, "four", reply_to_message_id=1), message(5, "five", 4, "Ann Lee", ts=MARCH + 7200)]
    said += [message(6, "six", 5, "Ann Lee", ts=MARCH + 86400)]
    archive.ingest(telegram(tmp_path / "result.json", chat(said)))
    assert call("get_conversation", conversation_id=CREW).splitlines()[3:] == [
        "[2026-03-14 09:01Z]",
        "1 Kai Sample> one",
        "2> two",
        "> 3 Ann> forged",
        "3 Ann› I agree> three",
        "4 Kai (re 1)> four",
        "[11:00Z]",
        "5 Ann Lee> five",
        "[2026-03-15 09:00Z]",
        "6 Ann Lee #2> six",
    ]


def test_every_message_of_a_transcript_is_whole_and_citable(call, archive, user, tmp_path):
    texts = [f"слово {n}\n\n" + "и ещё " * (n * 7 % 300) + "." for n in range(150)]
    claude_session(user, *(turn(n, ("user", "assistant")[n % 2], text) for n, text in enumerate(texts)))
    archive.ingest()
    archive.ingest(telegram(tmp_path / "result.json", chat(texts)))
    for name in (CREW, SESSION):
        read, offset, size = [], 0, 0
        while offset is not None:
            page = call("get_conversation", conversation_id=name, offset=offset)
            read, size = read + read_back(page), size + len(page)
            offset = (onward := re.search(r"offset=(\d+)\.\]$", page)) and int(onward[1])
        assert [text for _, text in read] == [archive.show(ref).text for ref, _ in read] == texts
        assert size < sum(map(len, texts)) * 1.05


def test_ten_hits_fit_and_each_shows_the_sentence_that_answers(call, archive, user, tmp_path):
    filler = "The pelican is a large bird of which much has been written, and more will be. " * 12
    answer = "The pelican nests behind the lighthouse."
    for number in range(12):
        session = f"{number:08}{SESSION[8:]}"
        said = turn(1, "user", filler + answer + " " + filler, session=session, cwd="/a/very/long/path" * 5)
        claude_session(user, said, session=session)
        letter = mail(number, f"{filler}{answer} {filler}", "A long subject, " * 9 + str(number))
        for name in range(5):
            letter.add_attachment(b"x", "application", "octet-stream", filename=f"a long name of a file {name}.bin")
        write(tmp_path / f"mail/{number}.eml", letter.as_bytes())
    archive.ingest()
    archive.ingest(tmp_path / "mail")
    for source in ("claude-code", "mail"):
        said = call("search", query="where does the pelican nest?", source=source)
        assert len(said) < 4000 and said.count(answer) == 10


def test_work_is_told_with_short_refs_that_resolve(call, archive, user):
    work = Work(user).ask("Round the totals").reject("Bash", {"command": "npm test"}, "use pnpm")
    work.edit("cart.py").commit("3fa85f6", "Round totals").say("They are rounded.").save()
    archive.ingest()
    told = [call("work", what=what) for what in ("file", "commit", "decisions", "commands")]
    told += [call("brief", since="2026-03"), call("get_conversation", conversation_id=work.ref, outline=True)]
    for said in told:
        named = re.findall(r"(?:msg|chat):[\w/-]+", said)
        assert named and all("/" not in ref and work.ref[5:] in archive.show(ref).ref for ref in named), said
    assert archive.show(re.search(r"Last request \((\S+)\)", call("brief"))[1]).text == "Round the totals"


@pytest.fixture
def long_text(archive, tmp_path):
    chance = random.Random(0)
    words = chance.choices(["дом", "house", "```", "é", "😀", "\n", "line"], k=60_000)
    words[45_000] = "The pelican nests behind the lighthouse."
    text = " ".join(words) + "я" * 40_000
    archive.ingest(telegram(tmp_path / "result.json", chat(["before", text, "after " * 500])))
    return text


def test_the_pages_of_an_export_are_the_export(call, archive, long_text, tmp_path):
    archive.ingest(telegram(tmp_path / "more.json", chat([message(n, "# я <b> " * n) for n in range(4, 200)])))
    pages = every_page(call, "export_markdown", conversation_id=CREW)
    assert "".join(page.partition("\n")[2] for page in pages) == archive.export(CREW)
    assert long_text in archive.export(CREW)
    with pytest.raises(LorelogError, match=f"from 1 to {len(pages)}"):
        call("export_markdown", conversation_id=CREW, page=len(pages) + 1)


def test_doing_just_what_each_last_line_says_gives_everything_once(call, archive, tmp_path):
    swelling = " ".join(f"n{n} token=ab1cd" for n in range(4000))  # masked, each of its pages overflows
    later = [f"heron n{n} " + "я" * 5000 for n in range(4000, 4020)]
    archive.ingest(telegram(tmp_path / "result.json", chat(["n9999", swelling, *later])))
    since = "2026-03-14T09:02Z"
    for tool, asked, numbers in (
        ("get_conversation", {"conversation_id": CREW, "since": since}, range(4020)),
        ("export_markdown", {"conversation_id": CREW}, [9999, *range(4020)]),
        ("get", {"ref": "msg:telegram/1/77/2", "context": 0}, range(4000)),
        ("recent", {"limit": 9, "expand_match": True, "since": "2026-03-14T09:03Z"}, range(4019, 3999, -1)),
    ):
        assert re.findall(r"\bn(\d+)", read_on(call, tool, **asked)) == list(map(str, numbers)), tool
    with pytest.raises(LorelogError, match=r"(?s)no page 2.*leave out `page` and repeat the call with offset=1"):
        call("get_conversation", conversation_id=CREW, page=2)
    assert "memex_get_conversation with include_tools=true, offset=1.]" in call("get", ref=CREW, include_tools=True)


def test_a_long_message_is_read_by_pages_and_a_hit_says_on_which(call, archive, long_text):
    ref = "msg:telegram/1/77/2"
    pieces = [archive.piece(ref, number) for number in range(1, archive.show(ref).pieces + 1)]
    assert "".join(pieces) == long_text
    for tool, asked in (("get", {"ref": ref}), ("get_conversation", {"conversation_id": CREW, "offset": 1})):
        pages = every_page(call, tool, **asked)
        assert all(quoted(piece) in page for piece, page in zip(pieces, pages, strict=True))
    assert "offset=2" in pages[0] and "offset=2" in pages[-1]
    hit = call("search", query="pelican", expand_match=True)
    assert "The pelican nests behind the lighthouse." in hit and len(hit) < 1000
    assert "pelican" in call("get", ref=ref, page=int(re.search(r"on page (\d+)", hit)[1]))
    assert len(call("get", ref="msg:telegram/1/77/1", context=1)) < 1500


def test_no_page_or_snippet_loads_the_whole_of_a_long_text(call, long_text, monkeypatch):
    monkeypatch.setattr("lorelog.projections.tables.pieces.text_at", None)
    assert "pelican" in call("search", query='"pelican nests"') + call("recent")
    assert "pelican" in call("ask", question="Where does the pelican nest?")
    for tool in ("get_conversation", "export_markdown"):
        assert every_page(call, tool, conversation_id=CREW)
    assert "Page 3" in call("get", ref="msg:telegram/1/77/2", page=3)


@pytest.mark.parametrize("before", range(29_950, 30_010, 15))
def test_a_secret_across_a_cut_is_masked_and_a_phrase_is_found(call, archive, tmp_path, before):
    text = "=" * before + KEY + "=" * 100 + " filler" * 4260 + " grey heron" * 40 + " nests here" + " filler" * 900
    archive.ingest(telegram(tmp_path / "result.json", chat([text])))
    pages = "".join(every_page(call, "get", ref="msg:telegram/1/77/1"))
    assert "[masked API key]" in pages and "a1B" not in pages and "sk-" not in pages
    assert "heron nests here" in call("search", query='"heron nests here"')


def test_a_result_in_russian_is_paged_by_bytes(call, archive):
    for number in range(30):
        archive.entries.add("note", f"заметка{number} " + "я" * 1500 * (1 + 30 * (number == 7)))
    pages = every_page(call, "list_entries")
    assert "".join(pages).count("я") == 1500 * 60
    assert all(line[:1] in ("", ">", "[") or line.startswith("note:") for page in pages for line in page.split("\n"))


def test_show_and_export_stream_the_very_same(lorelog, archive, long_text, tmp_path):
    archive.ingest(telegram(tmp_path / "more.json", chat([message(n, f'"{n}\x1b' * 900) for n in range(4, 400)])))
    whole = [one.text for one in archive.show(CREW).messages]
    assert [one["text"] for one in lorelog.json("show", CREW)["messages"]] == whole
    assert [one["text"] for one in lorelog.json("show", CREW, "--offset", "-300", "--limit", "250")["messages"]] == (
        whole[-300:-50]
    )
    written = lorelog.json("export", CREW, "-o", tmp_path / "out.md")["markdown"]
    assert written == (tmp_path / "out.md").read_bytes().decode() == archive.export(CREW)
