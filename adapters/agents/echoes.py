"""Telling the tool calls that only ask lorelog. Their results would be the archive's own words again."""

import re
import shlex

from lorelog.adapters.reading import records

_OWN_TOOL = re.compile(r"memex_[a-z]|lorelog[_.:-]")
_OWN_NAME = re.compile(r"(?:mcp[_.:-]+)?(?:lorelog[_.:-]+)?memex_[a-z_]+")
_CALL_IN_CODE = re.compile(r"\btools\.([\w.]+)\(")
_START, _AS_RELEASED = r"lorelog(?:\.exe)?(?: --home \S+)? ", "search|show|recent|brief|ask|export|diff|sql"
_ASKING = rf"{_START}(?:{_AS_RELEASED}|blame|decisions|commands|digest|resume)\b"
_MENTION = re.compile(rf"(?:^|[\s\"';|&(/]){_START}(?:{_AS_RELEASED})\b")
_OWN_STEP = re.compile(rf"(?:\w+=\S* |env |uvx |uv run |pipx run |timeout \d+ |\S*python[\d.]* -m )*(?:\S*/)?{_ASKING}")
_FILTERS = ("head", "tail", "grep", "rg", "jq", "sort", "uniq", "wc", "cut", "less", "more", "cat", "sed", "awk", "tr")
_WITH_A_PROGRAM = ("grep", "rg", "jq", "sed", "awk", "tr")
_SILENT = ("cd", "export", "true")
_SHELL = re.compile(r"(?:\S*/)?(?:ba|z|da)?sh")


def is_own_tool(name: object) -> bool:
    return bool(_OWN_TOOL.search(str(name)))


def is_relayed(arguments: object) -> bool:
    """Whether a tool that calls other tools, by name or in code, calls lorelog's and no others."""
    given = records.loosely(arguments)
    if isinstance(code := records.at(given, "code") or given, str):
        called = _CALL_IN_CODE.findall(code)
        return bool(called) and all(_OWN_NAME.fullmatch(name) for name in called)
    return any(_OWN_NAME.fullmatch(str(records.at(given, key))) for key in ("name", "tool", "toolName", "tool_name"))


def mentions_lorelog(written: str) -> bool:
    return bool(_MENTION.search(written[:4000].replace('", "', " ").replace('","', " ")))


def _command_line(arguments: object) -> str:
    command = arguments = records.loosely(arguments)
    if isinstance(arguments, dict):
        command = arguments.get("command") or arguments.get("cmd")
        if isinstance(several := arguments.get("commands"), list):
            return "\n".join(map(str, several))
    match command:
        case [str(shell), "-c" | "-lc", str(line)] if _SHELL.fullmatch(shell):
            return line
        case list(words):
            return shlex.join(map(str, words))
    return command if isinstance(command, str) else ""


def _only_filters(words: list[str]) -> bool:
    """With a file to read beside the pipe, it prints more than it is given."""
    named = [word for word in words[1:] if not re.fullmatch(r"-.*|\+?\d+|.", word)]
    return words[0] in _FILTERS and len(named) <= (words[0] in _WITH_A_PROGRAM) + (words[0] == "tr")


def only_asks_lorelog(arguments: object) -> bool:
    """Whether all that a shell command prints comes from lorelog. In doubt it does not, so that nothing is lost."""
    line = _command_line(arguments).replace("\\\n", "")
    if len(line) > 10_000 or re.search(r"\$\(|`|<\(", re.sub(r"'[^']*'", "", line)):
        return False
    lexer = shlex.shlex(re.sub(r"\d?>&\d|&>", " ", line), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    steps: list[tuple[str, list[str]]] = [("", [])]
    try:
        for word in lexer:
            if word and not word.strip("();|&\n"):
                steps.append((word.strip(), []))
            else:
                steps[-1][1].append(word.replace(" ", "_"))
    except ValueError:
        return False
    printing = [
        " ".join(words).replace("--home=", "--home ")
        for joint, words in steps
        if words and words[0] not in _SILENT and not (joint == "|" and _only_filters(words))
    ]
    return bool(printing) and all(map(_OWN_STEP.match, printing))
