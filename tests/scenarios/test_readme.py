"""The exchange that each README shows is what a real client gets."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def timeless(text):
    """The demo's history is dated from today, and editors take spaces off the ends of lines."""
    return [re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "TIME", line).rstrip() for line in text.strip().splitlines()]


@pytest.mark.parametrize("name", ["README.md", "README.ru.md"])
def test_the_exchange_is_real(name, lorelog):
    exchange = re.search(r"(?s)````text\nmemex_(\w+) (.*?)\n\n(.*?)````", (ROOT / name).read_text("utf-8"))
    tool, arguments, shown = exchange.groups()
    lorelog("demo")
    assert timeless(lorelog.as_agent(lambda agent: agent(tool, **json.loads(arguments)))) == timeless(shown)


def test_the_demo_finds_its_words_in_every_source_and_the_decision_first(lorelog):
    results = lorelog.json("demo")["results"]
    assert {result["source"] for result in results} == {"claude-code", "notes", "telegram"}
    assert "We decided on Postgres" in results[0]["snippet"] and not any(result["partial"] for result in results)
