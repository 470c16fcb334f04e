"""The geometry of the pictures. The templates draw them as SVG, in a box 100 units high."""

import math
from collections.abc import Mapping, Sequence
from datetime import date

import msgspec

from lorelog.projections.text.days import as_date

MOST_SOURCES = 6


class Bar(msgspec.Struct):
    place: int
    bottom: float
    height: float
    label: str
    series: int = 0
    since: str = ""
    until: str = ""
    source: str = ""


class Chart(msgspec.Struct):
    width: int
    bars: list[Bar]
    first: date
    last: date
    total: int
    series: list[str] = []


class Node(msgspec.Struct):
    x: float
    y: float
    ref: str
    label: str
    kind: str


def histogram(counts: Sequence[tuple[int, int, int]]) -> Chart | None:
    tallest = max((count for *_, count in counts), default=0)
    if not tallest:
        return None
    bars = []
    for place, (first, last, count) in enumerate(counts):
        if count:
            since, until = as_date(first).isoformat(), as_date(last).isoformat()
            days = since if first == last else f"{since} to {until}"
            label = f"{days}: {count:,}"
            bars.append(Bar(place, 0, max(100 * count / tallest, 6), label, since=since, until=until))
    return Chart(len(counts), bars, as_date(counts[0][0]), as_date(counts[-1][1]), sum(count for *_, count in counts))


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
                when = as_date(day).isoformat()
                label = f"{when}, {source}: {count:,}"
                height, colour = 100 * count / tallest, series % MOST_SOURCES
                bars.append(Bar(place, bottom, height, label, colour, when, when, source))
                bottom += bars[-1].height
    total = sum(sum(counts.values()) for counts in by_source.values())
    return Chart(days, bars, as_date(last - days + 1), as_date(last), total, sources)


def ring(neighbours: Sequence[tuple[str, str]]) -> list[Node]:
    """Refs with their labels, around the origin."""
    shown = list(dict(neighbours).items())[:14]
    angles = [2 * math.pi * (number + 0.5) / len(shown) + 0.4 for number in range(len(shown))]
    return [
        Node(round(190 * math.cos(angle)), round(100 * math.sin(angle)), ref, label, ref.partition(":")[0])
        for angle, (ref, label) in zip(angles, shown, strict=True)
    ]
