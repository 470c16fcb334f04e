"""Address books in vCard 2.1, 3.0 and 4.0."""

import quopri
import re
from collections import defaultdict
from collections.abc import Iterator

from lorelog.adapters.adapter import Adapter
from lorelog.adapters.original import Original
from lorelog.adapters.reading import text
from lorelog.eventlog import refs
from lorelog.eventlog.events import ContactSeen, Event

SOURCE = "vcard"


def _properties(original: Original) -> Iterator[tuple[str, str]]:
    unfolded: list[tuple[int, list[str]]] = []
    for number, line in enumerate(text.read_lines(original), 1):
        pieces = unfolded[-1][1] if unfolded else [""]
        if pieces[-1].endswith("=") and "QUOTED-PRINTABLE" in pieces[0].upper():
            pieces[-1:] = [pieces[-1][:-1], line]
        elif line[:1] in (" ", "\t"):
            pieces.append(line[1:])
        elif line:
            unfolded.append((number, [line]))
    for original.line, pieces in unfolded:
        if found := re.match(r'(?:[\w-]+\.)?([\w-]+)((?:[^:"]|"[^"]*")*):(.*)', "".join(pieces)):
            name, parameters, value = found.groups()
            with original:
                if "QUOTED-PRINTABLE" in parameters.upper():
                    charset = re.search(r"(?i)charset=([\w-]+)", parameters)
                    value = quopri.decodestring(value.encode()).decode(charset[1] if charset else "utf-8", "replace")
                yield name.upper(), value.strip()


def _split(values: list[str], separator: str) -> list[str]:
    parts = [part for value in values for part in re.split(rf"(?<!\\){separator}", value)]
    return [re.sub(r"\\(.)", lambda found: " " if found[1] in "nN" else found[1], part).strip() for part in parts]


def _contact(card: dict[str, list[str]]) -> ContactSeen:
    family, given, *_ = [*_split(card["N"][:1], ";"), "", ""]
    names = [*_split(card["FN"], "\0"), f"{given} {family}".strip(), *_split(card["NICKNAME"], ",")]
    name, *nicknames = dict.fromkeys(filter(None, names)) or [next(iter(_split(card["ORG"], ";")), "")]
    addresses = [mail.lower() for mail in card["EMAIL"]] + [re.sub(r"[^\d+]", "", phone) for phone in card["TEL"]]
    identity = card["UID"][:1] or [name, *addresses[:1]]
    return ContactSeen(
        ref=refs.contact(SOURCE, refs.LOCAL, refs.short_id(*identity)),
        name=name,
        nicknames=tuple(nicknames),
        addresses=tuple(filter(None, addresses)),
    )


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


ADAPTER = Adapter(
    source=SOURCE,
    kind="contacts",
    recognises=lambda sample: sample.head.lstrip().upper().startswith("BEGIN:VCARD"),
    read=read,
)
