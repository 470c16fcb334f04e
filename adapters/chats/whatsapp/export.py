"""WhatsApp's "Export chat", from Android and iOS, with the dates of any locale."""

import mimetypes
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.chats.whatsapp import erased, identity
from lorelog.adapters.chats.whatsapp.identity import SOURCE
from lorelog.adapters.chats.whatsapp.pairing import ATTACHED, MARKS
from lorelog.adapters.original import Original, Skipped
from lorelog.adapters.reading import text
from lorelog.eventlog import refs, wall_clock
from lorelog.eventlog.errors import Unreadable
from lorelog.eventlog.events import Attachment, ChatSeen, Event, MessageSeen

_HALF = r"[AaPp]\.?\s?[Mm]\.?|[上下]午|午[前後]|오[전후]|[صم]|vorm\.|nachm\.|ÖÖ|ÖS|[ДП]П"
_AFTERNOON = r"[Pp下مП].*|午後|오후|nachm\.|ÖS"
_HEADER = (
    rf"[{MARKS}]*\[?(\d{{1,4}})\u200f?([./-]) ?(\d{{1,2}})\u200f?[./-] "
    rf"?(\d{{1,4}})\.?(?:\s?г\.)?[,،]?\s(?:(?:à|um|klo|kl\.)\s)?"
    rf"(?:({_HALF})\s?)?(\d{{1,2}})[:.](\d\d)(?:[:.](\d\d))?(?:\s?({_HALF}))?(?:\]\s?|\s[-–]\s|:\s)(?P<body>.*)"
)
_MEDIA = r"(?:\d{8}-|[A-Z]{3}-\d{8}-WA)[^/]*"


class _Line(msgspec.Struct):
    number: int
    date: tuple[str, str, str]
    separator: str
    time: tuple[int, int, int]
    body: list[str]

    def when(self, order: str) -> datetime | None:
        parts = dict(zip(order, map(int, self.date), strict=True))
        if parts["y"] < 100:
            parts["y"] += 2000
        elif parts["y"] > 2400:  # the Thai calendar
            parts["y"] -= 543
        try:
            return datetime(parts["y"], parts["m"], parts["d"], *self.time)
        except ValueError:
            return None


def _lines(original: Original) -> list[_Line]:
    found: list[_Line] = []
    header = re.compile(_HEADER)
    for number, line in enumerate(text.read_lines(original), 1):
        if start := header.match(line):
            first, separator, second, third, before, hour, minute, seconds, after, body = start.groups()
            hours = int(hour)
            if half := before or after:
                hours = hours % 12 + (12 if re.fullmatch(_AFTERNOON, half) else 0)
            time = hours, int(minute), int(seconds or 0)
            found.append(_Line(number, (first, second, third), separator, time, [body]))
        elif found:
            found[-1].body.append(line)
        elif line.strip():
            original.line = number
            original.problem("a line before the first message was skipped", kind=Skipped)
    if not found:
        raise Unreadable("no line starts with a date and a time")
    while len(found[-1].body) > 1 and not found[-1].body[-1].strip():
        found[-1].body.pop()
    return found


def _dated(original: Original, lines: list[_Line]) -> list[datetime | None]:
    if len(lines[0].date[0]) == 4:
        return [line.when("ymd") for line in lines]
    readings = {order: [line.when(order) for line in lines] for order in ("dmy", "mdy")}
    failures = {order: times.count(None) for order, times in readings.items()}
    if failures["dmy"] != failures["mdy"]:
        return readings[min(failures, key=failures.__getitem__)]
    if original.date_order:
        return readings[original.date_order]
    if lines[0].separator == "." or readings["dmy"] == readings["mdy"]:  # no locale puts the month first with dots
        return readings["dmy"]
    days = {order: [ts.date() for ts in times if ts] for order, times in readings.items()}
    in_order = [order for order, dates in days.items() if dates == sorted(dates)]
    if len(in_order) == 1:
        return readings[in_order[0]]
    doubtful = next(line for line in lines if line.date[0] != line.date[1])
    original.line = doubtful.number
    step = "Import it with --date-order dmy or --date-order mdy"
    raise Unreadable(f"day and month cannot be told apart in {doubtful.separator.join(doubtful.date)}. {step}")


def _title(original: Original) -> str:
    for name in (original.path.stem, original.path.parent.name):
        if "whatsapp" in name.lower() and len(name) > len("whatsapp"):
            name = re.sub(r"(?:\.zip)?(?: ?\(\d+\))?$", "", name)
            return re.sub(r"(?i)^.*?whatsapp.*?(?: - | (?:with|с|con|mit|avec|com|met) )", "", name)
    return ""


def _message(original: Original, line: _Line, ts: datetime, repeats: Counter[tuple[datetime, str]]) -> MessageSeen:
    body = "\n".join(line.body)
    spoken = re.match(r'([^:\n"“«]{1,100}):(?: |(?!//|\d))(.*)', body, re.DOTALL)
    author, said = (spoken[1].strip(MARKS + " ~\u202f"), spoken[2]) if spoken else ("", body)
    author, files = " ".join(author.split()), []  # iOS writes phone numbers with no-break spaces
    if attached := re.search(ATTACHED, said[:500]):
        name = (attached[1] or attached[2]).lstrip(MARKS)
        files.append(Attachment(name, mimetypes.guess_type(name)[0] or "", original.attachment_path(name)))
    minute = ts.replace(second=0)
    repeats[minute, said] += 1
    repeats[minute, "\0"] += 1
    return MessageSeen(
        ref=refs.short_id(minute.isoformat(" "), said, repeats[minute, said]),
        ts=wall_clock.in_utc(ts),
        role="user" if spoken else "system",
        text=said,
        author=author,
        sender=author and refs.short_id(author),
        seq=repeats[minute, "\0"],
        attachments=tuple(files),
    )


def read(original: Original) -> Iterator[Event]:
    lines, messages = _lines(original), []
    repeats: Counter[tuple[datetime, str]] = Counter()
    for line, ts in zip(lines, _dated(original, lines), strict=True):
        original.line = line.number
        if ts:
            messages.append(_message(original, line, ts, repeats))
        else:
            original.refuse("the date does not exist")
    title = _title(original)
    known = original.known()
    chat, events = identity.placed(known, title, messages)
    said = [(one.ts, one.author, known.without_erased_secrets(one.text)) for one in messages if known.has_erasures]
    barred = erased.barred(known, said)
    yield ChatSeen(ref=chat, title=title)
    for n, event in enumerate(events):
        if n in barred and not (event and known.message_time(event.ref)):
            yield msgspec.structs.replace(messages[n], ref=barred[n])
        elif event:
            yield event
        else:
            original.unchanged += 1


def recognises(sample: Sample) -> bool:
    lines = [line for line in sample.head[:8000].splitlines() if line.strip()]
    bodies = [found["body"] for line in lines if (found := re.match(_HEADER, line))]
    # A diary or a server log can start with a date too.
    is_named = "whatsapp" in str(sample.path).lower() or sample.path.name == "_chat.txt"
    speakers = [body.partition(":")[0] for body in bodies if re.match(r"[^:]{1,60}:", body)]
    is_dialogue = len(speakers) * 2 >= len(bodies) and not {"INFO", "DEBUG", "ERROR"} & set(speakers)
    return bool(lines and re.match(_HEADER, lines[0])) and (is_named or is_dialogue)


ADAPTER = Adapter(
    source=SOURCE, kind="chat", version=2, recognises=recognises, read=read, belongs=_MEDIA, echoes=erased.to_bar
)
