"""Time travel."""

from datetime import UTC, datetime

from originals import (
    CREW,
    answers,
    write,
)


def test_as_of_gives_what_a_query_gave_at_that_moment(filled, tmp_path):
    queries, recorded = ["pelican", "where is the heron?"], []
    steps = [
        lambda: write(tmp_path / "vault/Plan.md", "pelican pelican, heron #birds"),
        lambda: (tmp_path / "vault/Other.md").rename(tmp_path / "vault/Moved.md"),
        lambda: filled.entries.edit(filled.entries.add("task", "feed the pelican", about=["Mira"]).ref, done=True),
        lambda: filled.people.link("Mira", "Kai Sample"),
        lambda: filled.tags.set(CREW, ["work"]),
        lambda: filled.hide("Family"),
    ]
    for step in steps:
        recorded.append((datetime.now(UTC), filled.status().events, answers(filled, queries)))
        step()
        filled.ingest()
    for moment, position, answered in recorded:
        assert answers(filled, queries, moment) == answers(filled, queries, position) == answered
    assert filled.chats(as_of="2020-01") == []
