"""Requests that people often make, as MCP prompts. docs/agents.md lists them with their examples."""

from collections.abc import Mapping

import msgspec

from lorelog.eventlog.errors import BadRequest


class Prompt(msgspec.Struct, frozen=True):
    """`examples` has one for each argument in `request`. `start` names the tool that serves it best."""

    request: str
    start: str
    examples: dict[str, str] = {}

    @property
    def example(self) -> str:
        return self.request.format_map(self.examples)


PROMPTS = {
    "yesterday": Prompt("What did I tell {tool} yesterday?", "memex_recent", {"tool": "Cursor"}),
    "where_we_stopped": Prompt("Where did we stop in this project?", "memex_brief"),
    "what_we_did": Prompt("What did we do {when}?", "memex_brief", {"when": "last week"}),
    "why_changed": Prompt("Why did we change `{file}`?", "memex_work", {"file": "cart.py"}),
    "seen_before": Prompt("Have we seen this error before, and what helped?", "memex_work"),
    "exact_words": Prompt(
        "Find the exact words in which {what}.", "memex_search", {"what": "Kai promised the budget, in March"}
    ),
    "last_month": Prompt('Show the last month of the "{chat}" chat.', "memex_recent", {"chat": "Launch crew"}),
    "who_sent": Prompt(
        "Who sent me {file}, where is the file, and what was said around it?", "memex_search", {"file": "the deck"}
    ),
    "timeline": Prompt(
        "Make a timeline of {subject} across all my tools.", "memex_search", {"subject": "the Postgres move"}
    ),
    "remember": Prompt("Remember that {what}.", "memex_propose", {"what": "I prefer short answers"}),
}


def filled(name: str, arguments: Mapping[str, str]) -> str:
    if name not in PROMPTS:
        raise BadRequest(f"There is no such prompt. The prompts are: {', '.join(PROMPTS)}.")
    prompt = PROMPTS[name]
    for unknown in arguments.keys() - prompt.examples.keys():
        raise BadRequest(f"{name} has no argument {unknown[:60]!r}. It takes: {', '.join(prompt.examples) or 'none'}.")
    for argument, example in prompt.examples.items():
        if not arguments.get(argument, "").strip():
            raise BadRequest(f"{name} needs `{argument}`, such as {example!r}.")
    return f"{prompt.request.format_map(arguments)}\n\nUse lorelog, starting with {prompt.start}, and cite the refs."
