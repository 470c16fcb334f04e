import pytest

from lorelog import Archive
from lorelog.tools.mcp.tools import TOOLS


@pytest.fixture
def call(home):
    """A tool as the server calls it. The protocol itself is tried in the scenarios."""
    with Archive(home, client="tester") as opened:

        def called(tool, **arguments):
            text = TOOLS[f"memex_{tool}"].call(opened, arguments)
            assert len(text.encode()) <= 36_000
            return text

        yield called
