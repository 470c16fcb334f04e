"""Times that a question names: "on 3 June 2023", "in March", "last week", "что мы решили вчера"."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import msgspec

from lorelog.projections.sql import precise_moment
from lorelog.projections.tables.items import DAY_MS
from lorelog.projections.text import periods

# People tell of things a little after they happen.
GRACE = timedelta(days=7)
_EPOCH = date(1970, 1, 1).toordinal()
_LAST_DAY = date(9998, 12, 31).toordinal()
_YEAR = r"(?:19[7-9]\d|20\d\d)"
_PREPOSITIONS = set("in on of at from for during since last the в во с со за на от".split())
# A word on its own, which `date.today()`, `last_week` and `--yesterday` are not.
_WORD = r"(?<![^\s(\[])(\w+(?:-[^\W\d]{1,2})?)(?:['’]s)?(?=[.,;:!?…)\]]*(?:\s|$))"
_QUOTED = r'["“„«`][^"“”«»`]*["”“»`]'
_LONGEST_PHRASE = 7
# "The last week of May" and "before yesterday" are other times than they would be alone, and so is "every Friday".
_CHANGES_NEXT = set("before after until till every each до после каждую каждый каждое каждые".split())
_CHANGES_PREVIOUS = set("of before after до после перед".split())
# Среда is also an environment, and выходные are also outputs.
_TECHNICAL = ("разработк", "выполнени", "исполнени", "тестировани", "окружени", "данны", "файл", "параметр")


class Calendar(msgspec.Struct, frozen=True):
    """A day, a month or a year, in days of UTC. Without a year it recurs."""

    words: str
    year: int | None
    month: int | None = None
    day: int | None = None

    @property
    def is_relative(self) -> bool:
        return False

    def span(self) -> tuple[datetime, datetime] | None:
        """The first moment, and the first after it. The days of grace are not in it."""
        if self.year is None:
            return None
        first, last = _days(self.year, self.month, self.day)
        return datetime.fromordinal(first).replace(tzinfo=UTC), datetime.fromordinal(last + 1).replace(tzinfo=UTC)

    def closeness(self, ms: int) -> float:
        """1 within the period and on the next day, which it still is in the west. Less for the days around."""
        when = ms // DAY_MS + _EPOCH
        first, last = _days(self.year or date.fromordinal(min(max(when, 1), _LAST_DAY)).year, self.month, self.day)
        if first <= when <= last + 1:
            return 1.0
        return 0.6 if first - 2 <= when <= last + GRACE.days else 0.0


class Relative(msgspec.Struct, frozen=True):
    """Counted from now, in local time."""

    words: str
    start_ms: int
    end_ms: int

    @property
    def is_relative(self) -> bool:
        return True

    def span(self) -> tuple[datetime, datetime]:
        return precise_moment(self.start_ms * 1000), precise_moment(self.end_ms * 1000)

    def closeness(self, ms: int) -> float:
        return 1.0 if self.start_ms <= ms < self.end_ms else 0.0


Period = Calendar | Relative


@lru_cache(256)
def _days(year: int, month: int | None, day: int | None) -> tuple[int, int]:
    """The ordinals of the first day and the last."""
    first = date(year, month or 1, 1)
    if day:
        return first.toordinal() + day - 1, first.toordinal() + day - 1
    return first.toordinal(), (first + timedelta(31 if month else 366)).replace(day=1).toordinal() - 1


def _with_prepositions(question: str, found: re.Match[str]) -> str:
    start = found.start()
    for word in reversed(question[:start].split()[-2:]):
        if word.lower() not in _PREPOSITIONS or question[start - len(word) - 1 : start] != f"{word} ":
            break
        start -= len(word) + 1
    words = question[start : found.end()]
    return words[4:] if words.lower().startswith("the ") else words


def _months(question: str, year: int | None) -> Iterator[Calendar]:
    day = r"([0-3]?\d)(?:st|nd|rd|th|-?го)?"
    for name in dict.fromkeys(re.findall(r"\w+", question.lower())):
        kind, month = periods.meaning(name)
        if kind != "month" or name.endswith(("у", "ю", "м")):  # Марту is a person
            continue
        pattern = rf"(?i)(?:\b{day} (?:of )?)?\b{name}\b(?: {day}\b)?(?:,? (?:of )?{_YEAR}\b(?: года?\b| г\b)?)?"
        for found in re.finditer(pattern, question):
            words = _with_prepositions(question, found)
            is_named = words.lower().endswith(("in may", "of may", "since may", "last may"))
            if found[0].lower() != "may" or is_named or (year and found[0] == "May" and found.start()):
                yield Calendar(words, year, month, int(found[1] or found[2] or 0) or None)


def _calendar(question: str) -> Calendar | None:
    year = re.search(rf"\b({_YEAR})\b(?: год[ау]?\b)?", question) if "19" in question or "20" in question else None
    if year and (found := re.search(rf"\b({_YEAR})-(0[1-9]|1[0-2])(?:-([0-3]\d))?\b", question)):
        return Calendar(_with_prepositions(question, found), int(found[1]), int(found[2]), int(found[3] or 0) or None)
    if months := list(_months(question, int(year[1]) if year else None)):
        return min(months, key=lambda period: period.month or 0)
    return Calendar(_with_prepositions(question, year), int(year[1])) if year else None


def _is_a_time(words: list[str], before: str, after: str) -> bool:
    """Whether words that could be a time are probably meant as one. "The Friday deploy script" is a subject."""
    kinds = {periods.meaning(word)[0] for word in words}
    if not _CHANGES_NEXT.isdisjoint([before, words[0]]) or "end" in kinds:
        return False
    if kinds & {"day", "ago"} or words == ["tonight"]:
        return True
    if "среде" in words or words[-2:] == ["this", "may"] or after.startswith(_TECHNICAL):
        return False
    if kinds & {"past", "shift"} and after in _CHANGES_PREVIOUS:
        return False
    if "past" in kinds or ("shift" in kinds and "the" in [before, *words] and words[-1] != "last"):
        is_counted = any(word.isdecimal() for word in words) or not kinds.isdisjoint(("number", "about"))
        has_unit = not kinds.isdisjoint(("minutes", "days", "months"))
        return "past" in words or (has_unit and (is_counted or words[0] in ("in", "over", "during", "within", "за")))
    if "shift" in kinds:
        return True
    has_preposition = words[0] in ("on", "over", "at", "during", "since", "from", "в", "во", "на", "с", "со", "за")
    if "weekday" in kinds:
        return has_preposition and "the" not in words and "month" not in kinds
    if "weekend" in kinds:
        return has_preposition and "a" not in words and after not in _CHANGES_PREVIOUS
    return words in (["зимой"], ["весной"], ["летом"], ["осенью"], ["с", "утра"])


def _relative(question: str, now: datetime) -> Relative | None:
    unquoted = re.sub(_QUOTED, lambda quote: "#" * len(quote[0]), question)
    found = list(re.finditer(_WORD, unquoted))
    words = [periods.plain(word[1]) for word in found]
    taken = 0
    for first, word in enumerate(words):
        if first < taken or not (periods.meaning(word)[0] or word[0].isdecimal() or word in ("tonight", "half")):
            continue
        for end in range(min(first + _LONGEST_PHRASE, len(words)), first, -1):
            start, stop = found[first].start(), found[end - 1].end()
            phrase = unquoted[start : found[end - 1].end(1)]
            if "," in phrase or "." in phrase or not (span := periods.read(phrase, now)):
                continue
            taken = end  # a piece of a phrase is not tried again: "last week" in "the last week"
            before = words[first - 1] if first and unquoted[found[first - 1].end() : start].isspace() else ""
            after = words[end] if end < len(words) and unquoted[stop : found[end].start()].isspace() else ""
            # Nothing has been said tomorrow, so in a question that is a subject.
            if span.start <= now and span.start.year >= 1970 and _is_a_time(words[first:end], before, after):
                bounds = span.start - span.slack, span.end + span.slack
                return Relative(question[start:stop], *(round(moment.timestamp() * 1000) for moment in bounds))
            break
    return None


def named_in(question: str, now: datetime) -> Period | None:
    """A full date counts most. A lone month or year beside a relative time is a subject: "yesterday's March plan"."""
    calendar = _calendar(question)
    if calendar and calendar.year and calendar.month:
        return calendar
    return _relative(question, now.astimezone(UTC)) or calendar
