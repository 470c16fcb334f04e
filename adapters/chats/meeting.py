"""Meeting transcripts in WebVTT and SRT."""

import html
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.original import Original
from lorelog.adapters.reading import text
from lorelog.eventlog import refs
from lorelog.eventlog.events import ChatSeen, Event, MessageSeen

SOURCE = "meeting"
_TIMING = r"\s*(?:(\d{1,4}):)?(\d{1,2}):(\d{2})[.,](\d{1,3})\s*-->"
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
        body = lines[number + 1 : end - ("-->" in lines[end] and lines[end - 1].strip().isdigit())]
        hours, minutes, seconds, fraction = timing.groups("0")
        offset = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(f"{seconds}.{fraction}"))
        voices = re.split(r"<v(?:\.[\w.]+)? ([^>]{1,200})>", "\n".join(body))
        for speaker, marked_up in zip(["", *voices[1::2]], voices[::2], strict=True):
            said = html.unescape(
                re.sub(r"</?(?:[vcibu]|font|lang|ruby|rt)(?:[ .][^>]{0,200})?>|<[\d:.]+>", "", marked_up)
            ).strip()
            named = (
                None
                if speaker
                else re.match(r"(?:>> ?)?(?:\[([^\]\n]{1,60})\]:?|((?:[^\s:,!?]+ ?){1,5}):)\s+(?=\S)", said)
            )
            if named and not (named[2] or "A")[0].islower():
                speaker, said = named[1] or named[2], said[named.end() :]
            if said:
                yield _Cue(offset, html.unescape(speaker).strip(), said)


def _turns(cues: Iterator[_Cue]) -> list[_Cue]:
    """Captions cut sentences in pieces, and a search for a phrase needs them whole."""
    turns: list[_Cue] = []
    for cue in cues:
        last = turns[-1] if turns else None
        if (
            last
            and cue.speaker in (last.speaker, "")
            and last.text[-1] not in ".?!…。"
            and len(last.text) < _LONGEST_TURN
            and cue.text[0].islower()
        ):
            last.text += " " + cue.text
        else:
            turns.append(cue)
    return turns


def _start(original: Original) -> datetime:
    """From the file's name, as Zoom and others write it. A transcript itself has only offsets."""
    pattern = r"(GMT)?(20\d\d)-?([01]\d)-?([0-3]\d)(?:[ T_-]+([0-2]\d)[.:_-]?([0-5]\d)(?:[.:_-]?([0-5]\d))?)?"
    for name in (original.path.name, original.path.parent.name):
        if found := re.search(pattern, name):
            year, month, day, hour, minute, second = map(int, found.groups("0")[1:])
            try:
                return datetime(year, month, day, hour, minute, second, tzinfo=UTC if found[1] else None).astimezone(
                    UTC
                )
            except ValueError:
                continue
    return original.modified


def read(original: Original) -> Iterator[Event]:
    turns, start = _turns(_cues(original)), _start(original)
    chat = refs.chat(SOURCE, refs.LOCAL, refs.short_id(*turns[:3]))
    yield ChatSeen(ref=chat, title=original.path.stem)
    for number, turn in enumerate(turns, 1):
        yield MessageSeen(
            ref=refs.message(chat, number),
            ts=start + turn.offset,
            role="user",
            text=turn.text,
            author=turn.speaker,
            sender=turn.speaker and refs.short_id(turn.speaker),
            seq=number,
        )


def recognises(sample: Sample) -> bool:
    return sample.head.lstrip().startswith("WEBVTT") or bool(re.match(rf"\s*\d+\s*[\r\n]{_TIMING}", sample.head))


ADAPTER = Adapter(source=SOURCE, kind="chat", recognises=recognises, read=read)
