"""Projects: a repository with its subfolders and worktrees, or else a folder that a session was started in."""

import os
import re
from collections import defaultdict
from functools import cache, cached_property

from lorelog.eventlog import refs
from lorelog.eventlog.patterns import lazy
from lorelog.projections.queries import repositories
from lorelog.projections.queries.view import View
from lorelog.projections.text import paths, words
from lorelog.projections.text.projects import covers

# Where AI tools make worktrees: inside the repository, or in a folder of their own under the repository's name.
_INSIDE = lazy(r"(.+?)[/\\](?:\.\w+[/\\]|\.)worktrees[/\\][^/\\]+")
_APART = lazy(
    r".*?[/\\]\.(?:codex[/\\]worktrees[/\\][^/\\]+[/\\]([^/\\]+)|cursor[/\\]worktrees[/\\]([^/\\]+)[/\\][^/\\]+)"
)
_HOME = lazy(r"(?i)(?:[a-z]:)?[/\\]?(?:(?:users|home)[/\\][^/\\]+|root)?[/\\]?")


def as_typed(name: str) -> str:
    """With `~`, `.` and `..` spelt out."""
    name = os.path.expanduser(name)
    return os.path.abspath(name) if paths.steps(name)[:1] in (["."], [".."]) else name


def _letters(name: str) -> str:
    """People say "sound recorder" of `SoundRecorder` and of `sound-recorder`."""
    return re.sub(r"[\W_]", "", words.fold(name))


class Projects:
    """It goes by what the log says of each folder, so it holds for those that are gone or on another computer."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._roots: dict[str, str] = {}
        self._marks = cache(lambda topic: {chat: value for chat, _, value in view.marks(topic)})

    @cached_property
    def folders(self) -> dict[str, str]:
        """By chat."""
        return self._marks("project")

    @cached_property
    def _tops(self) -> dict[str, str]:
        """The repository of each folder that is known to be the top of a checkout."""
        worktrees, found = self._marks("worktree"), dict[str, str]()
        for chat, branch in self._marks("branch").items():  # one that is named for `kai/tax` lies a folder deeper
            folder = self.folders.get(chat, "")
            if "/" in branch and paths.ends_with(folder, branch) and (inside := _INSIDE.match(folder)):
                found |= {} if _HOME.fullmatch(inside[1]) else {folder: inside[1]}
        for chat, repository in self._marks("repository").items():
            found |= {repository: repository, worktrees.get(chat, repository): repository}
        return found

    @cached_property
    def _on_a_branch(self) -> set[str]:
        """These folders were in some repository, which is all that is known of them."""
        chats = (chat for chat, branch in self._marks("branch").items() if branch != "HEAD" and chat in self.folders)
        return {folder for folder in set(map(self.folders.__getitem__, chats)) if not _HOME.fullmatch(folder)}

    def _checkout(self, path: str) -> tuple[str, str] | None:
        """The top of the checkout that a path lies in, and its repository."""
        above = paths.upwards(path)
        top = next((folder for folder in above if folder in self._tops), "")
        if top and self._tops[top] != top:
            return top, self._tops[top]
        if apart := _APART.match(path):
            known = {folder for folder in self.folders.values() if not _APART.match(folder)} | {*self._tops.values()}
            namesakes = [folder for folder in known if paths.name(folder) == (apart[1] or apart[2])]
            return apart[0], namesakes[0] if len(namesakes) == 1 else apart[0]
        inside = _INSIDE.match(path)
        if inside and len(inside[0]) > len(top) and not _HOME.fullmatch(inside[1]):
            return inside[0], self.root(inside[1])
        top = top or next((folder for folder in reversed(above) if folder in self._on_a_branch), "")
        return (top, top) if top else None

    def root(self, folder: str) -> str:
        if folder not in self._roots:
            self._roots[folder] = checkout[1] if (checkout := self._checkout(folder)) else folder
        return self._roots[folder]

    def of(self, chat: str) -> str | None:
        return self.root(self.folders[chat]) if chat in self.folders else None

    def in_main(self, path: str) -> str:
        """A path in a worktree, as it would be in the repository's main folder."""
        top, repository = self._checkout(path) or ("", "")
        return repository + path[len(top) :]

    def around(self, folder: str) -> str:
        """The project that a folder belongs to. One on this computer is looked at, and its worktrees are noted."""
        checkout = repositories.checkout_of(folder) or repositories.checkout_of(os.path.realpath(folder))
        if checkout:
            repository = checkout.repository
            self._tops.update(dict.fromkeys([repository, *repositories.worktrees_of(repository)], repository))
            self._roots.clear()
        return checkout.repository if checkout else self.root(folder)

    def roots(self) -> list[str]:
        return sorted(set(map(self.root, set(self.folders.values()))))

    def called(self, name: str) -> str | None:
        """The name of the project that has just this name or path."""
        wanted = words.name_key(self.around(path) if paths.is_absolute(path := as_typed(name)) else name)
        found = (root for root in self.roots() if wanted in (words.name_key(root), words.name_key(paths.name(root))))
        return next(map(paths.name, found), None)

    def name_of(self, ref: str) -> str | None:
        """Of the project whose entry has, or would have, this ref."""
        return next((name for name in map(paths.name, self.roots()) if refs.project(words.name_key(name)) == ref), None)

    def chats_in(self, name: str) -> list[str]:
        """Of a project that is named by a path in it, or by its folder's name; failing that, by a part of that."""
        name, by_folder = as_typed(name), defaultdict(list)
        for chat, folder in self.folders.items():
            by_folder[folder].append(chat)
        names = {name, self.around(name), os.path.realpath(name)} if paths.is_absolute(name) else {name}
        found = [one for one in by_folder if any(covers(n, one) or covers(n, self.root(one)) for n in names)]
        if not found and not re.search(r"[/\\]", name):
            found = [folder for folder in by_folder if words.fold(name) in words.fold(folder)]
            if not found and (letters := _letters(name)):
                found = [folder for folder in by_folder if letters in _letters(paths.name(self.root(folder)))]
        return [chat for folder in found for chat in by_folder[folder]]
