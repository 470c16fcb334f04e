"""Address books in vCard 2.1, 3.0 and 4.0."""

import io
import quopri
import re
from collections import defaultdict
from collections.abc import Iterator

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.original import Original
from lorelog.adapters.reading import text
from lorelog.eventlog import refs
from lorelog.eventlog.events import ContactSeen, Event

SOURCE = "vcard"


def _properties(original: Original) -> Iterator[tuple[str, str]]:
    """Line by line: vobject's whole cards fail for one spoilt photo or byte, and unescape the UID that a ref hashes."""
    from vobject.base import ParseError, getLogicalLines, parseLine

    book = io.StringIO("\n".join(text.read_lines(original)))
    for line, original.line in getLogicalLines(book):
        head, colon, rest = line.partition(":")
        try:
            # Android writes a label of the user's own as a parameter, with characters that no version allows.
            name, _, value, _ = parseLine(re.sub(r';X-[^;"]*(?=;|$)', "", head) + colon + rest)
            if "QUOTED-PRINTABLE" in head.upper():
                charset = re.search(r"(?i)charset=([\w-]+)", head)
                value = quopri.decodestring(value.encode()).decode(charset[1] if charset else "utf-8", "replace")
            yield name.upper(), value.strip()
        except (ParseError, LookupError, UnicodeError):
            if colon:  # the others are pieces of a photo
                original.refuse("the line is not a vCard property in a known charset")


def _split(values: list[str], separator: str) -> list[str]:
    parts = [part for value in values for part in re.split(rf"(?<!\\){separator}", value)]
    return [re.sub(r"\\(.)", lambda found: " " if found[1] in "nN" else found[1], part).strip() for part in parts]


def _contact(card: dict[str, list[str]]) -> ContactSeen:
    family, given, *_ = [*_split(card["N"][:1], ";"), "", ""]
    names = [*_split(card["FN"], "\0"), f"{given} {family}".strip(), *_split(card["NICKNAME"], ",")]
    name, *nicknames = dict.fromkeys(filter(None, names)) or [next(iter(_split(card["ORG"], ";")), "")]
    addresses = [mail.lower() for mail in card["EMAIL"]] + [re.sub(r"[^\d+]", "", phone) for phone in card["TEL"]]
    identity = card["UID"][:1] or [name, *addresses[:1]]
    ref = refs.contact(SOURCE, refs.LOCAL, refs.short_id(*identity))
    return ContactSeen(ref=ref, name=name, nicknames=tuple(nicknames), addresses=tuple(filter(None, addresses)))


def read(original: Original) -> Iterator[Event]:
    card: dict[str, list[str]] = defaultdict(list)
    for name, value in _properties(original):
        if name == "END":
            yield _contact(card)
            card.clear()
        else:
            card[name].append(value)
    if card:
        original.problem("the last card is cut off; it was read as far as it goes")
        yield _contact(card)


def recognises(sample: Sample) -> bool:
    return sample.head.lstrip().upper().startswith("BEGIN:VCARD")


ADAPTER = Adapter(source=SOURCE, kind="contacts", recognises=recognises, read=read, record_start=b"(?i)BEGIN:VCARD")
