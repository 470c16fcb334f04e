"""Periods in English or Russian words: "last Friday", "две недели назад". Both become the same symbols."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec

from lorelog.eventlog import wall_clock

Symbol = tuple[str, int]
_Bounds = tuple[datetime, datetime]

# A kind, then each value with its words. `март/,а,е` is a stem with its endings, and `/*` an adjective's.
_WORDS = """
day: -2 позавчера позавчерашн/*; -1 yesterday вчера вчерашн/*; 0 today сегодня сегодняшн/*; 1 tomorrow завтра
day: 1 завтрашн/*; 2 послезавтра
weekday: 0 monday понедельник/,а,у,ом,е; 1 tuesday вторник/,а,у,ом,е; 2 wednesday сред/а,ы,е,у,ой
weekday: 3 thursday четверг/,а,у,ом,е; 4 friday пятниц/а,ы,е,у,ей; 5 saturday суббот/а,ы,е,у,ой
weekday: 6 sunday воскресень/е,я,ю,ем
weekend: 5 weekend выходн/ые,ых,ым,ыми
month: 1 january январ/ь,я,ю,ем,е; 2 february феврал/ь,я,ю,ем,е; 3 march март/,а,у,ом,е; 4 april апрел/ь,я,ю,ем,е
month: 5 may ма/й,я,ю,ем,е; 6 june июн/ь,я,ю,ем,е; 7 july июл/ь,я,ю,ем,е; 8 august август/,а,у,ом,е
month: 9 september сентябр/ь,я,ю,ем,е; 10 october октябр/ь,я,ю,ем,е; 11 november ноябр/ь,я,ю,ем,е
month: 12 december декабр/ь,я,ю,ем,е
season: 0 winter зим/а,ы,е,у,ой; 3 spring весн/а,ы,е,у,ой; 6 summer лет/о,а,у,ом,е; 9 autumn fall осен/ь,и,ью
part: 5 morning утр/о,а,у,ом,е; 12 afternoon днем; 18 evening вечер/,а,у,ом,е; 20 night ноч/ь,и,ью
minutes: 1 minute/,s минут/,а,ы,е,у; 30 полчаса; 60 hour/,s час/,а,у,ов,ы
days: 1 day/,s день дн/я,ю,е,и,ей сутки суток; 7 week/,s недел/я,и,е,ю,ей,ь,ям,ях; 14 fortnight
months: 1 month/,s месяц/,а,у,ем,е,ы,ев,ах; 3 quarter/,s квартал/,а,у,ом,е,ов; 6 полгода
months: 12 year/,s год/,а,у,ом,е,ы лет г
shift: -2 позапрошл/*; -1 last previous прошл/* предыдущ/* минувш/*; 0 this current эт/*,от,а,у,о,и текущ/* нынешн/*
shift: 1 next следующ/* будущ/*
coming: 0 coming ближайш/*
past: 0 past последн/* прошедш/*
ago: 0 ago назад
end: 0 end конец конц/а,у,е
number: 1 one один одн/а,у,ого,ой; 2 two дв/а,е,ух,ое; 3 three тр/и,ех,ое; 4 four четыр/е,ех; 5 five пят/ь,и
number: 6 six шест/ь,и; 7 seven сем/ь,и; 8 eight восемь восьми; 9 nine девят/ь,и; 10 ten десят/ь,и
number: 11 eleven одиннадцат/ь,и; 12 twelve двенадцат/ь,и; 13 thirteen тринадцат/ь,и; 14 fourteen четырнадцат/ь,и
number: 15 fifteen пятнадцат/ь,и; 16 sixteen шестнадцат/ь,и; 17 seventeen семнадцат/ь,и; 18 eighteen восемнадцат/ь,и
number: 19 nineteen девятнадцат/ь,и; 20 twenty двадцат/ь,и; 30 thirty тридцат/ь,и; 40 forty сорок/,а
number: 50 fifty пятьдесят; 60 sixty шестьдесят; 70 seventy семьдесят; 80 eighty восемьдесят; 90 ninety девяносто
about: 2 couple пар/а,у,ы; 3 few several нескольк/о,их
since: 0 since с со
filler: 0 a an the of in on at from for over during within by until till в во на за к ко до по через тому
"""
_ADJECTIVE = "ый,ий,ая,яя,ое,ее,ые,ие,ого,его,ой,ей,ому,ему,ую,юю,ым,им,ом,ем,ых,их,ыми,ими"
_SHORT = """
weekday: 0 mon пн; 1 tue/,s вт; 2 wed ср; 3 thu/,r,rs чт; 4 fri пт; 5 sat сб; 6 sun вс
month: 1 jan янв; 2 feb фев/,р; 3 mar мар; 4 apr апр; 6 jun июн; 7 jul июл; 8 aug авг; 9 sep/,t сен/,т; 10 oct окт
month: 11 nov ноя/,б; 12 dec дек
minutes: 1 min/,s мин; 60 hr/,s ч
"""
_IDIOMS = {
    "day before yesterday": "позавчера",
    "day after tomorrow": "послезавтра",
    "tonight": "this evening",
    "half an hour": "полчаса",
    "half a year": "полгода",
    "this past": "last",
    "this coming": "coming",
    "вчерашнего дня": "вчера",
    "сегодняшнего дня": "сегодня",
    "завтрашнего дня": "завтра",
}
# "Неделю назад" is one week, but "years ago" is not one year.
_ONE = {"a", "an", "минуту", "полчаса", "час", "день", "сутки", "неделю", "месяц", "квартал", "полгода", "год"}
_UNITS = {"minutes": timedelta(minutes=1), "days": timedelta(1), "months": timedelta(30)}
# The first hour of a part of the day, and its last. A night belongs to the day on which it begins.
_PARTS = {5: 12, 12: 18, 18: 24, 20: 29}


class Span(msgspec.Struct, frozen=True):
    """In UTC, and `end` is not part of it. One who remembers "a month ago" may be off by `slack`."""

    start: datetime
    end: datetime
    slack: timedelta = timedelta(0)


def _entries(table: str) -> Iterator[tuple[str, Symbol]]:
    for line in table.strip().splitlines():
        kind, _, values = line.partition(":")
        for value, *forms in map(str.split, values.split(";")):
            for form in forms:
                stem, _, endings = form.replace("*", _ADJECTIVE).partition("/")
                yield from ((stem + ending, (kind, int(value))) for ending in endings.split(","))


@cache
def _vocabulary(table: str) -> dict[str, Symbol]:
    return dict(_entries(table))


def plain(text: str) -> str:
    return text.lower().replace("ё", "е")


def meaning(word: str) -> Symbol:
    """Of a plain word, written in full. The kind is empty if it has none."""
    return _vocabulary(_WORDS).get(word, ("", 0))


def _symbol(word: str) -> Symbol:
    if not word[:1].isdecimal():
        return _vocabulary(_SHORT).get(word) or meaning(word)
    if found := re.fullmatch(r"(\d{1,4})(?:st|nd|rd|th|-?го|-?е|-?му?|г)?", word):
        return "number", int(found[1])
    if found := re.fullmatch(r"(1[0-2]|0?[1-9])(?::([0-5]\d))?([ap]m)", word):
        return "clock", (int(found[1]) % 12 + (12 if found[3] == "pm" else 0)) * 60 + int(found[2] or 0)
    if found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", word):
        return "clock", int(found[1]) * 60 + int(found[2])
    return "", 0


def _words(text: str) -> list[str]:
    spaced = f" {' '.join(word.rstrip('.') for word in plain(text).replace(',', ' ').split())} "
    for idiom, simple in _IDIOMS.items():
        spaced = spaced.replace(f" {idiom} ", f" {simple} ")
    words = spaced.replace(" am ", "am ").replace(" pm ", "pm ").split()
    if words[-2:] == ["before", "last"]:
        return [*words[:-3], "позапрошлый", *words[-3:-2]]
    return words


def _symbols(words: list[str]) -> list[Symbol]:
    symbols: list[Symbol] = []
    for word in words:
        kind, value = _symbol(word)
        number = symbols[-1][1] if symbols and symbols[-1][0] == "number" else 0
        if kind == "number" and word.isalpha() and value < 10 and number in range(20, 100, 10):
            symbols[-1] = kind, number + value
        elif kind != "filler" and not (number > 1000 and (kind, value) == ("months", 12)):  # 2025 года
            symbols.append((kind, value))
    return symbols


def _moved(day: datetime, unit: str, count: int) -> datetime:
    """Along the calendar. A month before 31 March is the last of February."""
    if unit == "days":
        return day + timedelta(count)
    year, month = divmod(day.year * 12 + day.month - 1 + count, 12)
    first = datetime(year, month + 1, 1)
    return min(first + timedelta(day.day - 1), (first + timedelta(31)).replace(day=1) - timedelta(1))


def _lasting(start: datetime, unit: str = "days", count: int = 1) -> _Bounds:
    return start, _moved(start, unit, count)


def _in_year(symbols: list[Symbol], year: int) -> _Bounds | None:
    match symbols:
        case [("month", month)]:
            return _lasting(datetime(year, month, 1), "months")
        case [("season", month)]:
            return _lasting(_moved(datetime(year, 1, 1), "months", month - 1), "months", 3)
        case [("number", day), ("month", month)] | [("month", month), ("number", day)]:
            with suppress(ValueError):
                return _lasting(datetime(year, month, day))
    return None


def _recurrences(symbols: list[Symbol], today: datetime) -> tuple[list[_Bounds], _Bounds | None]:
    """Of a weekday, a month or the like: those around today in order, and the one that is called "this"."""
    match symbols:
        case [("weekday" | "weekend" as kind, day)]:
            first, days = today + timedelta(day - today.weekday()), 2 if kind == "weekend" else 1
            return [_lasting(first + timedelta(weeks=n), count=days) for n in range(-2, 3)], _lasting(first, count=days)
    years = (_in_year(symbols, today.year + n) for n in range(-8, 9))  # wide enough for 29 February
    is_new_winter = symbols == [("season", 0)] and today.month > 6
    return [bounds for bounds in years if bounds], _in_year(symbols, today.year + 1 if is_new_winter else today.year)


def _recurring(symbols: list[Symbol], today: datetime, ahead: bool) -> _Bounds | None:
    word, named = (symbols[0], symbols[1:]) if symbols[0][0] in ("shift", "past", "coming") else (None, symbols)
    around, this = _recurrences(named, today)
    if not around:
        return None
    over = [bounds for bounds in around if bounds[1] <= today]
    left, later = around[len(over) :], [bounds for bounds in around if bounds[0] > today]
    match word:
        case ("shift", 0):
            return left[0] if ahead else this
        case ("shift", 1):  # next Friday is in next week
            return around[3] if named[0][0] in ("weekday", "weekend") else later[0]
        case ("shift", back):
            return over[back]
        case ("past", _):
            return over[-1]
        case ("coming", _):
            return later[0]
    if ahead:  # on a Monday, "by Monday" gives a week
        return later[0] if named[0][0] == "weekday" else left[0]
    return around[-len(later) - 1]


def _on_calendar(symbols: list[Symbol], today: datetime, ahead: bool) -> _Bounds | None:
    """In times of the wall clock, so that a day ends at midnight however many hours it has."""
    match symbols:
        case []:
            return None
        case [("day", count)]:
            return _lasting(today + timedelta(count))
        case [("shift", count), ("days", 7)]:
            return _lasting(today + timedelta(7 * count - today.weekday()), count=7)
        case [("shift", count), ("months", size)]:
            first = today.replace(month=today.month - (today.month - 1) % size, day=1)
            return _lasting(_moved(first, "months", count * size), "months", size)
        case [("weekday", day), ("shift", count), ("days", 7)] | [("shift", count), ("days", 7), ("weekday", day)]:
            return _lasting(today + timedelta(7 * count + day - today.weekday()))
        case [*date, ("shift", count), ("months", 12)]:
            return _in_year(date, today.year + count)
        case [("weekday", _), *date] if any(kind == "month" for kind, _ in date):
            return _on_calendar(date, today, ahead)
        case [*date, ("number", year)] if year > 1000:
            return _in_year(date, year) if date else _lasting(datetime(year, 1, 1), "months", 12)
        case [("end", _), *period]:
            is_unit = len(period) == 1 and period[0][0] in _UNITS
            whole = _on_calendar([("shift", 0), *period] if is_unit else period, today, ahead)
            return _lasting(whole[1] - timedelta(1)) if whole else None
    return _recurring(symbols, today, ahead)


def _within_day(symbols: list[Symbol], now: datetime, ahead: bool) -> _Bounds | None:
    """A part of a day or a time of the clock, before or after the day's name."""
    first_is_time = symbols[0][0] in ("part", "clock")
    (kind, value), named = (symbols[0], symbols[1:]) if first_is_time else (symbols[-1], symbols[:-1])
    if not named or (len(named) == 1 and named[0][0] == "shift"):
        named = [("day", named[0][1] if named else 0)]
    day = _on_calendar(named, datetime(now.year, now.month, now.day), ahead)
    if not day or day[1] - day[0] != timedelta(1):
        return None
    if kind == "clock":
        return day[0] + timedelta(minutes=value), day[0] + timedelta(minutes=value)
    start, end = day[0] + timedelta(hours=value), day[0] + timedelta(hours=_PARTS[value])
    if named == [("day", 0)] and end > day[1] and start > now and not ahead:  # "сегодня ночью" was before this morning
        return start - timedelta(1), end - timedelta(1)
    return start, end


def in_utc(wall: datetime) -> datetime:
    """Where the clock skips midnight, `astimezone` would begin the day an hour too soon."""
    try:
        return datetime.fromtimestamp(wall.timestamp(), UTC)
    except OSError:
        return wall_clock.in_utc(wall)


def _midnight(now: datetime) -> datetime:
    local = now.astimezone()
    return datetime(local.year, local.month, local.day)


def _counted(symbols: list[Symbol], words: list[str], now: datetime) -> Span | None:
    """So many units from now: the day that they lead to, or all the time between."""
    is_ago = symbols[-1][0] == "ago"
    *head, (unit, size) = symbols[:-1] if is_ago and symbols[1:] else symbols
    if unit not in _UNITS:
        return None
    number = head.pop() if head and head[-1][0] in ("number", "about") else None
    if not number and not head and _ONE.isdisjoint(words):
        return None
    # "Last week" is on the calendar. "The last week" and "last 2 weeks" end now.
    rolls = number or unit == "minutes" or ("the" in words and "end" not in words)
    match head:
        case [] if is_ago:
            sign, is_stretch = -1, False
        case [] if words[0] in ("in", "within", "через"):
            sign, is_stretch = 1, False
        case [] if words[0] == "за":
            sign, is_stretch = -1, True
        case [("past" | "coming" as way, _)] if not is_ago:
            sign, is_stretch = -1 if way == "past" else 1, True
        case [("shift", -1 | 1 as sign)] if rolls and not is_ago and "previous" not in words:
            is_stretch = True
        case _:
            return None
    count = sign * size * (number[1] if number else 1)
    if unit == "minutes":
        then = now + timedelta(minutes=count)
        return Span(min(then, now), max(then, now)) if is_stretch else Span(then, then, abs(then - now) / 2)
    today = _midnight(now)
    day = _moved(today, unit, count)
    first, last = (min(day, today), max(day, today)) if is_stretch else (day, day)
    length = _UNITS[unit].days * size
    slack = length * (number[1] - 1) if number and number[0] == "about" else length // 2
    return Span(in_utc(first), in_utc(last + timedelta(1)), timedelta(0 if is_stretch else slack))


def _span(symbols: list[Symbol], words: list[str], now: datetime, ahead: bool) -> Span | None:
    if not symbols:
        return None
    if symbols[0][0] == "since":
        span = _span(symbols[1:], words[1:], now, ahead)
        return Span(span.start, now) if span and span.start < now and not ahead else span
    if counted := _counted(symbols, words, now):
        return counted
    if {symbols[0][0], symbols[-1][0]} & {"part", "clock"}:
        bounds = _within_day(symbols, now.astimezone().replace(tzinfo=None), ahead)
    else:
        bounds = _on_calendar(symbols, _midnight(now), ahead)
    return Span(in_utc(bounds[0]), in_utc(bounds[1])) if bounds else None


def read(text: str, now: datetime, *, ahead: bool = False) -> Span | None:
    """The period in local time that the whole text names. A bare Friday or March looks back, unless `ahead`."""
    words = _words(text)
    if not 0 < len(words) <= 12 or meaning(words[-1])[0] == "filler":
        return None
    try:
        return _span(_symbols(words), words, now.astimezone(UTC), ahead)
    except (ValueError, OverflowError, OSError):  # beyond the calendar
        return None
