"""From a file or a commit to the conversations behind it."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

import msgspec

from lorelog.eventlog import refs
from lorelog.projections import sql
from lorelog.projections.queries import chats, projects
from lorelog.projections.tables import work
from lorelog.projections.text import outputs, paths, words
from lorelog.projections.text.effects import CHANGES, ON_FILES, Action, Touch
from lorelog.projections.text.projects import covers
from lorelog.projections.work import commits
from lorelog.projections.work.session import Session, Step, Use
from lorelog.projections.work.survey import IS_OUTPUT, Quote, Survey, does, quote, with_words, without_stop_words

HASH = re.compile(r"[0-9a-fA-F]{6,64}")
_UNTOUCHED = "No session here read or changed {}, as far as its tool calls tell."
_WORD = re.compile(r"\w")
_EDIT_LENGTH, _CHANGED_LINES = 2000, 3
# A commit is taken for one that git has under another hash if it was written within so many seconds of it.
_SAME_TIME = 3600


class Deed(msgspec.Struct, omit_defaults=True):
    """`before` and `after` are the start of what an edit replaced and wrote. The call at `ref` has all of it.

    `removed` and `added` are the first lines that differ.
    """

    ref: str
    ts: datetime
    action: str
    path: str | None
    asked: Quote | None = None
    subagent: str | None = None
    before: str = ""
    after: str = ""
    removed: list[str] = []
    added: list[str] = []
    command: str = ""
    # It was one step of a command line that failed, before or after it.
    failed: bool = False
    hash: str | None = None
    branch: str | None = None
    message: str = ""


class Blamed(msgspec.Struct):
    ref: str
    source: str
    title: str
    project: str | None
    ts: datetime
    asked: str
    actions: list[Deed]


class Blame(msgspec.Struct, omit_defaults=True):
    sessions: list[Blamed]
    notice: str | None = None
    next_offset: int | None = None


class InGit(NamedTuple):
    """What a repository on this computer says of a commit."""

    subject: str
    written: int


class _Found(NamedTuple):
    chat: str
    step: Step
    deed: Deed


def _first_lines(lines: Iterable[str]) -> list[str]:
    return [line[:_EDIT_LENGTH] for line in islice(filter(_WORD.search, lines), _CHANGED_LINES)]


def _difference(touch: Touch) -> tuple[list[str], list[str]]:
    before, after = touch.before.splitlines(), touch.after.splitlines()
    if touch.is_patch:
        lines = [line for line in after if not line.startswith(("--- ", "+++ "))]
        before, after = ([line[1:] for line in lines if line.startswith(sign)] for sign in "-+")
    return _first_lines(Counter(before) - Counter(after)), _first_lines(Counter(after) - Counter(before))


def _touched(session: Session, use: Use, touch: Touch) -> _Found:
    deed = Deed(use.item.ref, sql.moment(use.item.ts), str(touch.action.name), touch.path, failed=bool(use.failed))
    deed.before, deed.after = touch.before[:_EDIT_LENGTH], touch.after[:_EDIT_LENGTH]
    deed.removed, deed.added = _difference(touch)
    deed.command = "" if touch.after else use.call.command[:_EDIT_LENGTH]
    return _Found(session.ref, use.step, deed)


def _committed(session: Session, use: Use, commit: commits.Commit) -> _Found:
    deed = Deed(commit.ref, commit.ts, "commit", None, hash=commit.hash, branch=commit.branch, message=commit.message)
    return _Found(session.ref, use.step, deed)


def _by_session(survey: Survey, found: Iterable[_Found], limit: int, offset: int) -> Blame:
    families = defaultdict(list)
    for one in sorted(found, key=lambda one: (one.step.ts, one.step.position)):
        families[survey.family.root(one.chat)].append(one)
    latest = sorted(families, key=lambda root: (families[root][-1].step.ts, root), reverse=True)
    blame = Blame([], next_offset=offset + limit if len(latest) > offset + limit else None)
    for root in latest[offset : offset + limit]:
        for chat, step, deed in families[root]:
            request = survey.request(survey.session(chat), step)
            deed.asked, deed.subagent = quote(request) if request else None, chat if chat != root else None
        deeds = [one.deed for one in families[root]]
        leading = min(deeds, key=lambda deed: (deed.action != "commit", deed.action == "read"))
        about = refs.source(root), chats.title(survey.view, root), survey.projects.of(root)
        blame.sessions.append(Blamed(root, *about, deeds[-1].ts, leading.asked.text if leading.asked else "", deeds))
    return blame


def _meant(survey: Survey, name: str, named: set[str], here: str) -> set[str]:
    """Which of the paths a name stands for. The folder that it was typed in comes first."""
    known = survey.projects
    project = known.around(name if paths.is_absolute(name) else here)
    in_main = {path: known.in_main(path) for path in named}

    def at(place: str) -> set[str]:
        wanted = {known.in_main(place), known.in_main(os.path.realpath(place))}
        return {path for path in named if any(paths.is_under(in_main[path], one) for one in wanted)}

    if paths.is_absolute(name):
        return at(name)
    if len(paths.steps(name)) > 1 and (exact := at(paths.joined(here, name))):
        return exact
    ending = {path for path in named if any(paths.ends_with(one, name) for one in paths.upwards(path))}
    ending = ending or {path for path in named if paths.ends_with(words.fold(path), words.fold(name))}
    return {path for path in ending if paths.is_under(in_main[path], project)} or ending


def _touching(uses: Iterable[tuple[Session, Use]], is_wanted: Callable[[Touch], bool]) -> list[_Found]:
    return [_touched(session, use, one) for session, use in uses for one in session.touches(use) if is_wanted(one)]


def _with_part(survey: Survey, name: str) -> list[_Found]:
    """It may be a folder that is not on this computer, or a file's name without its ending."""
    part = re.compile(rf"(?:^|/){re.escape(_plain(name))}(?:/|\.[^/]*$)")
    uses = survey.saying(with_words(paths.name(name)), does(ON_FILES))
    return _touching(uses, lambda touch: bool(part.search(_plain(touch.path))))


def _matching(survey: Survey, pattern: str) -> list[_Found]:
    def fits(touch: Touch) -> bool:
        """Only `**` reaches across folders."""
        steps = _plain(touch.path).split("/")
        end = "/".join(steps if "**" in wanted else steps[-wanted.count("/") - 1 :])
        return fnmatchcase(f"/{end}", f"*/{wanted}".replace("**/", "*") if "**" in wanted else f"/{wanted}")

    wanted, ending = _plain(pattern), re.search(r"\.(\w+)$", pattern)
    uses = survey.saying(with_words(ending[1]), does(ON_FILES)) if ending else survey.doing(ON_FILES, by_chat=True)
    return _touching(uses, fits)


def _near_folder(survey: Survey, folder: str) -> Iterator[tuple[Session, Use]]:
    """A call on its files names the folder, or is of a session that was started in it or in its repository."""
    name, known = paths.name(folder), survey.projects
    started = known.chats_in(name) + (known.chats_in(folder) if paths.is_absolute(folder) else [])
    inside = set(survey.family.with_subagents(started))
    yield from survey.doing(ON_FILES, by_chat=True, within=inside)
    yield from (found for found in survey.saying(with_words(name), does(ON_FILES)) if found[0].ref not in inside)


def _plain(path: str) -> str:
    return "/".join(paths.steps(words.fold(path)))


def of_any_file(survey: Survey, limit: int, offset: int) -> Blame:
    """Every change. Only the sessions of this page are read."""
    roots = list(dict.fromkeys(map(survey.family.root, survey.chats_doing(CHANGES))))
    uses = survey.doing(CHANGES, by_chat=True, within=survey.family.with_subagents(roots[offset : offset + limit]))
    blame = _by_session(survey, _touching(uses, lambda touch: touch.action in CHANGES), limit, 0)
    blame.next_offset = offset + limit if len(roots) > offset + limit else None
    blame.notice = None if roots else "No session here changed a file, as far as its tool calls tell."
    return blame


def visitors(survey: Survey, project: str) -> list[str]:
    """The sessions that changed files in a project, wherever they were started."""
    name = projects.as_typed(project)
    uses = survey.saying(with_words(paths.name(name)), does(CHANGES))
    found = _touching(uses, lambda touch: touch.action in CHANGES and covers(name, paths.joined(touch.path, "..")))
    return sorted({survey.family.root(one.chat) for one in found})


def of_file(survey: Survey, typed: str, here: str, limit: int, offset: int) -> Blame:
    """A folder stands for the files in it. `here` is the folder that a relative path starts from."""
    name = paths.tidy(projects.as_typed(re.sub(r"^@|:\d+(?::\d+)?$", "", typed)))
    is_folder = typed.endswith(("/", "\\")) or os.path.isdir(paths.joined(here, name))
    if "*" in name:
        found = _matching(survey, name)
        return _by_session(survey, found, limit, offset) if found else Blame([], _UNTOUCHED.format(name))
    key = work.file_key(name)
    uses = _near_folder(survey, name) if is_folder else survey.doing(ON_FILES, [key], by_chat=True)
    found = _touching(uses, lambda touch: is_folder or work.file_key(touch.path) == key)
    if not found and not is_folder and (alike := _with_part(survey, name)):
        blame = _by_session(survey, alike, limit, offset)
        blame.notice = f"No file here is named {name}. These have it in their paths."
        return blame
    named = {str(one.deed.path) for one in found}
    meant = _meant(survey, name, named, here)
    blame = _by_session(survey, (one for one in found if one.deed.path in meant), limit, offset)
    if not meant:
        others = f" Files of that name: {', '.join(sorted(named)[:5])}." if named and not is_folder else ""
        blame.notice = _UNTOUCHED.format(name) + others
    return blame


def _leading_to(session: Session, use: Use, commit: commits.Commit) -> Iterator[_Found]:
    """The commit, after the changes that the session made since the one before."""
    start = use.step.position
    while start and not _has_committed(session, session.steps[start - 1], use):
        start -= 1
    for earlier in session.uses(CHANGES, session.steps[start : use.step.position + 1]):
        yield from (_touched(session, earlier, one) for one in session.touches(earlier) if one.action in CHANGES)
    yield _committed(session, use, commit)


def _has_committed(session: Session, step: Step, but: Use) -> bool:
    if not step.does(Action.commit) or session.call_of(step) is but.step:
        return False
    use = session.use(session.call_of(step))
    return use.has_run and not use.failed


def _is_same(commit: str | None, other: str) -> bool:
    return commit is not None and (commit.startswith(other) or other.startswith(commit))


def _sightings(survey: Survey, wanted: str) -> list[tuple[Session, Use]]:
    found = survey.saying(f'"{wanted[:5]}"*', IS_OUTPUT)  # stemming may have taken letters off its end
    return [(session, use) for session, use in found if wanted[:7] in use.output.text or wanted[:7] in use.item.text]


def of_commit(survey: Survey, typed: str, ask_git: Callable[[str], InGit | None], limit: int, offset: int) -> Blame:
    """By its hash. If that was never printed or has changed since, by its subject and time."""
    wanted, notice = typed.lower(), None
    seen = _sightings(survey, wanted)
    listed = (pair for _, use in seen for pair in outputs.commits_listed(use.output.text))
    subjects = {subject for found, subject in listed if _is_same(found, wanted)}
    made = _made(survey, [*seen, *survey.doing(Action.commit, map(work.subject_key, subjects))])
    chosen = [one for one in made if _is_same(one[2].hash, wanted)]
    if not chosen and (in_git := ask_git(wanted)):
        made = _made(survey, survey.doing(Action.commit, [work.subject_key(in_git.subject)]))
        near = sorted(made, key=lambda one: abs(one[2].ts.timestamp() - in_git.written))[:1]
        chosen = [one for one in near if abs(one[2].ts.timestamp() - in_git.written) < _SAME_TIME]
        notice = "No session shows this hash. This commit has its subject and its time." if chosen else None
    elif not chosen and seen:
        project, before = survey.projects.of(seen[-1][0].ref), seen[-1][1].item.ts
        unnamed = (one for one in made if one[2].hash is None and one[2].subject in subjects)
        chosen = [one for one in unnamed if one[2].project == project and one[1].item.ts <= before][:1]
        notice = "The session does not show this hash. This commit has its subject." if chosen else None
    blame = _by_session(survey, (one for made_by in chosen for one in _leading_to(*made_by)), limit, offset)
    where = f" It was first seen in the output of {seen[-1][1].item.ref}." if seen else ""
    blame.notice = notice if chosen else f"No session here made commit {typed}.{where}"
    return blame


def _made(survey: Survey, uses: Iterable[tuple[Session, Use]]) -> list[tuple[Session, Use, commits.Commit]]:
    once = {use.item.id: (session, use) for session, use in uses}.values()
    return [(session, use, commit) for session, use in once for commit in commits.made_by(survey, session, use)]


def of_subject(survey: Survey, text: str, limit: int, offset: int) -> Blame:
    """The commits whose messages have these words; without any, all."""
    text = without_stop_words(text)
    wanted = set(words.tokens(text).split())
    uses = survey.saying(with_words(text), does(Action.commit)) if wanted else survey.doing(Action.commit, by_chat=True)
    found = [_committed(*made) for made in _made(survey, uses) if wanted <= set(words.tokens(made[2].message).split())]
    blame = _by_session(survey, found, limit, offset)
    blame.notice = None if found else "No session here made such a commit."
    return blame
