"""Each tool is told of the MCP server in the shape of its own settings."""

import tomllib

import json5
import pytest
import yaml
from originals import write
from systems import native

from lorelog.tools.home.layout import Home
from lorelog.tools.setup import clients

LOADERS = {"yaml": yaml.safe_load, "toml": tomllib.loads, "json": json5.loads}
EDITOR = native(".config/Code/User")


def register(home, name, **options):
    (change,) = clients.register(Home(home), name, write=True, **options)
    return change


@pytest.mark.parametrize(
    ("name", "sign", "settings", "section", "program"),
    [
        ("copilot", ".copilot", ".copilot/mcp-config.json", ["mcpServers"], "command"),
        ("copilot", f"{EDITOR}/globalStorage/github.copilot-chat", f"{EDITOR}/mcp.json", ["servers"], "command"),
        ("goose", ".config/goose", ".config/goose/config.yaml", ["extensions"], "cmd"),
        ("qwen-code", ".qwen", ".qwen/settings.json", ["mcpServers"], "command"),
        ("pi", ".pi/agent", ".pi/agent/mcp.json", ["mcpServers"], "command"),
        ("kimi", ".kimi-code", ".kimi-code/mcp.json", ["mcpServers"], "command"),
        ("kilo", ".config/kilo", ".config/kilo/kilo.json", ["mcp"], "command"),
        ("openclaw", ".openclaw", ".openclaw/openclaw.json", ["mcp", "servers"], "command"),
        ("hermes", ".hermes", ".hermes/config.yaml", ["mcp_servers"], "command"),
        ("antigravity", ".gemini/antigravity-cli", ".gemini/config/mcp_config.json", ["mcpServers"], "command"),
        ("grok", ".grok/sessions", ".grok/config.toml", ["mcp_servers"], "command"),
        ("amp", ".config/amp", ".config/amp/settings.json", ["amp.mcpServers"], "command"),
        ("droid", ".factory", ".factory/mcp.json", ["mcpServers"], "command"),
        ("crush", ".config/crush", ".config/crush/crush.json", ["mcp"], "command"),
    ],
)
def test_an_installed_tool_is_registered_once(name, sign, settings, section, program, home, user):
    (user / native(sign)).mkdir(parents=True)
    assert name in [change.client for change in clients.register(Home(home))]
    assert [register(home, name).action for _ in range(2)] == ["add", "none"]
    servers = LOADERS[settings.rpartition(".")[2]]((user / native(settings)).read_text("utf-8"))
    for key in section:
        servers = servers[key]
    assert servers["lorelog"][program] and "--client" in str(servers["lorelog"])
    assert register(home, name, remove=True).action == "remove"


@pytest.mark.parametrize(
    "before",
    [
        "# mine\nmodel: big # for now\n",
        "mcp_servers:\n    # the first\n    other:\n        args:\n        - a # why\n\n# next\nmodel: big\n",
        "mcp_servers:\r\n  other:\r\n    note: |\r\n      two\r\n      lines\r\nmodel: big\r\n",
        "mcp_servers: # none yet\nmodel: big\n",
    ],
)
def test_yaml_keeps_its_comments_and_layout(before, home, user):
    path = write(user / native(".hermes/config.yaml"), before)
    assert register(home, "hermes").action == "add"
    assert yaml.safe_load(path.read_bytes())["mcp_servers"]["lorelog"]["args"][-1] == "hermes"
    register(home, "hermes", remove=True)
    assert path.read_bytes().decode() == before


@pytest.mark.parametrize("servers", ["{}", "null", "{other: {command: x}}", "\n  lorelog:\n    timeout: 9"])
def test_yaml_may_be_written_in_any_style(servers, home, user):
    path = write(user / native(".hermes/config.yaml"), f"model: big\nmcp_servers: {servers}")
    assert register(home, "hermes").action in ("add", "update")
    settings = yaml.safe_load(path.read_text("utf-8"))
    assert settings["model"] == "big" and settings["mcp_servers"]["lorelog"]["command"]
    assert all(word in str(settings) for word in ("other", "timeout") if word in servers)


@pytest.mark.parametrize("before", ["a: [", "- a\n", "mcp_servers: [a]\n", "x: &s\n  a: {}\nmcp_servers: *s\n"])
def test_yaml_that_cannot_be_changed_safely_is_left_alone(before, home, user):
    path = write(user / native(".hermes/config.yaml"), before)
    assert (register(home, "hermes").action, path.read_text("utf-8")) == ("failed", before)


@pytest.mark.parametrize("mcp", ["", "  mcp: { ttl: 5 },\n", "  mcp: { servers: { other: { command: 'x' } } },\n"])
def test_json5_keeps_its_comments_and_spelling(mcp, home, user):
    before = f"{{\n  // mine\n  gateway: {{ url: 'http://a/\"b\"', }},\n{mcp}}}\n"
    path = write(user / ".openclaw/openclaw.json", before)
    register(home, "openclaw")
    assert json5.loads(path.read_text("utf-8"))["mcp"]["servers"]["lorelog"]["args"][-1] == "openclaw"
    register(home, "openclaw", remove=True)
    assert path.read_text("utf-8") == before
