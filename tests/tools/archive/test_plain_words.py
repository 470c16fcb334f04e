"""What the archive says of small things is right too."""

import pytest
from originals import CREW, chat, telegram, write

from lorelog import Archive, LorelogError


@pytest.fixture(autouse=True)
def crew(archive, tmp_path):
    archive.ingest(telegram(tmp_path / "result.json", chat(["The launch is on Friday"])))


@pytest.mark.parametrize("url", ["http://localhost:80a80/v1", "http://localhost:99999", "http://[::1/v1", "localhost"])
def test_a_slip_in_the_models_address_is_named(archive, home, url):
    write(home / "config.toml", f'[ask]\nurl = "{url}"\n')
    with pytest.raises(LorelogError, match="not an HTTP address"):
        archive.ask("when is the launch?", model=True)


def test_an_action_whose_acceptance_was_undone_is_listed_once(archive, home, lorelog):
    with Archive(home, client="cursor") as agent:
        ref = agent.entries.propose("action", "Print the posters", ["msg:telegram/1/77/1"]).ref
    archive.entries.undo(archive.entries.accept(ref).ref)
    listed = lorelog.as_agent(lambda agent: agent("list_entries"))
    assert listed.count("Print the posters") == 1 and f"{ref} | proposed" in listed


def test_doctor_counts_one_thing_in_the_singular(archive):
    archive.hide(CREW)
    assert "Hidden from searches: 1 chat." in [finding.text for finding in archive.doctor()]
