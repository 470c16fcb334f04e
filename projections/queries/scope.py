"""What a client is limited to. `View` applies it to everything that it loads."""

from itertools import product

import msgspec

from lorelog.eventlog import refs
from lorelog.projections.text import projects

Names = tuple[str, ...]


class Place(msgspec.Struct, frozen=True):
    """What is known of a chat or a folder of notes. `ancestors` are the chats that it was started or forked from."""

    ref: str
    source: str
    is_agent: bool = False
    project: str = ""
    earlier_projects: Names = ()
    ancestors: Names = ()
    repository: str = ""


class Denied(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    sources: Names = ()
    folders: Names = ()
    projects: Names = ()
    chats: Names = ()
    tags: Names = ()

    def covers(self, place: Place) -> bool:
        worked_in = (place.project, place.repository, *place.earlier_projects)
        return (
            place.source in self.sources
            or (place.source == refs.DOCUMENT_SOURCE and place.ref.removeprefix("folder:") in self.folders)
            or any(chat in self.chats for chat in (place.ref, *place.ancestors))
            or any(projects.covers(name, project) for name in self.projects for project in worked_in)
        )


class Scope(msgspec.Struct, frozen=True):
    """Folders narrow the notes, projects the AI tools, chats their own source, and tags all. None is no limit."""

    sources: Names | None = None
    folders: Names | None = None
    tags: Names | None = None
    projects: Names | None = None
    chats: Names | None = None
    deny: Denied = Denied()
    # Those of the sources that are AI tools.
    agents: Names = ()

    @property
    def is_limited(self) -> bool:
        return self != EVERYTHING

    @property
    def goes_by_tags(self) -> bool:
        return self.tags is not None or bool(self.deny.tags)

    def has_place(self, place: Place) -> bool:
        if self.deny.covers(place):
            return False
        if (self.sources, self.folders, self.projects, self.chats) == (None, None, None, None):
            return True
        if place.source == refs.DOCUMENT_SOURCE and self.folders is not None:
            return place.ref.removeprefix("folder:") in self.folders
        started_by = place.ancestors if refs.is_subagent(place.ref) else ()
        if any(chat in (self.chats or ()) for chat in (place.ref, *started_by)):
            return True
        if self.projects is not None and (place.project or place.is_agent):
            is_listed = not self.agents or place.source in (self.sources or ())
            pairs = product(self.projects, (place.project, place.repository))
            return is_listed and any(projects.covers(name, folder, exact_case=True) for name, folder in pairs)
        return place.source in (self.sources or ()) and place.source not in map(refs.source, self.chats or ())

    def has_all_of(self, source: str, *, is_agent: bool) -> bool:
        """Only then may the reader see the cards of its contacts, which belong to no one chat."""
        is_cut = self.goes_by_tags or source in map(refs.source, self.deny.chats)
        return not is_cut and self.has_place(Place("", source, is_agent))


EVERYTHING = Scope()
