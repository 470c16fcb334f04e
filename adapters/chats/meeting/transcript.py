"""Meeting transcripts in WebVTT and SRT."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

import msgspec

from lorelog.adapters.adapter import Adapter, Said, Sample
from lorelog.adapters.chats import echoes, held
from lorelog.adapters.chats.meeting import identity
from lorelog.adapters.chats.meeting.identity import SOURCE, Comparison, Turn
from lorelog.adapters.original import Known, Original, Skipped, is_most
from lorelog.adapters.reading import text
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen

_TIMING = r"\s*(?:(\d{1,4}):)?(\d{1,2}):(\d{2})[.,](\d{1,3})\s*-->"
# A character number of thousands of digits is dropped with the tags, since `html.unescape` raises on it.
_MARKUP = r"</?(?:[vcibu]|font|lang|ruby|rt)(?:[ .][^>]{0,200})?>|<[\d:.]+>|&#\d{4301,}"
_SPEAKER = r"(?:>> ?)?(?:\[(?P<bracketed>[^\]\n]{1,60})\]:?|(?P<bare>(?:[^\s:,!?]++ ?){1,5}):)\s+(?=\S)"
_LONGEST_TURN = 600


def _cues(original: Original) -> Iterator[Turn]:
    lines = [*text.read_lines(original), ""]
    if len(lines) > 1 and re.fullmatch("<v?(?: [^>]*)?", lines[-2]):
        lines[-2] = ""  # the file ends within a speaker's name
    for number, line in enumerate(lines):
        timing = re.match(_TIMING, line)
        if timing is None:
            if "-->" in line:
                original.line = number + 1
                original.problem("a cue with unreadable times was skipped", kind=Skipped)
            continue
        end = next(n for n in range(number + 1, len(lines)) if not lines[n].strip() or "-->" in lines[n])
        body = lines[number + 1 : end]
        if "-->" in lines[end] and lines[end - 1].strip().isdigit():
            body.pop()  # the number of the next cue
        hours, minutes, seconds, fraction = timing.groups("0")
        offset = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(f"{seconds}.{fraction}"))
        voices = re.split(r"<v(?:\.[\w.]+)? ([^>]{1,200})>", "\n".join(body))
        for speaker, marked_up in zip(["", *voices[1::2]], voices[::2], strict=True):
            said = html.unescape(re.sub(_MARKUP, "", marked_up)).strip()
            if not speaker and (named := re.match(_SPEAKER, said)) and not (named["bare"] or "")[:1].islower():
                speaker, said = named["bracketed"] or named["bare"], said[named.end() :]
            if said:
                yield Turn(offset, html.unescape(speaker).strip(), said)


def _goes_on(turn: Turn, cue: Turn) -> bool:
    is_open = turn.text[-1] not in ".?!…。" and len(turn.text) < _LONGEST_TURN
    return is_open and cue.speaker in (turn.speaker, "") and cue.text[0].islower()


def _turns(cues: Iterator[Turn]) -> list[Turn]:
    """Captions cut sentences in pieces, and a search for a phrase needs them whole."""
    turns: list[Turn] = []
    for cue in cues:
        if turns and _goes_on(turns[-1], cue):
            turns[-1].text += " " + cue.text
        else:
            turns.append(cue)
    return turns


def _named_time(*names: str) -> datetime | None:
    """From the file's name, as Zoom and others write it. A transcript itself has only offsets."""
    pattern = r"(GMT)?(20\d\d)-?([01]\d)-?([0-3]\d)(?:[ T_-]+([0-2]\d)[.:_-]?([0-5]\d)(?:[.:_-]?([0-5]\d))?)?"
    for name in names:
        if found := re.search(pattern, name):
            year, month, day, hour, minute, second = map(int, found.groups("0")[1:])
            zone = UTC if found[1] else None
            with suppress(ValueError):
                return datetime(year, month, day, hour, minute, second, tzinfo=zone).astimezone(UTC)
    return None


def _meeting_id(turns: list[Turn]) -> str:
    """Refs hold this hash, so its spelling never changes."""
    return refs.short_id(*(f"_Cue(offset={t.offset!r}, speaker={t.speaker!r}, text={t.text!r})" for t in turns[:3]))


def _same_meeting(known: Known, turns: list[Turn], title: str, usual: str) -> Comparison | None:
    same, day = [], _named_time(title)
    for chat in identity.candidates(known, turns, title, usual):
        found, held_title = Comparison(known, chat, turns), known.title(chat)
        other_day = bool(day and (held_day := _named_time(held_title)) and held_day.date() != day.date())
        if found.is_same(same_name=held_title == title, other_day=other_day):
            same.append((found.likeness, held_title == title, found))
    return max(same, key=lambda one: one[:2])[2] if same else None


def _corrects(original: Original, known: Known, event: MessageSeen, *, same_name: bool) -> bool:
    """Whether a turn differs from its current version, other than as an older copy of the transcript would."""
    versions = held.versions(known, event.ref)
    forms = [(version.digest, version.author, version.ts) for version in versions]
    form = refs.key(known.without_erased_secrets(event.text)), event.author, held.milliseconds(event.ts)
    if not forms or form == forms[-1]:
        return False
    return form not in forms or (same_name and original.path.stat().st_mtime_ns // 10**6 > versions[-1].recorded)


def _ends_its_line(original: Original) -> bool:
    with original.path.open("rb") as file:
        file.seek(max(original.path.stat().st_size - 4, 0))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def _echoes(said: Sequence[Said]) -> list[list[str]]:
    """A transcript's start may be only its file's time, so just the time between two turns counts."""
    found: list[list[str]] = [[] for _ in said]
    for n, ((earlier, _, one), (later, _, other)) in enumerate(pairwise(said)):
        pair = one, other, held.milliseconds(later) - held.milliseconds(earlier)
        found[n].append(echoes.ref(SOURCE, "before", *pair))
        found[n + 1].append(echoes.ref(SOURCE, "after", *pair))
    return found


def _barred(known: Known, said: Sequence[Said]) -> dict[int, str]:
    said = [(ts, speaker, known.without_erased_secrets(text)) for ts, speaker, text in said if known.has_erasures]
    found = echoes.with_gaps(echoes.hits(known, _echoes(said)))
    if is_most(len(found), len(said)):
        return dict.fromkeys(range(len(said)), found[min(found)])
    return found if len(found) >= echoes.MANY else {}


def read(original: Original) -> Iterator[Event]:
    turns, known, title = _turns(_cues(original)), original.known(), original.path.stem
    start = _named_time(original.path.name, original.path.parent.name) or original.modified
    chat, names = refs.chat(SOURCE, refs.LOCAL, _meeting_id(turns)), [str(n) for n in range(1, len(turns) + 1)]
    if found := _same_meeting(known, turns, title, chat):
        found.pair_rewritten()
        chat, start, names = found.chat, found.start or start, list(identity.names(found, turns))
    elif chat in (taken := known.chats(SOURCE)):  # by another meeting with the same opening
        whole = refs.short_id(*(turn.text for turn in turns))
        chat = next(
            ref for n in count() if (ref := refs.chat(SOURCE, refs.LOCAL, refs.short_id(whole, n))) not in taken
        )
    if found and found.is_unfinished and not _ends_its_line(original):
        turns, names = turns[:-1], names[:-1]
    same_name = known.title(chat) == title
    barred = _barred(known, [(start + turn.offset, turn.speaker, turn.text) for turn in turns])
    yield ChatSeen(ref=chat, title=title)
    for number, (name, turn) in enumerate(zip(names, turns, strict=True), 1):
        ref, ts = refs.message(chat, name), start + turn.offset
        if number - 1 in barred and not known.message_time(ref):
            ref = barred[number - 1]
        sender = turn.speaker and refs.short_id(turn.speaker)
        event = MessageSeen(ref=ref, ts=ts, role="user", text=turn.text, author=turn.speaker, sender=sender, seq=number)
        if found and _corrects(original, known, event, same_name=same_name):
            event = msgspec.structs.replace(event, corrects=True)
        yield event


def recognises(sample: Sample) -> bool:
    return sample.head.lstrip().startswith("WEBVTT") or bool(re.match(rf"\s*\d+\s*[\r\n]{_TIMING}", sample.head))


ADAPTER = Adapter(source=SOURCE, kind="chat", version=2, recognises=recognises, read=read, echoes=_echoes)
