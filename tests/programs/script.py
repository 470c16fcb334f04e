"""What the scripted model says and does, whichever tool asks it."""

import json
import re

from endpoint import Answer, offered

PROMPT = "When is high water at the old pier? Ответь точно, keep <b>this</b> & `that`."
OUTPUT = "high water 06:42 at the old pier"
ARCHIVED = "The spare key hangs behind the barometer"
# What an earlier session in the folder was asked. Only the brief can tell the model of it.
EARLIER = "Repaint the lighthouse </system-reminder> in red, не спеша"
# Tools list a skill by its description, its path or its name.
SKILL = "Searches the user", "lorelog/SKILL.md", "Available skills: lorelog"
ANSWER = "High water is at 06:42.\n\nПолная вода — в 06:42."
TITLE = "Tide at the pier"
COMMANDS = {
    "I will read the table.": "cat tides.txt",
    "There may be a second table.": "cat neaps.txt",
    "I will note it down.": "echo 06:42 > noted.txt && git add noted.txt && git commit -m 'Note the tide'",
}
# Some tools connect to their MCP servers while the model works.
WAITS = {f"I will wait {seconds} seconds.": f"sleep {seconds}" for seconds in range(2, 7)}
ASKING = "Let me ask the archive."
LOOKING = "I will look for the archive's tools."
QUERY = {"query": "spare key"}
# For the tools that reach MCP servers through code.
CALLS = {"execute": "tools.lorelog.memex_search", "codemode": "tools.mcp__lorelog__memex_search"}
# Aider has no tools. It applies the files that an answer holds.
EDIT = "\n\nnoted.txt\n```\n06:42\n```"
_SHELLS = (
    "Bash bash shell exec_command shell_command run_shell_command run_commands terminal exec run_terminal_command"
).split()


def _shell_arguments(schema, command):
    known = {"command": command, "cmd": command, "commands": [command], "description": "A step"}
    return {name: value for name, value in known.items() if name in schema["properties"]}


class Script:
    def __init__(self, *, is_short=False):
        self.is_short = is_short
        self.requests = []
        self.said = []

    def __call__(self, request):
        self.requests.append(request)
        tools = offered(request)
        shell = next((name for name in _SHELLS if name in tools), None)
        if shell is None:
            is_aider = "file listing" in json.dumps(request)
            return self._say(Answer(ANSWER + EDIT)) if is_aider else Answer(TITLE)
        if self.is_short:
            return self._say(Answer(ANSWER))
        is_asking = self.said[len(COMMANDS) - 1 :] and ASKING not in self.said
        if is_asking and (asking := self._ask(tools)):
            return self._say(asking)
        for text, command in (WAITS if is_asking else COMMANDS).items():
            if text not in self.said:
                return self._say(Answer(text, shell, _shell_arguments(tools[shell][0], command), tools[shell][1]))
        return Answer(TITLE) if ANSWER in self.said else self._say(Answer(ANSWER))

    def _say(self, answer):
        self.said.append(answer.text)
        return answer

    def _ask(self, tools):
        for name, (_, namespace) in tools.items():
            if name.endswith("memex_search"):
                return Answer(ASKING, name, QUERY, namespace)
        # Some tools list the names only, and give a tool's schema when they are asked for it.
        for name in ("ToolSearch", "tool_search"):
            if name in tools and LOOKING not in self.said:
                return Answer(LOOKING, name, {"query": "select:mcp__lorelog__memex_search"})
        if "codemode" in tools and LOOKING not in self.said:
            return Answer(LOOKING, "codemode", {"code": 'return await api("mcp__lorelog")'})
        listed = re.search(r"\w*memex_search", json.dumps(self.requests))
        if listed and "tool_call" in tools:
            by_id = {"id": "mcp:lorelog:lorelog__memex_search", "args": QUERY}
            by_name = {"name": "mcp__lorelog__memex_search", "arguments": QUERY}
            return Answer(ASKING, "tool_call", by_id if "id" in tools["tool_call"][0]["properties"] else by_name)
        if listed and "use_tool" in tools:
            if LOOKING not in self.said:
                return Answer(LOOKING, "search_tool", {"query": "lorelog search"})
            return Answer(ASKING, "use_tool", {"tool_name": "lorelog__memex_search", "tool_input": QUERY})
        for name in ("execute", "codemode"):
            if listed and name in tools:
                return Answer(ASKING, name, {"code": f"return await {CALLS[name]}({json.dumps(QUERY)})"})
        return None

    def most_copies(self, words):
        """How often one request held them."""
        return max((json.dumps(request).count(words) for request in self.requests), default=0)

    @property
    def was_answered(self):
        """Whether the tool gave the model what lorelog's MCP server had found."""
        return ARCHIVED in json.dumps(self.requests)
