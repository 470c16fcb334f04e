"""How each AI tool is installed, pointed at the scripted model, and run once without a terminal."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from originals import write

MODEL = "scripted"
KEY = "not-a-key"


@dataclass
class Program:
    source: str
    package: str
    # Given the scratch HOME and the endpoint, it writes the settings. It gives the variables and the words to run.
    prepare: Callable
    registry: str = "npm"
    takes_mcp: bool = True
    records_branch: bool = True
    estimates_tokens: bool = False
    # `opencode run` puts an argument with spaces in quotation marks, so it is given the prompt on stdin.
    reads_stdin: bool = False
    takes_hook: bool = True
    # Put before its last word, they reopen the last session. Only where the hook can tell that from a new one.
    resume: str = ""


def codex(home, address):
    settings = f"""model = "{MODEL}"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}
model_providers.loopback = {{ name = "loopback", base_url = "{address}/v1", wire_api = "responses" }}
"""
    write(home / ".codex/config.toml", settings)
    # The second flag stands for the user, who trusts the hook in /hooks.
    return {}, ["codex", "exec", "--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"]


def gemini(home, address):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    write(home / ".gemini/settings.json", json.dumps(settings))
    variables = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": address}
    return variables, ["gemini", "--model", "gemini-2.5-pro", "--yolo", "--prompt"]


def opencode(home, address, name="opencode"):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{address}/v1", "apiKey": KEY},
        "models": {MODEL: {}},
    }
    settings = {"provider": {"loopback": provider}, "model": f"loopback/{MODEL}", "autoupdate": False}
    write(home / f".config/{name}/{name}.json", json.dumps(settings | {"share": "disabled", "permission": "allow"}))
    off = "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "AUTOUPDATE"
    return {f"{name.upper()}_DISABLE_{one}": "1" for one in off} | {"npm_config_offline": "true"}, [name, "run"]


def kilo(home, address):
    variables, words = opencode(home, address, "kilo")
    return variables | {"KILO_TELEMETRY_LEVEL": "off"}, words


def opencode_2(home, address):
    variables, words = opencode(home, address)
    return variables, [*words, "--standalone"]


def qwen(home, address):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
    }
    write(home / ".qwen/settings.json", json.dumps(settings))
    variables = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{address}/v1", "OPENAI_MODEL": MODEL}
    return variables, ["qwen", "--yolo", "--prompt"]


def pi(home, address):
    provider = {"baseUrl": f"{address}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": MODEL}]}
    write(home / ".pi/agent/models.json", json.dumps({"providers": {"loopback": provider}}))
    return {"PI_TELEMETRY": "0"}, ["pi", "--offline", "--model", f"loopback/{MODEL}", "--print"]


def cline(home, address):
    provider = {"provider": "openai-compatible", "apiKey": KEY, "model": MODEL, "baseUrl": f"{address}/v1"}
    entry = {"settings": provider, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    providers = {"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": entry}}
    write(home / ".cline/data/settings/providers.json", json.dumps(providers))
    quiet = {"telemetryOptOut": True, "autoUpdateEnabled": False}
    write(home / ".cline/data/settings/global-settings.json", json.dumps(quiet))
    # On a busy computer, its ten seconds are too few for the server to start. `setup` completes this entry.
    write(home / ".cline/data/settings/cline_mcp_settings.json", {"mcpServers": {"lorelog": {"timeout": 60}}})
    variables = {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_SESSION_BACKEND_MODE": "local"}
    return variables, ["cline", "--provider", "openai-compatible", "--act"]


def aider(home, address):
    variables = {"OPENAI_API_KEY": KEY, "OPENAI_API_BASE": f"{address}/v1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    about = {f"openai/{MODEL}": {"max_input_tokens": 100_000, "litellm_provider": "openai", "mode": "chat"}}
    write(home / ".aider.model.metadata.json", json.dumps(about))
    quiet = ["--no-analytics", "--no-check-update", "--no-show-model-warnings", "--no-show-release-notes"]
    model = ["--model", f"openai/{MODEL}", "--edit-format", "whole", "--map-tokens", "0"]
    return variables, ["aider", *quiet, *model, "--yes-always", "--no-pretty", "--message"]


def claude(home, address):
    (home / ".claude").mkdir(exist_ok=True)
    variables = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": address}
    allowed = "--allowedTools=Bash,Write,mcp__lorelog"
    return variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}, ["claude", allowed, "--print"]


def copilot(home, address):
    (home / ".copilot").mkdir(exist_ok=True)
    variables = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{address}/v1", "COPILOT_MODEL": MODEL}
    return variables, ["copilot", "--allow-all-tools", "--no-auto-update", "--prompt"]


def kimi(home, address):
    settings = f"""default_model = "{MODEL}"
telemetry = false
providers.loopback = {{ type = "openai", base_url = "{address}/v1", api_key = "{KEY}" }}
models.{MODEL} = {{ provider = "loopback", model = "{MODEL}", max_context_size = 200000 }}
"""
    write(home / ".kimi-code/config.toml", settings)
    return {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}, ["kimi", "--prompt"]


def grok(home, address):
    settings = f"""models.default = "{MODEL}"
features = {{ telemetry = false, remote_fetch = false }}
model.{MODEL} = {{ model = "{MODEL}", base_url = "{address}/v1", api_key = "{KEY}", context_window = 200000 }}
"""
    write(home / ".grok/config.toml", settings)
    variables = {"GROK_DISABLE_AUTOUPDATER": "1", "GROK_XAI_API_BASE_URL": f"{address}/v1"}
    return variables, ["grok", "--always-approve", "-p"]


def hermes(home, address):
    settings = f"""model:
  provider: custom
  default: {MODEL}
  base_url: {address}/v1
  api_key: {KEY}
  context_length: 200000
security:
  tirith_enabled: false
  allow_lazy_installs: false
"""
    write(home / ".hermes/config.yaml", settings)
    return {}, ["hermes", "chat", "--yolo", "--accept-hooks", "--quiet", "--query"]


def openclaw(home, address):
    models = [{"id": MODEL, "name": MODEL, "compat": {"supportsUsageInStreaming": True}}]
    provider = {"baseUrl": f"{address}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
    defaults = {"model": {"primary": f"loopback/{MODEL}"}, "workspace": str(home / "tides"), "skipBootstrap": True}
    settings = {"models": {"providers": {"loopback": provider}}, "agents": {"defaults": defaults}}
    write(home / ".openclaw/openclaw.json", json.dumps(settings | {"update": {"checkOnStart": False}}))
    return {}, ["openclaw", "agent", "--local", "--agent", "main", "--message"]


PROGRAMS = {
    "claude-code": Program("claude-code", "@anthropic-ai/claude-code", claude, resume="--continue"),
    "codex": Program("codex", "@openai/codex", codex, resume="resume --last"),
    "gemini-cli": Program("gemini-cli", "@google/gemini-cli", gemini, records_branch=False, resume="--resume latest"),
    "opencode": Program("opencode", "opencode-ai", opencode, reads_stdin=True, records_branch=False),
    "opencode-2": Program("opencode", "@opencode/cli", opencode_2, reads_stdin=True, records_branch=False),
    "kilo": Program("kilo", "@kilocode/cli", kilo, reads_stdin=True, records_branch=False),
    "qwen-code": Program("qwen-code", "@qwen-code/qwen-code", qwen, resume="--continue"),
    "pi": Program("pi", "@earendil-works/pi-coding-agent", pi, records_branch=False, resume="--continue"),
    "cline": Program("cline", "cline", cline),
    "copilot": Program("copilot", "@github/copilot", copilot, resume="--continue"),
    "aider": Program(
        "aider",
        "aider-chat",
        aider,
        registry="pypi",
        takes_mcp=False,
        takes_hook=False,
        records_branch=False,
        estimates_tokens=True,
    ),
    "kimi": Program("kimi", "@moonshot-ai/kimi-code", kimi, records_branch=False, resume="--continue"),
    "grok": Program("grok", "@xai-official/grok", grok, takes_hook=False),
    "hermes": Program(
        "hermes", "hermes-agent[mcp]", hermes, registry="pypi", records_branch=False, resume="--continue"
    ),
    "openclaw": Program("openclaw", "openclaw", openclaw, records_branch=False),
}
