"""The commands that were run, and what was done after an error."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice

import msgspec

from lorelog.eventlog.loose import first
from lorelog.eventlog.patterns import lazy
from lorelog.projections import sql
from lorelog.projections.text import outputs, prompts, words
from lorelog.projections.text.content import Kind
from lorelog.projections.text.effects import CHANGES, Action
from lorelog.projections.work.session import Session, Use
from lorelog.projections.work.survey import IS_OUTPUT, Survey, does, quote, start_of, with_any, with_words

_SEQUEL_STEPS, _EXCERPT = 8, 300
_IS_COMMAND = does(Action.command)
# What differs between two printings of one error: paths, addresses and numbers.
_PARTICULAR = lazy(r"(?<!\S)(?=[^\s/\\]*+[/\\])\S++|0x[0-9a-f]++|\b\d++\b")
_AROUND = ("cd", "echo", "head", "tail", "grep", "export", "source", "tee", "cat")
_BYSTANDERS = (*_AROUND, "git", "ls", "find", "rg", "wc", "mkdir", "rm", "cp", "mv", "sed", "which")
# People ask for what a program is for.
_PURPOSES = {
    "test тест": "test pytest unittest vitest jest mocha rspec phpunit ctest nextest tox",
    "lint linter линтер": "lint ruff eslint flake8 pylint clippy rubocop biome",
    "build сборка": "build make cmake tsc",
    "type typecheck типы": "typecheck mypy pyright basedpyright pyrefly ty tsc",
    "format formatter форматирование": "format fmt gofmt rustfmt prettier black",
}


class Sequel(msgspec.Struct):
    """`action` is said, asked, command, edit, write or delete. `text` is the words, the command or the path."""

    ref: str
    action: str
    text: str
    failed: bool | None = None


class Run(msgspec.Struct):
    """`output` is the piece of it with the error. `next` is what followed, until the same thing ran without one."""

    ref: str
    ts: datetime
    project: str | None
    command: str
    failed: bool | None
    chat: str
    by: str
    output: str | None = None
    next: list[Sequel] = []


class Commands(msgspec.Struct, omit_defaults=True):
    commands: list[Run]
    notice: str | None = None
    next_offset: int | None = None


def described(survey: Survey, session: Session, use: Use) -> Run:
    where = use.item.ref, sql.moment(use.item.ts), survey.projects.of(session.ref)
    return Run(*where, use.call.command, use.failed, session.ref, use.step.role)


def has_run(use: Use) -> bool:
    return bool(use.call.command) and use.has_run


def _flat(text: str) -> str:
    return " ".join(words.fold(text).split())


def _general(text: str) -> str:
    return _PARTICULAR.sub("#", _flat(text))


def _meanings(query: str) -> list[set[str]]:
    """For each word, the stems that stand for it."""
    runners = {word: programs for names, programs in _PURPOSES.items() for word in words.tokens(names).split()}
    return [{stem, *words.tokens(runners.get(stem, "")).split()} for stem in words.tokens(query).split()]


def _runs_it(use: Use, wanted: list[set[str]], *, with_paths: bool) -> bool:
    """As against naming it in a message, or to a program that only looks at files."""
    said = set()
    for step in use.call.steps:
        if step.program not in _BYSTANDERS or any(words.stem(step.program) in stems for stems in wanted):
            plain = (word for word in step.words[1:] if not re.search(r"\s" if with_paths else r"[\s/\\.]", word))
            said.update(words.tokens(" ".join([step.program, *plain])).split())
    return all(stems & said for stems in wanted)


def _is_described_so(use: Use, wanted: list[set[str]]) -> bool:
    """Many agents say beside a command what it is for."""
    purpose = first(use.call.arguments, "description", "explanation", "justification")
    said = set(words.tokens(purpose).split()) if isinstance(purpose, str) else set()
    return bool(said) and all(stems & said or _runs_it(use, [stems], with_paths=False) for stems in wanted)


def _telling_lines(query: str) -> list[str]:
    """Of a pasted error, the lines that name it, the last first."""
    lines = [line for line in query.splitlines() if len(re.findall(r"\w", _general(line))) > 2]
    return ([line for line in lines if outputs.is_error(line)] or lines)[::-1][:5]


def _printed_at(output: str, line: str, *, loosely: bool = False) -> int:
    """Where a line of the output starts that has this one, particulars aside, or `loosely` all its words; or -1."""
    wanted, position = _general(line), 0
    stems = set(words.tokens(wanted).split())
    longest = max(re.findall(r"[^\W\d_]+", wanted), key=len, default="")
    for printed in output.splitlines(keepends=True):
        if loosely and stems <= set(words.tokens(printed[:2000]).split()):
            return position
        if longest in words.fold(printed) and wanted in _general(printed):
            return position + max(printed.lower().find(longest) - _EXCERPT // 2, 0)
        position += len(printed)
    return -1


def _printing(survey: Survey, line: str, *, loosely: bool) -> Iterator[tuple[Session, Use, int]]:
    for session, use in survey.saying(with_words(_general(line).replace("#", " ")), IS_OUTPUT):
        if has_run(use) and (position := _printed_at(use.output.text, line, loosely=loosely)) >= 0:
            yield session, use, position


def _searches(survey: Survey, query: str) -> Iterator[Iterator[tuple[Session, Use, int]]]:
    """From the strictest to the loosest. Each gives runs with where their output has the query, or -1."""
    if not query.strip():
        yield ((*ran, -1) for ran in survey.doing(Action.command) if has_run(ran[1]))
        return

    def running(fits: Callable[[Use, list[set[str]]], bool]) -> Iterator[tuple[Session, Use, int]]:
        for session, use in survey.saying(with_any(wanted), _IS_COMMAND):
            if has_run(use) and fits(use, wanted):
                yield session, use, -1

    wanted, lines = _meanings(query), _telling_lines(query)
    yield from (running(partial(_runs_it, with_paths=False)), running(partial(_runs_it, with_paths=True)))
    printing = [_printing(survey, line, loosely=False) for line in lines]
    described = running(_is_described_so)
    yield from [*printing, described] if outputs.is_error(query) else [described, *printing]
    naming = survey.saying(with_words(query), _IS_COMMAND) if wanted else survey.doing(Action.command)
    yield ((*ran, -1) for ran in naming if has_run(ran[1]) and _flat(query) in _flat(ran[1].call.command))
    yield from (_printing(survey, line, loosely=True) for line in lines[:1])


def _gist(use: Use) -> set[str]:
    return {word for step in use.call.steps if step.program not in _AROUND for word in step.words if word[:1] != "-"}


def _sequel(session: Session, use: Use, error: str) -> list[Sequel]:
    """It ends when the same command has run without the error, or the user has moved on."""
    found: list[Sequel] = []
    gist, asked = _gist(use), 0
    for step in session.steps[use.step.position + 1 :]:
        if step.kind == Kind.text and not step.does(Action.command):
            if step.role == "user" and prompts.is_for_the_tool(session.item(step).text):
                continue
            asked += step.role == "user"
            if (step.role == "user" and any(one.action not in ("said", "asked") for one in found)) or asked > 1:
                break
            if step.role == "user" or not any(one.action == "said" for one in found):
                said = quote(session.item(step), _EXCERPT)
                found.append(Sequel(said.ref, "asked" if step.role == "user" else "said", said.text))
        elif step.does(Action.command | CHANGES) and (later := session.use(step)).has_run:
            if later.call.command:
                found.append(Sequel(later.item.ref, "command", start_of(later.call.command, _EXCERPT), later.failed))
                is_same = gist <= _gist(later) or 2 * len(gist & _gist(later)) > len(gist | _gist(later))
                if is_same and not later.failed and (not error or _printed_at(later.output.text, error) < 0):
                    break
            else:
                changes = {(str(one.action.name), one.path) for one in session.touches(later) if one.action in CHANGES}
                new = changes - {(one.action, one.text) for one in found[-1:]}
                found += [Sequel(later.item.ref, *change) for change in sorted(new)]
        if len(found) >= _SEQUEL_STEPS:
            break
    return found


def explained(survey: Survey, session: Session, use: Use, position: int = -1) -> Run:
    run, text = described(survey, session, use), use.output.text
    if position >= 0 or use.failed:
        run.output = text[position : position + _EXCERPT].strip() if position >= 0 else outputs.error_in(text)
        run.next = _sequel(session, use, run.output.partition("\n")[0] if position >= 0 else "")
    return run


def find(survey: Survey, query: str, limit: int, offset: int, *, failed: bool) -> Commands:
    """Latest first: the runs of a command or, if there are none, the runs that printed this text."""
    for search in _searches(survey, query):
        wanted = (found for found in search if found[1].failed or not failed)
        if found := list(islice(wanted, offset + limit + 1)):
            runs = [explained(survey, *one) for one in found[offset : offset + limit]]
            return Commands(runs, next_offset=offset + limit if len(found) > offset + limit else None)
    what = "is such a command, or printed this" if query.strip() else "is here"
    return Commands([], f"No {'failed ' if failed else ''}run {what}. A search with tool output may find the words.")
