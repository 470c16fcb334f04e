"""Seeded fuzzing of every parser. HYPOTHESIS_PROFILE=long runs it far longer, with new seeds."""

import json
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from originals import chat, iso, lines, mail, message, telegram, turn, write, zipped

from lorelog import Archive, LorelogError
from lorelog.eventlog import batches, events, refs, secrets, segments
from lorelog.eventlog.merge import merge
from lorelog.projections.text import markdown, moments
from lorelog.tools.setup import jsonc

SYNTAX = [
    *'"*-()[]{}<>|#:/\\%^`~=,;\n\r\0',
    " OR ",
    " ",
    "pelican",
    "ё",
    "東",
    "[[",
    "]]",
    "---\n",
    "tags: ",
    "msg:",
    "chat:",
    "person:",
    "9" * 30,
]
wild_text = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=3), max_size=14).map("".join)
wild_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | wild_text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(wild_text, inner, max_size=2),
    max_leaves=3,
)
BLOCKS = [
    {"type": "text", "text": "a"},
    {"type": "tool_use", "id": "t", "name": "ls", "input": {}},
    {"type": "image", "source": {}},
]
DOCUMENTS = {
    "claude.jsonl": [turn(1, "user", BLOCKS), {"type": "ai-title", "aiTitle": "t"}],
    "codex.jsonl": [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/"}},
        {
            "type": "response_item",
            "timestamp": iso(9),
            "payload": {"type": "message", "role": "user", "content": BLOCKS},
        },
    ],
    "cursor.jsonl": [{"role": "user", "message": {"content": BLOCKS}}],
    "own.jsonl": [
        {
            "source": "x",
            "chat": 1,
            "ts": 9,
            "text": "a",
            "id": 1,
            "author": "b",
            "attachments": [{"name": "n", "path": "p"}],
        }
    ],
    "gemini.json": {
        "sessionId": "s",
        "projectHash": "h",
        "messages": [{"id": "1", "type": "user", "content": BLOCKS, "toolCalls": [{"name": "n", "result": []}]}],
    },
    "ui_messages.json": [{"ts": 9, "type": "say", "say": "text", "text": "a", "files": ["f"]}],
    "continue.json": {"sessionId": "s", "title": "t", "history": [{"message": {"role": "user", "content": BLOCKS}}]},
    "chatgpt.json": [
        {
            "id": "c",
            "title": "t",
            "mapping": {
                "a": {
                    "parent": "a",
                    "message": {"author": {"role": "user"}, "create_time": 9, "content": {"parts": ["a"]}},
                }
            },
        }
    ],
    "claude-ai.json": [
        {
            "uuid": "c",
            "name": "t",
            "chat_messages": [{"uuid": "m", "sender": "human", "content": BLOCKS, "files": [{"file_name": "f"}]}],
        }
    ],
    "result.json": {
        "personal_information": {"user_id": 1, "first_name": "a"},
        "chats": {"list": [chat([message(1, ["a", {"text": "b"}], file="f", edited="2026-01-01")])]},
    },
}
TEXTS = {
    "a.eml": mail(1, "Привет", "Тема").as_bytes(),
    "chat.txt": b"14/03/26, 21:05 - Kai: two\nlines\n15/03/26, 9:05 PM - Mira: a.jpg (file attached)\n",
    "a.vtt": b"WEBVTT\n\n00:01.000 --> 00:02.000\n<v Kai>We ship</v>\n",
    "a.vcf": b"BEGIN:VCARD\nN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=D0=9C\nEND:VCARD\n",
    "messages.html": (
        b'<div class="page_wrap"><div class="message default" id="message1"><div class="body"><div class="date" '
        b'title="14.03.2026 12:01:00"></div><div class="text">a</div>'
    ),
    "a.md": b"---\ntags: [a]\n---\n# T\n[[b|c]] `d`\n",
}


def serialised(name, document):
    return (
        lines(*document) if name.endswith(".jsonl") and isinstance(document, list) else json.dumps(document)
    ).encode()


@st.composite
def reshaped(draw, value):
    """One value, somewhere inside, becomes anything."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 7)) == 7:
        return draw(wild_json)
    changed, at = value.copy(), draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed[at] = draw(reshaped(value[at]))
    return changed


@st.composite
def mangled(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        data = (
            data[:at]
            + draw(st.binary(max_size=3) | wild_text.map(str.encode))
            + data[at + draw(st.sampled_from([0, 1, 5, len(data)])) :]
        )
    return data


@pytest.mark.parametrize("name", [*DOCUMENTS, *TEXTS, "a.zip"])
@given(data=st.data())
def test_no_original_breaks_an_import_or_what_comes_after(name, monkeypatch, data):
    monkeypatch.setenv("LORELOG_DEBUG", "1")  # an adapter's own fault is raised, and not only reported
    with tempfile.TemporaryDirectory() as folder, Archive(Path(folder, "home")) as archive:
        path = Path(folder, name)
        clean = TEXTS.get(name) or (
            zipped(path, TEXTS).read_bytes() if name == "a.zip" else serialised(name, DOCUMENTS[name])
        )
        shapes = (
            reshaped(DOCUMENTS[name]).map(lambda value: serialised(name, value)) if name in DOCUMENTS else st.nothing()
        )
        archive.ingest(write(path, data.draw(shapes | mangled(clean))))
        for result in archive.recent(tools=True).results:
            assert archive.show(result.ref).ref == result.ref
            assert result.kind != "text" or result.ref in archive.export(result.conversation_id)
        before = archive.status()
        archive.ingest(path, reread=True)
        assert (archive.status().events, before.unknown_events) == (before.events, 0)


@pytest.mark.parametrize("name", [*DOCUMENTS, *TEXTS])
def test_what_the_fuzzing_starts_from_is_read(name, archive, tmp_path):
    report = archive.ingest(write(tmp_path / name, TEXTS.get(name) or serialised(name, DOCUMENTS[name])))
    assert archive.status().events and report.problems == []


@pytest.fixture(scope="module")
def small():
    folder = Path(tempfile.mkdtemp())
    with Archive(folder / "home") as archive:
        archive.ingest(telegram(folder / "result.json", chat(["".join(SYNTAX), "a pelican"])))
        yield archive
    shutil.rmtree(folder)


@given(wild_text, wild_text)
def test_any_query_is_answered_and_any_ref_or_time_is_taken_or_refused(small, query, other):
    assert all(result.snippet in result.text for result in small.search(query, full=True).results)
    assert small.search(f"pelican OR {re.sub('[-]', '', query)}").results
    for attempt in (
        small.show,
        moments.parse,
        lambda text: small.search(query, chat=text, person=text, tag=text, project=text),
    ):
        with suppress(LorelogError):
            attempt(other)


@given(wild_text, wild_text, wild_text)
def test_any_ids_make_a_ref_that_leads_back_to_its_chat(account, chat_id, message_id):
    made = refs.chat("telegram", account, chat_id)
    ref = refs.message(made, message_id)
    assert (refs.chat_of(ref), ref.count("/"), ref.split()) == (made, 3, [ref])


@given(wild_text)
def test_any_note_parses_and_keeps_the_link_and_tag_before_it(text):
    note = markdown.parse(f"[[Plan]] #birds\n\n{text}")
    assert (note.links[0].target, note.tags[0]) == ("Plan", "birds") and all(link.target for link in note.links)


@given(wild_text)
def test_any_field_of_front_matter_costs_only_itself(text):
    field = re.sub(r"[\r\n]", " ", text)
    assert markdown.parse(f"---\naliases: {field}\ntags: [birds]\n---\n").tags == ["birds"]


@given(wild_text, wild_text, st.sampled_from(["sk-" + "a1" * 15, "ghp_" + "b2" * 18, "AKIA" + "C3" * 8]))
def test_masking_takes_out_the_secret_and_nothing_else(before, after, secret):
    assert secrets.mask(before + after) == before + after
    assert re.fullmatch(
        rf"{re.escape(before)} \[masked [\w ]+\] {re.escape(after)}", secrets.mask(f"{before} {secret} {after}")
    )


@given(st.dictionaries(wild_text, wild_json, max_size=3), st.sampled_from([None, 2]))
def test_a_settings_file_is_as_it_was_after_adding_and_removing_an_entry(settings, indent):
    added = jsonc.put("// mine\n" + json.dumps(settings, indent=indent), ["servers"], "lorelog", {"a": 1})
    assert jsonc.loads(added) == settings | {"servers": {"lorelog": {"a": 1}}}
    assert jsonc.loads(jsonc.drop(added, ["servers"], "lorelog")) == settings


FIRST = batches.seal_lines(b'{"type":"erased"}\n', 1, 5, None)
SEGMENT = FIRST.pack() + batches.seal_lines(b'{"type":"erased"}\n', 1, 6, FIRST.seal).pack()


@given(mangled(SEGMENT))
def test_the_log_reader_gives_only_batches_that_were_written(data):
    for batch in segments.batches(data):
        assert batch.pack() in SEGMENT and events.decode_lines(batch.lines()) == [events.Erased()]
    assert b"".join(batch.pack() for batch in segments.batches(merge(data, SEGMENT).data)) == SEGMENT
