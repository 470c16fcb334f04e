"""A snapshot as a Markdown vault whose links work in Obsidian."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from lorelog.eventlog import files, refs
from lorelog.projections.analytics.plain_tables import Slice
from lorelog.projections.queries import chats, pages
from lorelog.projections.queries.entries import Entries
from lorelog.projections.queries.stretches import Stretch
from lorelog.projections.text.content import IS_WRITTEN
from lorelog.tools.copies import containment, transcripts

_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def file_name(text: str) -> str:
    """Safe on every system, and inside a wiki link."""
    name = re.sub(r'[\0-\x1f\x7f-\x9f<>:"/\\|?*#^\[\]]', " ", text).encode()[:150].decode(errors="ignore")
    name = " ".join(name.split()).strip(". ")
    return f"_{name}" if not name or _RESERVED.fullmatch(name) else name


class _Vault:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: dict[str, str] = {}
        self._taken: set[str] = set()

    def place(self, ref: str, *steps: str) -> None:
        path = "/".join(map(file_name, steps))
        if path.casefold() in self._taken:
            path += f" {refs.short_id(ref, length=6)}"
        self._taken.add(path.casefold())
        self.paths[ref] = path

    def link(self, ref: str | None) -> str | None:
        if ref and refs.kind(ref) == "msg" and (chat := self.paths.get(refs.chat_of(ref))):
            return f"[[{chat}#^{transcripts.anchor(ref)}]]"
        return f"[[{self.paths[ref]}|{self.paths[ref].rpartition('/')[2]}]]" if ref in self.paths else None

    def write(self, ref: str, text: str, heading: str, targets: Sequence[str | None]) -> None:
        if links := list(dict.fromkeys(filter(None, map(self.link, targets)))):
            text += f"\n\n## {heading}\n\n" + "".join(f"- {link}\n" for link in links)
        path = self.folder / f"{self.paths[ref]}.md"
        files.make_folder(path.parent)
        path.write_bytes(text.encode())


def write(part: Slice, folder: Path) -> None:
    view, vault, entries = part.view, _Vault(folder), Entries(part.view)
    listed = dict(sorted((tally.ref, tally.id) for tally in part.tallies()))
    people, own = sorted(part.people(), key=lambda person: person.ref), list(part.items(IS_WRITTEN))
    vault.place("index", "Index")
    for item in own:
        if item.details.path:
            steps = item.details.path.removesuffix(".md").split("/")
            vault.place(item.ref, "Notes", item.chat.removeprefix("folder:"), *steps)
        else:
            vault.place(item.ref, "Entries", refs.kind(item.ref), chats.first_line(item.text))
    for ref in listed:
        vault.place(ref, "Chats", refs.source(ref), chats.title(view, ref))
    for person in people:
        vault.place(person.ref, "People", person.name)
    person_of = {contact: person.ref for person in people for contact in person.contacts}
    vault.paths |= {contact: vault.paths[person] for contact, person in person_of.items()}
    spoke_in: dict[str, list[str]] = defaultdict(list)
    for ref, chat in listed.items():
        page = pages.chat_page(view, ref, Stretch(limit=0))
        found = part.messages(chat)
        page.messages = list(map(pages.message, found))
        speakers = sorted({person_of[item.contact] for item in found if item.contact in person_of})
        vault.write(ref, transcripts.markdown(page, anchors=True), "People", speakers)
        for speaker in speakers:
            spoke_in[speaker].append(ref)
    for item in own:
        text = item.text
        if not item.details.path:
            head = transcripts.front_matter(ref=item.ref, status=entries.status(item), due=item.details.due)
            text = f"{head}\n{containment.block(text)}"
        # Links between notes work as they are written. Those by ref, or to a person, get one that Obsidian follows.
        links = entries.graph.outgoing(item)
        links = [one for one in links if one.kind not in ("wiki", "file") or refs.kind(one.target or "") != "document"]
        vault.write(item.ref, text, "Links", [link.target for link in links])
    for person in people:
        names = sorted({name for contact in person.contacts for name in entries.graph.people.names(contact)})
        head = transcripts.front_matter(ref=person.ref, aliases=names, contacts=person.contacts)
        vault.write(person.ref, f"{head}\n# {containment.inline(person.name)}", "Chats", spoke_in[person.ref])
    contents = [*listed, *(item.ref for item in own), *(person.ref for person in people)]
    vault.write("index", "# lorelog snapshot", "Contents", contents)
