"""Meeting transcripts in WebVTT and SRT."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.original import Original
from lorelog.adapters.reading import text
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen

SOURCE = "meeting"
_TIMING = r"\s*(?:(\d{1,4}):)?(\d{1,2}):(\d{2})[.,](\d{1,3})\s*-->"
# A character number of thousands of digits is dropped with the tags, since `html.unescape` raises on it.
_MARKUP = r"</?(?:[vcibu]|font|lang|ruby|rt)(?:[ .][^>]{0,200})?>|<[\d:.]+>|&#\d{4301,}"
_SPEAKER = r"(?:>> ?)?(?:\[(?P<bracketed>[^\]\n]{1,60})\]:?|(?P<bare>(?:[^\s:,!?]++ ?){1,5}):)\s+(?=\S)"
_LONGEST_TURN = 600


class _Cue(msgspec.Struct):
    offset: timedelta
    speaker: str
    text: str


def _cues(original: Original) -> Iterator[_Cue]:
    lines = [*text.read_lines(original), ""]
    for number, line in enumerate(lines):
        timing = re.match(_TIMING, line)
        if timing is None:
            if "-->" in line:
                original.line = number + 1
                original.problem("a cue with unreadable times was skipped")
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
                yield _Cue(offset, html.unescape(speaker).strip(), said)


def _goes_on(turn: _Cue, cue: _Cue) -> bool:
    is_open = turn.text[-1] not in ".?!…。" and len(turn.text) < _LONGEST_TURN
    return is_open and cue.speaker in (turn.speaker, "") and cue.text[0].islower()


def _turns(cues: Iterator[_Cue]) -> list[_Cue]:
    """Captions cut sentences in pieces, and a search for a phrase needs them whole."""
    turns: list[_Cue] = []
    for cue in cues:
        if turns and _goes_on(turns[-1], cue):
            turns[-1].text += " " + cue.text
        else:
            turns.append(cue)
    return turns


def _start(original: Original) -> datetime:
    """From the file's name, as Zoom and others write it. A transcript itself has only offsets."""
    pattern = r"(GMT)?(20\d\d)-?([01]\d)-?([0-3]\d)(?:[ T_-]+([0-2]\d)[.:_-]?([0-5]\d)(?:[.:_-]?([0-5]\d))?)?"
    for name in (original.path.name, original.path.parent.name):
        if found := re.search(pattern, name):
            year, month, day, hour, minute, second = map(int, found.groups("0")[1:])
            zone = UTC if found[1] else None
            with suppress(ValueError):
                return datetime(year, month, day, hour, minute, second, tzinfo=zone).astimezone(UTC)
    return original.modified


def _meeting_id(turns: list[_Cue]) -> str:
    """Refs hold this hash, so its spelling never changes."""
    return refs.short_id(*(f"_Cue(offset={t.offset!r}, speaker={t.speaker!r}, text={t.text!r})" for t in turns[:3]))


def read(original: Original) -> Iterator[Event]:
    turns, start = _turns(_cues(original)), _start(original)
    chat = refs.chat(SOURCE, refs.LOCAL, _meeting_id(turns))
    yield ChatSeen(ref=chat, title=original.path.stem)
    for number, turn in enumerate(turns, 1):
        ref, ts = refs.message(chat, number), start + turn.offset
        sender = turn.speaker and refs.short_id(turn.speaker)
        yield MessageSeen(ref=ref, ts=ts, role="user", text=turn.text, author=turn.speaker, sender=sender, seq=number)


def recognises(sample: Sample) -> bool:
    return sample.head.lstrip().startswith("WEBVTT") or bool(re.match(rf"\s*\d+\s*[\r\n]{_TIMING}", sample.head))


ADAPTER = Adapter(source=SOURCE, kind="chat", recognises=recognises, read=read)
