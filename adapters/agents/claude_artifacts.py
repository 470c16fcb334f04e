"""What Claude writes on claude.ai through its tools: artifacts, research reports, files, drafts and questions."""

import msgspec

from lorelog.adapters.original import Original
from lorelog.adapters.reading import records

_EDITORS = ("artifacts", "create_file", "str_replace", "str_replace_editor", "str_replace_based_edit_tool")
_CARDS = ("message_compose_v1", "ask_user_input_v0")


class _Citation(msgspec.Struct):
    url: str | None = None


class _Draft(msgspec.Struct):
    subject: str | None = None
    body: str | None = None


class _Question(msgspec.Struct):
    question: str = ""
    options: list[str] = []


class _Input(msgspec.Struct):
    id: str | None = None
    path: str | None = None
    title: str | None = None
    content: str | None = None
    file_text: str | None = None
    old_str: str | None = None
    new_str: str | None = None
    insert_text: str | None = None
    md_citations: list[_Citation] | None = None
    variants: list[_Draft] = []
    questions: list[_Question] = []


class Writing(msgspec.Struct):
    title: str
    text: str
    urls: tuple[str, ...] = ()


class Artifacts:
    """Those of one conversation, as they stand so far."""

    def __init__(self, original: Original) -> None:
        self._original = original
        self._held: dict[str, Writing] = {}

    def written(self, tool: object, arguments: object) -> Writing | None:
        """What a call writes. Of an update, the lines that it changes, since it may name only half a word."""
        if tool not in (*_EDITORS, *_CARDS) or not isinstance(arguments, dict):
            return None
        given = records.decoded(self._original, arguments, _Input) or _Input()
        if tool in _CARDS:
            drafts = ["\n\n".join(filter(None, (one.subject, one.body))) for one in given.variants]
            asked = ["\n- ".join([one.question, *one.options]) for one in given.questions]
            return Writing("", "\n\n".join(drafts + asked))
        name, text = given.id or given.path or "", given.new_str or given.insert_text or ""
        held = self._held.setdefault(name, Writing(given.path or "", ""))
        held.title = given.title or held.title
        if whole := given.content or given.file_text:
            held.text = text = whole
        elif given.old_str and given.old_str in held.text:
            before, _, after = held.text.partition(given.old_str)
            held.text = before + text + after
            start = "" if text.startswith("\n") else before.rpartition("\n")[2]
            text = start + text + ("" if text.endswith("\n") else after.partition("\n")[0])
        return Writing(held.title, text, tuple(dict.fromkeys(one.url for one in given.md_citations or () if one.url)))
