"""`ask`, against a local server that records what it receives."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from originals import chat, telegram, write

from lorelog import LorelogError

QUESTION, ANSWER = "when is the launch?", "msg:telegram/1/77/2"


@pytest.fixture
def endpoint(archive, home, tmp_path):
    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(
                (
                    self.path,
                    self.rfile.read(int(self.headers["Content-Length"])).decode(),
                    self.headers["Authorization"],
                )
            )
            self.send_response(307 if server.redirects else 200)
            if server.redirects:
                self.send_header("Location", server.redirects.pop())
            self.end_headers()
            self.wfile.write(
                json.dumps(
                    {"choices": [{"message": {"content": f"Friday [{ANSWER}], or not [msg:made/up/1/2]."}}]}
                ).encode()
            )

    server = HTTPServer(("127.0.0.1", 0), Recorder)
    server.received, server.redirects = [], []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    archive.ingest(
        telegram(
            tmp_path / "result.json",
            chat(["Any news?", f"The launch is on Friday. Key: sk-{'x' * 30}", "Great", *["filler"] * 20]),
        )
    )
    write(home / "config.toml", f'[ask]\nurl = "http://127.0.0.1:{server.server_port}/v1"\napi_key_env = "ASK_KEY"\n')
    yield server
    server.shutdown()


def test_without_a_model_passages_are_gathered_within_the_budget_and_nothing_is_sent(archive, endpoint):
    passages = archive.ask(QUESTION, budget=400).passages
    assert [passage.text[:10] for passage in passages[:3]] == ["Any news?", "The launch", "Great"]
    assert sum(passage.cost for passage in passages) <= 400 and endpoint.received == []


def test_with_a_model_the_citations_are_checked_and_secrets_stay_here(archive, endpoint, monkeypatch):
    monkeypatch.setenv("ASK_KEY", "k")
    answer = archive.ask(QUESTION, model=True)
    assert (answer.citations, answer.invalid_citations) == ([ANSWER], ["msg:made/up/1/2"])
    ((path, body, key),) = endpoint.received
    assert (
        (path, key) == ("/v1/chat/completions", "Bearer k") and "The launch is on Friday" in body and "xxxx" not in body
    )


def test_a_model_gets_the_passage_that_answers_when_a_secret_stands_in_it(archive, endpoint, tmp_path):
    text = "Nothing of note. " * 300 + f"The staging host is heron, with the key sk-{'x' * 30}."
    archive.ingest(telegram(tmp_path / "more.json", chat([text], 78)))
    archive.ask("what is the staging host?", model=True)
    assert "The staging host is heron, with the key [masked API key]" in endpoint.received[0][1]


def test_another_computer_needs_allow_remote_also_after_a_redirect(archive, endpoint, monkeypatch):
    # A name that is not known to be this computer, though it leads to the same recorder.
    elsewhere = f"http://127.1:{endpoint.server_port}/elsewhere"
    monkeypatch.setenv("ASK_KEY", "k")
    endpoint.redirects = [elsewhere]
    with pytest.raises(LorelogError, match="--allow-remote"):
        archive.ask(QUESTION, model=True)
    assert len(endpoint.received) == 1
    endpoint.redirects = [elsewhere]
    assert archive.ask(QUESTION, model=True, allow_remote=True).citations == [ANSWER]
    assert (endpoint.received[-1][0], endpoint.received[-1][2]) == ("/elsewhere", None)
