"""What a shell command line does to files and to git, as far as its text tells."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

import msgspec

from lorelog.eventlog.patterns import lazy
from lorelog.projections.text import paths
from lorelog.projections.text.effects import Action, Touch

_LONGEST, _MOST_DOCUMENTS = 20_000, 20
_HERE_DOCUMENT = lazy(r"""(?<!<)<<-?[ \t]*['"\\]?([A-Za-z_]\w*)['"]?""")
_TOKEN = lazy(
    r"""(?P<blank>[ \t\r]++|\\\n|#[^\n]*+|\d?>&[\d-])|<<(?P<document>\d++)|(?P<arrow>[\d&]?>>?|<++)"""
    r"""|(?P<joint>[;|&()\n])|(?P<word>(?:[^\s;|&()<>'"\\]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")++)""",
    re.DOTALL,
)
# A backslash before anything else stays, since it may be in a path of Windows.
_QUOTED = lazy(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\([ '"()&;])""", re.DOTALL)
_PREFIX = lazy(r"\w+=.*|sudo|env|time|command|exec|nohup|do|then|else|if|!|\{", re.DOTALL)
_SHELL = lazy(r"(?:ba|z|da)?sh|powershell|pwsh")
_UNKNOWABLE = lazy(r"[$*?`{\n]|^/dev/|^(?:-|nul)?$")
_READERS = ("cat", "head", "tail", "nl", "less", "bat", "get-content")
_VIEWERS = (*_READERS, "grep", "rg", "sed", "awk", "jq", "echo", "printf", "cd", "ls", "find", "sort", "diff")
_COMMITTING = ("commit", "merge", "cherry-pick", "revert", "am")
_NOT_COMMITTING = ("--dry-run", "--abort", "--no-commit", "--squash", "--ff-only", "--help")


class Step(msgspec.Struct):
    """One program that is run. `folder` is where, as seen from the folder in which the line starts."""

    words: list[str] = []
    folder: str = ""
    redirections: list[tuple[str, str]] = []
    document: str = ""

    @property
    def program(self) -> str:
        return paths.name(self.words[0]).lower().removesuffix(".exe") if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]


def _without_documents(line: str) -> tuple[str, list[str]]:
    """Each here-document is replaced by its number."""
    documents: list[str] = []
    done = ""
    for _ in range(_MOST_DOCUMENTS):
        if not (opening := _HERE_DOCUMENT.search(line)):
            break
        rest_of_line, _, below = line[opening.end() :].partition("\n")
        done += line[: opening.start()]
        if end := re.search(rf"(?m)^[ \t]*+{opening[1]}\b", below):
            line = f"{rest_of_line}{below[end.end() :]}"
            done += f"<<{len(documents)} "
            documents.append(below[: end.start()].removesuffix("\n"))
        else:
            line = line[opening.end() :]
    return done + line, documents


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[3] or re.sub(r'\\(["\\$`])', r"\1", found[2] or "")


def _word(written: str, documents: list[str]) -> str:
    word = _QUOTED.sub(_unquoted, written)
    if (inner := re.search(r"\$\(cat +<<(\d{1,2})\s*\)$", word)) and int(inner[1]) < len(documents):
        return word[: inner.start()] + documents[int(inner[1])]
    return word


def _split(line: str) -> Iterator[Step | str]:
    """The steps, and the brackets between them."""
    line, documents = _without_documents(line)
    step, arrow = Step(), ""
    for token in _TOKEN.finditer(line[:_LONGEST] + "\n"):
        if token["joint"]:
            yield from (step, token["joint"])
            step, arrow = Step(), ""
        elif token["document"]:
            step.document = "".join(documents[int(token["document"][:3]) :][:1])
        elif token["arrow"]:
            arrow = token["arrow"].lstrip("0123456789&")
        elif token["word"] and arrow:
            step.redirections.append((arrow, _word(token["word"], documents)))
            arrow = ""
        elif token["word"] and (step.words or not _PREFIX.fullmatch(token["word"])):
            step.words.append(_word(token["word"], documents))


def script_of(words: list[str]) -> str | None:
    """The line that these words hand to a shell."""
    is_shell = len(words) > 2 and _SHELL.fullmatch(Step(words).program)
    return words[-1] if is_shell and words[-2].lower() in ("-c", "-lc", "-command") else None


def steps(line: str, folder: str = "", *, is_inner: bool = False) -> list[Step]:
    found: list[Step] = []
    outer: list[str] = []
    for step in _split(line):
        if step == "(":
            outer.append(folder)
        elif step == ")" and outer:
            folder = outer.pop()
        elif isinstance(step, Step) and (step.words or step.redirections):
            step.folder = folder
            if step.program in ("cd", "pushd"):
                folder = paths.joined(folder, "".join(step.operands[-1:]) or "~")
            script = None if is_inner else script_of(step.words)
            found += steps(script, folder, is_inner=True) if script else [step]
    return found


def as_git(step: Step) -> Step | None:
    """With git's own options taken off, so that its subcommand is the program."""
    words, folder = step.words[1:], step.folder
    while step.program == "git" and words:
        if not words[0].startswith("-"):
            return Step(words, folder, document=step.document)
        if words[0] == "-C" and words[1:]:
            folder = paths.joined(folder, words[1])
        del words[: 2 if words[0] in ("-C", "-c") else 1]
    return None


def _copies(step: Step) -> Iterator[tuple[Action, str]]:
    *sources, target = step.operands
    is_folder = len(sources) > 1 or target.endswith(("/", "\\")) or target in (".", "..")
    for source in sources:
        if step.program == "mv":
            yield Action.delete, source
        yield Action.write, paths.joined(target, paths.name(source)) if is_folder else target


def _named(step: Step) -> Iterator[tuple[Action, str]]:
    program, operands = step.program, step.operands
    if program in ("rm", "unlink", "remove-item") and "--cached" not in step.words:
        yield from ((Action.delete, path) for path in operands)
    elif program in ("mv", "cp") and len(operands) > 1 and "-t" not in step.words:
        yield from _copies(step)
    elif program in ("touch", "tee"):
        yield from ((Action.edit if "-a" in step.words else Action.write, path) for path in operands)
    elif program in _READERS:
        yield from ((Action.read, path) for path in operands if not path.lstrip("+").isdigit())
    elif program == "sed":
        is_in_place = any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in step.words)
        files = [word for before, word in pairwise(step.words) if word in operands and word and before != "-e"]
        yield from ((Action.edit if is_in_place else Action.read, path) for path in files["-e" not in step.words :])


def touches(step: Step) -> Iterator[Touch]:
    """Paths with variables or wildcards are left out: only the shell knew them."""
    git = as_git(step)
    step = git if git and git.program in ("rm", "mv") else step
    written = [
        (Action.write if arrow == ">" else Action.edit, path) for arrow, path in step.redirections if ">" in arrow
    ]
    for action, path in islice((*_named(step), *written), 200):
        if not _UNKNOWABLE.search(path) and not _UNKNOWABLE.search(whole := paths.joined(step.folder, path)):
            yield Touch(action, whole, after=step.document if action in Action.edit | Action.write else "")


def commit_message(step: Step) -> str | None:
    """None if the step makes no commit, and empty if it does not give the message."""
    git = as_git(step)
    if not git or git.program not in _COMMITTING or any(word in _NOT_COMMITTING for word in git.words):
        return None
    given = [word for flag, word in pairwise(git.words) if re.fullmatch(r"-[aqsnv]*m|--message", flag)]
    given += [found[1] for word in git.words if (found := re.fullmatch(r"(?s)(?:--message=|-m)(.+)", word))]
    return "\n\n".join(given).strip() or git.document.strip() if git.program in ("commit", "merge") else ""


def shows_history(step: Step) -> bool:
    return (git := as_git(step)) is not None and git.program in ("log", "show", "reflog")


def only_shows(line: list[Step]) -> bool:
    """Whether whatever it prints was written before."""
    return all(step.program in _VIEWERS or shows_history(step) for step in line)
