import gc

import pytest
from work import Work

from lorelog.projections.search.matching import Matches
from lorelog.projections.work.session import Session


@pytest.mark.parametrize(
    ("tool", "arguments"), [("brief", {}), ("work", {"what": "commands"}), ("search", {"query": "Kai tests"})]
)
def test_what_a_call_loaded_is_freed_without_waiting_for_a_collection(archive, user, call, tool, arguments):
    Work(user).ask("Kai wants the tests run").run("pytest -q").say("Done").save()
    archive.ingest()
    gc.collect()
    gc.disable()
    try:
        assert "Nothing matched" not in call(tool, **arguments)
        assert [one for one in gc.get_objects() if type(one) in (Session, Matches)] == []
    finally:
        gc.enable()
