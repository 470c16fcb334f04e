"""What an import did."""

import msgspec

from lorelog.adapters.original import Original, Problem

MOST_PROBLEMS = 1000


def printable(text: str) -> str:
    """A file's name can hold bytes that are no text."""
    return text.encode("utf-8", "backslashreplace").decode()


class Report(msgspec.Struct):
    """`excluded` counts what a pattern or an erasure kept out; `unknown` counts record types that no adapter knows."""

    added: int = 0
    changed: int = 0
    moved: int = 0
    deleted: int = 0
    restored: int = 0
    unchanged: int = 0
    excluded: int = 0
    sources: dict[str, int] = {}
    unknown: dict[str, int] = {}
    problems: list[Problem] = []
    more_problems: int = 0
    kept_files: int = 0
    kept_bytes: int = 0
    files_not_kept: int = 0

    @property
    def failed(self) -> bool:
        return any(problem.fatal for problem in self.problems)

    @property
    def news(self) -> int:
        return self.added + self.changed + self.moved + self.deleted + self.restored

    @property
    def read(self) -> int:
        return self.news + self.unchanged + self.excluded

    def add_problem(self, problem: Problem) -> None:
        if problem.fatal or len(self.problems) < MOST_PROBLEMS:
            path, cause = printable(problem.path), printable(problem.cause)
            self.problems.append(msgspec.structs.replace(problem, path=path, cause=cause))
        else:
            self.more_problems += 1

    def add_reading(self, original: Original) -> None:
        self.unchanged += original.unchanged
        for problem in original.problems:
            self.add_problem(problem)
        for record_type, count in original.unknown.items():
            name = record_type.encode("utf-8", "replace").decode()
            self.unknown[name] = self.unknown.get(name, 0) + count

    def count(self, outcome: str, source: str) -> None:
        if outcome != "added":
            setattr(self, outcome, getattr(self, outcome) + 1)
        else:
            self.added += 1
            self.sources[source] = self.sources.get(source, 0) + 1
