import json
import shutil

import pytest
from formats import chatgpt, claude_ai, marker, memex, node, tool
from originals import MARCH, SESSION, claude_session, found, lines, said, traces, turn, write, zipped

from lorelog.adapters.agents.chatgpt_markers import without_markers


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (f"Swarms peak in May {marker('cite', 'turn0search1')}.", "Swarms peak in May."),
        (f"One. {marker('cite', 'a')}{marker('filecite', 'b')} Two.", "One. Two."),
        (f"One. {marker('cite', 'a')}Two.", "One. Two."),
        ("Ask " + marker("entity", '["people","Eva Crane","author"]') + " first", "Ask Eva Crane first"),
        (f"See {marker('url', 'the guide', 'https://example.org')}.", "See the guide."),
        (marker("products", '{"selections":[["p0","Smoker"],["p1","Veil"]]}'), "Smoker, Veil"),
        (marker("image_group", '{"query":["hive"]}') + "Hives", "Hives"),
        ("\ue203Wax melts.\ue204\ue206 Then【4†L3-L9】 pour", "Wax melts. Then pour"),
        ("Old&#8203;``【oaicite:1】``&#8203;&#8203;:contentReference[oaicite:0]{index=0}.", "Old."),
        ("Stopped \ue200cite\ue202turn0", "Stopped"),
        (':::writing{variant="email" subject="Honey"}\nDear Lee\n:::\nDone', "Honey\n\nDear Lee\nDone"),
        ("【見出し】 and  two spaces ", "【見出し】 and  two spaces "),
    ],
)
def test_chatgpts_markers_give_way_to_what_its_page_shows(written, shown):
    assert without_markers(written) == shown


def test_a_cited_page_is_a_link_of_the_answer_and_what_the_user_pasted_stays(archive, tmp_path):
    cited = [{"items": [{"url": "https://example.org/swarm"}], "safe_urls": ["https://example.org/thumbnail"]}]
    pasted = f"What is {marker('cite', 'x')}?"
    export = chatgpt(node("user", pasted), node("assistant", f"May.{marker('cite', 'x')}", content_references=cited))
    archive.ingest(write(tmp_path / "conversations.json", export))
    assert said(archive) == [("user", pasted), ("assistant", "May.")]
    assert (found(archive, "swarm"), found(archive, "thumbnail")) == (["May."], [])


def test_canvas_research_and_voice_are_words_and_the_unknown_is_kept(archive, tmp_path):
    state = json.dumps({"report_message": node("assistant", f"Mites are the cause.{marker('cite', 'x')}")})
    memory = node("assistant") | {"content": {"content_type": "model_editable_context", "model_set_context": "Keeps"}}
    export = chatgpt(
        memory,
        node("user", {"content_type": "audio_transcription", "text": "Write it down"}, kind="multimodal_text"),
        node("assistant", '{"name": "Rota", "content": "Inspect weekly"}', recipient="canmore.create_textdoc"),
        node("assistant", '{"updates": [{"replacement": "daily"}]}', kind="code", recipient="canmore.update_textdoc"),
        node("tool", "", chatgpt_sdk={"widget_state": state}),
        node("tool", f"The latest state of the widget is: {state}"),
        node("assistant") | {"content": {"content_type": "hologram", "scene": "lavender"}},
    )
    report = archive.ingest(write(tmp_path / "conversations.json", export))
    assert [text for _, text in said(archive)] == ["Write it down", "Inspect weekly", "daily", "Mites are the cause."]
    assert (report.unknown, found(archive, "lavender"), found(archive, "keeps")) == ({"content hologram": 1}, [], [])
    assert len(found(archive, "lavender", tools=True) + found(archive, "keeps", tools=True)) == 2


@pytest.mark.parametrize("is_split", [False, True])
def test_dat_files_are_found_named_and_kept_also_from_another_part_of_the_export(archive, tmp_path, is_split):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_b2"}
    asked = node("user", picture, "Read these", kind="multimodal_text", attachments=[{"id": "file_a1"}])
    lists = {
        "conversations-000.json": chatgpt(asked),
        "conversation_asset_file_names.json": {"file_a1.dat": "yield.txt", "file_b2.dat": "frame.png"},
        "library_files.json": [
            {"file_id": "file_c3", "file_name": "plan.md", "origination_thread_id": "c1", "created_at": MARCH + 9},
            {"file_id": "file_a1", "origination_thread_id": "c1"},
        ],
    }
    files = {"file_a1.dat": "forty jars", "file_a12.dat": "other", "file_b2.dat": b"\x89PNG", "file_c3.dat": "requeen"}
    parts = (
        {"Conversations__1.zip": lists, "Files__1.zip": files} if is_split else {"Conversations__1.zip": lists | files}
    )
    inner = {f"Activity/{name}": zipped(tmp_path / name, members).read_bytes() for name, members in parts.items()}
    report = archive.ingest(zipped(tmp_path / "portal.zip", inner))
    first, made = archive.show("chat:chatgpt/local/c1").messages
    assert (report.problems, [file.name for file in first.attachments]) == ([], ["yield.txt", "frame.png"])
    assert first.attachments[0].path.endswith(f"{list(parts)[-1]}!/file_a1.dat")
    assert (report.kept_files, found(archive, "jars"), found(archive, "requeen")) == (2, ["Read these"], [made.text])


def test_parts_that_are_imported_apart_say_what_to_do_and_then_join(archive, tmp_path):
    export = chatgpt(node("user", "Look", attachments=[{"id": "file_a1", "name": "a.txt"}]))
    talk = zipped(tmp_path / "parts/Conversations__1.zip", {"conversations.json": export})
    files = zipped(talk.with_name("Files__1.zip"), {"file_a1.dat": "propolis"})
    (problem,) = archive.ingest(talk).problems + archive.ingest(files).problems
    assert "a folder with all its parts" in problem.cause
    assert (archive.ingest(talk, files).problems, found(archive, "propolis")) == ([], ["Look"])


@pytest.mark.parametrize("packing", ["one zip", "a zip of parts", "a folder of parts"])
def test_erasing_a_message_takes_its_dat_file_out_of_the_imported_export(archive, home, tmp_path, packing):
    export = chatgpt(node("user", "Look", attachments=[{"id": "file_a1", "name": "a.txt"}]), node("assistant", "Seen"))
    talk, files = {"conversations.json": export}, {"file_a1.dat": "propolis"}
    parts = {"Conversations__1.zip": talk, "Files__1.zip": files}
    inner = {name: zipped(tmp_path / "parts" / name, members).read_bytes() for name, members in parts.items()}
    if packing == "a folder of parts":
        shutil.copytree(tmp_path / "parts", home / "inbox/parts")
    else:
        zipped(home / "inbox/export.zip", talk | files if packing == "one zip" else inner)
    archive.ingest()
    archive.forgetting.erase(archive.search("propolis").results[0].ref, confirmed=True)
    assert (traces("propolis", home), said(archive)) == ([], [("assistant", "Seen")])


def test_what_claude_writes_through_tools_is_its_words_once(archive, tmp_path):
    blocks = [
        tool("artifacts", command="create", id="a", title="Rota", content="Monday: smoke\nFriday: feed\n"),
        tool("artifacts", command="update", id="a", old_str="eed", new_str="ilter"),
        tool("artifacts", command="rewrite", id="a", content="Rest", md_citations=[{"url": "https://example.org/nap"}]),
        tool("create_file", path="/out/b.md", file_text="Ten frames"),
        tool("str_replace", path="/out/b.md", old_str="Ten", new_str="Nine"),
        tool("message_compose_v1", variants=[{"subject": "Jars", "body": "Send more"}]),
        tool("web_search", query="varroa"),
    ]
    archive.ingest(write(tmp_path / "conversations.json", claude_ai({"sender": "assistant", "content": blocks})))
    written = [
        "Monday: smoke\nFriday: feed\n",
        "Friday: filter",
        "Rest",
        "Ten frames",
        "Nine frames",
        "Jars\n\nSend more",
    ]
    assert said(archive) == [("assistant", text) for text in written]
    assert (found(archive, "nap"), len(found(archive, "rota")), len(said(archive, tools=True))) == (["Rest"], 3, 7)


def test_pastes_with_one_name_or_none_are_all_kept(archive, tmp_path):
    names = ["a.txt", "a.txt", "", None]
    pasted = [{"file_name": name, "extracted_content": f"paste {n}"} for n, name in enumerate(names)]
    message = {"sender": "human", "text": "", "attachments": pasted, "files": [{"file_name": "a.txt"}] * 3}
    archive.ingest(write(tmp_path / "conversations.json", claude_ai(message)))
    (one,) = archive.show("chat:claude-ai/local/c1").messages
    assert [file.name for file in one.attachments] == ["a.txt"] * 3 + ["pasted text"] * 2
    assert [len(found(archive, f'"paste {n}"')) for n in range(4)] == [1] * 4


def test_openclaws_rows_in_memex_have_their_roles(archive, tmp_path):
    rows = [("user", "[Subagent Context] You run"), ("user", "Hi"), ("toolResult", "ok"), ("assistant", "Hello")]
    store = memex(tmp_path / "memex.db", *(("openclaw", "openclaw-tg-7", *row, None) for row in rows))
    archive.ingest(store)
    assert [kind for kind, _ in said(archive, tools=True)] == ["context", "user", "tool_result", "assistant"]
    assert archive.ingest(store, reread=True).news == 0


def test_memexs_rows_join_openclaws_sessions(archive, tmp_path):
    line = {"source": "openclaw", "chat": SESSION, "ts": MARCH}
    archive.ingest(write(tmp_path / "a.jsonl", lines(line | {"text": "one"}, line | {"text": "two"})))
    rows = [
        (f"openclaw-kimi-{SESSION[:8]}", "user", "one", None),
        (f"openclaw-kimi-{SESSION[:8]}", "assistant", "only in memex", None),
        ("openclaw-telegram-7", "user", "[Sat 2026-03-14 09:00 UTC] two", {"session_id": SESSION}),
    ]
    archive.ingest(memex(tmp_path / "memex.db", *(("openclaw", *row) for row in rows)))
    assert sorted(text for _, text in said(archive)) == ["one", "only in memex", "two"]


def test_a_subagent_in_memex_joins_its_transcript_or_else_names_its_parent(archive, user, tmp_path):
    transcript = claude_session(user, turn(1, "user", "delegate")).with_suffix("") / "subagents/agent-a1b2c3d4e5.jsonl"
    write(transcript, lines(turn(2, "assistant", "counted", isSidechain=True)))
    main = f"claude-code-code-{SESSION[:8]}"
    rows = [(f"{main}-sub-a1b2c3d4", "assistant", "counted"), (f"{main}-sub-ffff0000", "assistant", "cleaned up")]
    archive.ingest(memex(tmp_path / "memex.db", *(("claude-code", *row, None) for row in rows)))
    assert found(archive, "counted") == ["counted"]
    assert archive.show(f"{main}-sub-ffff0000").parent == f"chat:claude-code/local/{SESSION}"
