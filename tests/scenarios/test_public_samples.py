"""Files written by other people and programs. They are not part of this repository: see docs/architecture.md."""

import os
from pathlib import Path

import pytest
from originals import found, only_chat, said

NAMED = os.environ.get("LORELOG_SAMPLES")
SAMPLES = Path(NAMED or Path(__file__).resolve().parents[3] / "shared" / "samples")
# Samples that were named and are not there fail the tests.
missing = pytest.mark.skipif(not NAMED and not SAMPLES.is_dir(), reason=f"{SAMPLES} is not there")
pytestmark = [pytest.mark.public_samples, missing]
FOLDERS = ["claude-code", "codex", "cursor", "gemini", "opencode", "mail", "notes/kepano", "slack", "whatsapp"]


@pytest.mark.parametrize("folder", FOLDERS + [f"telegram/{path.name}" for path in sorted(SAMPLES.glob("telegram/*"))])
def test_each_imports_without_problems_and_a_second_import_adds_no_event(archive, folder):
    report = archive.ingest(SAMPLES / folder)
    empty = [(str(path), "the file is empty") for path in (SAMPLES / folder).rglob("*.jsonl") if not path.read_bytes()]
    assert report.added and report.unknown == {}
    # One mail has bytes that its own character set does not allow.
    problems = [problem for problem in report.problems if not problem.path.endswith("raw_email8.eml")]
    assert sorted((problem.path, problem.cause) for problem in problems) == sorted(empty)
    events = archive.status().events
    archive.ingest(SAMPLES / folder, reread=True)
    assert archive.status().events == events


@pytest.mark.parametrize(
    ("path", "title", "project", "opening"),
    [
        ("claude-code/newer-records/small.jsonl", "Stage0 small fixture", "/tmp", ["Hello", "I'll list files."]),
        ("codex/small.jsonl", "[trimmed for fixture]", "/tmp/repo", ["List the files", "Found 2 files."]),
        (
            "gemini/jsonl_v040.jsonl",
            "Say hello and list files.",
            None,
            ["Say hello and list files.", "Hello! I listed the files."],
        ),
        ("cursor/large.jsonl", "What files are here?", None, ["What files are here?", "I will list the files."]),
        (
            "opencode/storage_v2/session/proj_test/ses_s_stage0_small.json",
            "OpenCode Small",
            "/tmp/repo",
            ["Hello", "Found 2 files."],
        ),
    ],
)
def test_ai_samples_give_their_turns_title_and_project(archive, path, title, project, opening):
    archive.ingest(SAMPLES / path)
    assert (only_chat(archive).title, only_chat(archive).project) == (title, project)
    assert said(archive)[:2] == list(zip(["user", "assistant"], opening, strict=True))


def test_mail_in_japanese_and_korean_charsets_and_obsolete_syntax_is_read(archive):
    archive.ingest(SAMPLES / "mail")
    assert found(archive, "あいうえお") and found(archive, "스티해") and found(archive, "てすと.txt")
    modern = archive.recent(limit=99, full=True, since="2009").results
    assert modern and not any("\ufffd" in one.text + one.title for one in modern)
    assert {one.author[:8] for one in archive.search('"just to say hello"', group=False, limit=99).results} == {
        "John Doe"
    }
