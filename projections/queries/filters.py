"""The filters that searching and browsing share. Options, MCP parameters and form fields are derived from here."""

from typing import Annotated, Literal, TypedDict, get_type_hints

import msgspec

from lorelog.projections.text.moments import When


class Filter(msgspec.Struct, frozen=True):
    """`help` is for people. Agents pay for every word, and get the shorter `hint`."""

    help: str
    hint: str = ""
    takes: Literal["text", "source", "time", "flag"] = "text"


_SOURCES = "Such as claude-code, cursor, codex, chatgpt, telegram, mail, notes"
_TIMES = "2026-03-14, 2026-03, yesterday, friday, last week, 3d, 2w, 6m"
_UNTIL = "As since; that day or month is included"


class Filters(TypedDict, total=False):
    source: Annotated[str | None, Filter("Only this source, such as claude-code or notes.", _SOURCES, "source")]
    project: Annotated[str | None, Filter("Only this project: its path or folder name.", "Path or folder name")]
    chat: Annotated[str | None, Filter("Only this chat: its ref or part of its title.", "Ref or part of the title")]
    person: Annotated[str | None, Filter("Only what this person wrote, in any account.", "Name or ref of the author")]
    tag: Annotated[str | None, Filter("Only what has this tag.")]
    role: Annotated[str | None, Filter("Only this role: user or assistant.")]
    since: Annotated[When, Filter(f"Happened since: {_TIMES}.", _TIMES, "time")]
    until: Annotated[When, Filter("Happened until, the named day or month included.", _UNTIL, "time")]
    archived: Annotated[bool, Filter("Also hidden chats.", "Also hidden chats", "flag")]


FILTERS: dict[str, Filter] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Filters, include_extras=True).items()
}
