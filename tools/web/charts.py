"""The geometry of the pictures. The templates draw them as SVG, in a box 100 units high."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import msgspec

MOST_SOURCES = 6


class Bar(msgspec.Struct):
    place: int
    bottom: float
    height: float
    label: str
    series: int = 0
    since: str = ""
    until: str = ""


class Chart(msgspec.Struct):
    width: int
    bars: list[Bar]
    first: date
    last: date
    series: list[str] = []


class Node(msgspec.Struct):
    x: float
    y: float
    ref: str
    label: str
    kind: str


def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(min(day, 2_900_000))


def histogram(counts: Sequence[tuple[int, int, int]]) -> Chart | None:
    tallest = max((count for *_, count in counts), default=0)
    if not tallest:
        return None
    bars = []
    for place, (first, last, count) in enumerate(counts):
        if count:
            since, until = _date(first).isoformat(), _date(last).isoformat()
            days = since if first == last else f"{since} to {until}"
            label = f"{days}: {count:,}"
            bars.append(Bar(place, 0, max(100 * count / tallest, 6), label, since=since, until=until))
    return Chart(len(counts), bars, _date(counts[0][0]), _date(counts[-1][1]))


def activity(by_source: Mapping[str, Mapping[int, int]], days: int) -> Chart | None:
    if not by_source:
        return None
    last = max(day for counts in by_source.values() for day in counts)
    sources = sorted(by_source, key=lambda source: -sum(by_source[source].values()))
    tallest = max(sum(counts.get(day, 0) for counts in by_source.values()) for day in range(last - days + 1, last + 1))
    bars = []
    for place, day in enumerate(range(last - days + 1, last + 1)):
        bottom = 0.0
        for series, source in enumerate(sources):
            if count := by_source[source].get(day, 0):
                when = _date(day).isoformat()
                label = f"{when}, {source}: {count:,}"
                bars.append(Bar(place, bottom, 100 * count / tallest, label, series % MOST_SOURCES, when, when))
                bottom += bars[-1].height
    return Chart(days, bars, _date(last - days + 1), _date(last), sources)


def ring(neighbours: Sequence[tuple[str, str]]) -> list[Node]:
    """Refs with their labels, around the origin."""
    shown = list(dict(neighbours).items())[:14]
    angles = [2 * math.pi * (number + 0.5) / len(shown) + 0.4 for number in range(len(shown))]
    return [
        Node(round(190 * math.cos(angle)), round(100 * math.sin(angle)), ref, label, ref.partition(":")[0])
        for angle, (ref, label) in zip(angles, shown, strict=True)
    ]
