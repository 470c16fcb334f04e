"""A slip in a name, or a parameter that is not obeyed, is always said."""

import re

import pytest
from originals import CREW, MARCH, SESSION, chat, claude_session, lines, mail, message, telegram, turn, write

from lorelog import LorelogError
from lorelog.tools.mcp.tools import TOOLS, guide

DAY, SAID = 86400, "msg:telegram/1/77/1"
CODING = f"chat:claude-code/local/{SESSION}"


@pytest.fixture(autouse=True)
def filled(archive, user, tmp_path):
    crew = [message(n, f"budget {n}", ts=MARCH + n * DAY) for n in range(1, 6)]
    family = [message(1, "budget for a boat", sender=3, name="Kai Other")]
    path = claude_session(user, turn(1, "user", "Cut the budget"), turn(3, "assistant", "Done"))
    helper = turn(2, "user", "A heron helped", isSidechain=True, agentId="a1")
    write(path.with_suffix("") / "subagents/agent-a1.jsonl", lines(helper))
    archive.ingest()
    archive.ingest(telegram(tmp_path / "result.json", chat(crew), chat(family, 78, "Launch party")))
    archive.tags.set(CREW, ["work"])


@pytest.mark.parametrize(
    ("name", "typed", "nearest"),
    [
        ("chat", "Lanch crew", CREW),
        ("project", "shpo", "/code/shop"),
        ("person", "Kay Sample", "Kai Sample"),
        ("role", "asistant", "assistant"),
        ("source", "slack", "telegram"),
        ("tag", "wrok", "work"),
    ],
)
def test_every_tool_names_a_filter_that_matches_nothing_and_the_nearest_values(call, name, typed, nearest):
    needed = {"query": "budget", "question": "what budget?", "what": "decisions"}
    for tool in TOOLS.values():
        schema = tool.schema()
        if name in schema["properties"]:
            given = {one: needed[one] for one in schema.get("required", ())}
            said = call(tool.name.removeprefix("memex_"), **given, **{name: typed})
            assert said.count(f"No {name} matches {typed!r}") == 1 and nearest in said, (tool.name, said)


@pytest.mark.parametrize("command", [["search", "budget"], ["recent"], ["chats"], ["ask", "budget"], ["digest"]])
def test_so_does_every_command(lorelog, command):
    done = lorelog(*command, "--chat", "Lanch crew")
    assert (done.stdout + done.stderr).count("No chat matches 'Lanch crew'") == 1


def test_a_name_with_several_matches_lists_them(call):
    said = call("search", query="budget", person="Kai", chat="Launch")
    assert all(name in said.splitlines()[1] for name in ("Kai Sample", "Kai Other", "Launch crew", "Launch party"))
    with pytest.raises(LorelogError, match=f"Launch crew.*{CREW}.*Launch party"):
        call("get_conversation", conversation_id="Launch")


def test_a_short_ref_or_the_start_of_an_id_is_enough_everywhere(call, archive):
    hit = call("search", query="cut")
    short, short_chat = re.search(r"msg:\w{8}\b", hit)[0], re.search(r"chat:\w{8}\b", hit)[0]
    whole = archive.show(short).ref
    for name in (short_chat, SESSION[:8], CODING[:-10]):
        assert "Cut the budget" in call("get_conversation", conversation_id=name)
        assert "Cut the budget" in call("get_conversation", conversation_id=name, outline=True)
        assert "Cut the budget" in call("recent", chat=name)
        assert SESSION in archive.work.resume(name).command
    for name in (short, short[4:], whole[:-4]):
        assert whole in call("get", ref=name) and whole in call("history", ref=name)
    call("propose", kind="fact", text="It was cut", evidence=[short], about=[short_chat])
    (proposal,) = archive.entries.proposals()
    assert (proposal.evidence, proposal.about) == ([whole], [CODING])
    archive.tags.set(short, ["money"])
    assert "money" in archive.show(whole).tags
    other = archive.people.show("Kai Other").ref.removeprefix("person:")
    assert [one.snippet for one in archive.search("budget", person=other[:5]).results] == ["budget for a boat"]
    with pytest.raises(LorelogError):
        call("get", ref="msg:telegram/1/77/0")


def test_the_parameters_of_memex_are_obeyed(call):
    assert re.findall(r"chat:\S+", call("list_conversations", since_ts=MARCH + 2 * DAY)) == [CREW]
    assert len(re.findall(r"(?m)^chat:", call("overview", recent_limit=2))) == 2
    for tool in ("get_conversation", "export_markdown"):
        assert "heron helped\n" not in call(tool, conversation_id=CODING)
        said = call(tool, conversation_id=CODING, include_subagents=True)
        assert re.findall("Cut|heron|Done", said)[-3:] == ["Cut", "heron", "Done"]
    bare = call("export_markdown", conversation_id=CREW, include_frontmatter=False)
    assert bare.splitlines()[1] == "# Launch crew" and "source:" in call("export_markdown", conversation_id=CREW)
    assert "Not applied" not in call("search", query="budget", format="markdown", include_summaries=False)
    with pytest.raises(LorelogError, match="seconds"):
        call("recent", since_ts=MARCH * 1000)


def test_a_chat_is_read_between_two_dates(call):
    said = call("get_conversation", conversation_id=CREW, since="2026-03-16", until="2026-03-18", limit=2)
    assert re.findall(r"budget \d", said) == ["budget 2", "budget 3"] and "of 3 in that period" in said
    assert "no messages in that period" in call("get_conversation", conversation_id=CREW, since="2026-04")


@pytest.mark.parametrize(
    ("tool", "needed", "name", "value"),
    [
        ("search", {"query": "budget"}, "format", "json"),
        ("search", {"query": "budget"}, "include_summaries", True),
        ("search", {"query": "budget"}, "channel", "telegram"),
        ("search", {"query": "budget"}, "limit", 5000),
        ("list_entries", {}, "limit", 0),
        ("search", {"query": "budget", "sort": "date_asc"}, "half_life_days", 3),
        ("recent", {"since": "2026"}, "since_ts", 5),
        ("status", {}, "verbose", True),
        ("overview", {}, "since", "2026-03"),
        ("export_markdown", {"conversation_id": CREW}, "output_path", "written.md"),
        ("get_conversation", {"conversation_id": CODING, "outline": True}, "since", "2026-03"),
        ("get_conversation", {"conversation_id": SAID}, "offset", 3),
        ("get", {"ref": CREW}, "version", 2),
        ("get", {"ref": CREW}, "context", 9),
        ("work", {"what": "decisions"}, "failed", True),
        ("propose", {"kind": "note", "text": "A plan"}, "status", "confirmed"),
    ],
)
def test_any_other_parameter_is_named_as_not_applied(call, tmp_path, monkeypatch, tool, needed, name, value):
    monkeypatch.chdir(tmp_path)
    assert "Not applied" not in call(tool, **needed)
    assert f"Not applied: {name}" in call(tool, **needed, **{name: value})
    assert not (tmp_path / "written.md").exists()


def test_a_page_that_does_not_exist_is_an_error(call):
    needed = {"query": "budget", "question": "budget?", "what": "file", "ref": SAID, "conversation_id": CREW}
    for tool in TOOLS.values():
        given = {one: needed.get(one) for one in tool.schema().get("required", ())}
        given |= {"name": "Kai Sample"} if tool.name == "memex_person" else {}
        for page in () if tool.writes else (0, 2, 10**30):
            with pytest.raises(LorelogError, match=f"no page {page}"):
                call(tool.name.removeprefix("memex_"), **given, page=page)
    with pytest.raises(LorelogError, match="The chat has 5 messages"):
        call("get_conversation", conversation_id=CREW, offset=5)


@pytest.mark.parametrize("filler", [0, 9000])
def test_words_of_an_attachment_are_not_given_as_the_senders_own(call, archive, tmp_path, filler):
    letter = mail(1, "Please read this", "About otters")
    letter.add_attachment("filler line\n" * filler + "The walrus is fired.", filename="draft.txt")
    archive.ingest(write(tmp_path / "1.eml", letter.as_bytes()))
    assert "| Kai Sample | from an attachment\n" in call("search", query="walrus")
    whole = call("search", query="walrus", expand_match=True)
    assert re.search(r"(?s)> Please read this\nfrom an attachment:\n>.* The walrus is fired", whole)
    for query in ("please", "otters", "draft"):
        assert "from an attachment" not in call("search", query=query)


def test_show_warns_of_an_option_that_does_nothing_and_of_an_empty_stretch(lorelog):
    assert lorelog("show", CREW).stderr == lorelog("show", SAID, "--context", 1).stderr == ""
    assert "Not applied to this: --context" in lorelog("show", CREW, "--context", 1).stderr
    for stretch in (["--offset", 5], ["--since", "2026-04"]):
        assert "No message is in that stretch" in lorelog("show", CREW, *stretch).stderr


def test_every_example_in_the_help_works(call):
    for _, tool, arguments in guide.EXAMPLES:
        assert tool in call("help") and "Not applied" not in call(tool.removeprefix("memex_"), **arguments)


def test_n_is_the_limit_of_a_search_and_a_word_can_still_be_left_out(lorelog):
    def count(*words):
        return len(lorelog.json("search", "--no-group", *words)["results"])

    assert [count("budget", "-n", "2"), count("-n3", "budget"), count("budget", "-nothing", "-boat")] == [2, 3, 6]
