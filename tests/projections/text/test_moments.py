from datetime import UTC, date, datetime, timedelta

import pytest
from systems import WINDOWS, move_to

from lorelog.eventlog.errors import BadRequest
from lorelog.projections.text import moments

NOW = datetime(2026, 4, 15, 14, 30)  # a Wednesday
TICK = timedelta(microseconds=1)


@pytest.fixture(params=["UTC", "Europe/Berlin", "America/Los_Angeles", "Pacific/Auckland", "Asia/Kolkata"])
def anywhere(request):
    move_to(request.param)


def bounds(text, now=NOW):
    return moments.parse(text, now=now), moments.parse(text, end=True, now=now) + TICK


def local(text):
    return datetime.fromisoformat(text).astimezone(UTC)


PERIODS = {
    "today|сегодня": "2026-04-15 2026-04-16",
    "yesterday| Yesterday |вчера|за вчера": "2026-04-14 2026-04-15",
    "the day before yesterday|позавчера|two days ago|пару дней назад|monday": "2026-04-13 2026-04-14",
    "friday|on Fri|last friday|в пятницу|в прошлую пятницу|пт|friday last week": "2026-04-10 2026-04-11",
    "в пятницу на прошлой неделе|Friday, 10 April|10.04.2026|2026-04-10": "2026-04-10 2026-04-11",
    "wednesday|в среду": "2026-04-15 2026-04-16",
    "last wednesday|a week ago|неделю назад|неделю тому назад": "2026-04-08 2026-04-09",
    "this friday|в эту пятницу|in 2 days": "2026-04-17 2026-04-18",
    "last week|на прошлой неделе|прошлая неделя|за прошлую неделю|the previous week": "2026-04-06 2026-04-13",
    "the week before last|на позапрошлой неделе": "2026-03-30 2026-04-06",
    "this week|на этой неделе": "2026-04-13 2026-04-20",
    "next week|на следующей неделе": "2026-04-20 2026-04-27",
    "last month|в прошлом месяце|March|last March|в марте|mar|2026-03": "2026-03-01 2026-04-01",
    "april|this month|в этом месяце": "2026-04-01 2026-05-01",
    "last april|April 2025|в апреле прошлого года|апрель 2025 г.": "2025-04-01 2025-05-01",
    "may|в мае": "2025-05-01 2025-06-01",
    "last quarter": "2026-01-01 2026-04-01",
    "last year|в прошлом году|2025|в 2025 году": "2025-01-01 2026-01-01",
    "weekend|last weekend|на выходных|в прошлые выходные": "2026-04-11 2026-04-13",
    "this weekend": "2026-04-18 2026-04-20",
    "3 days ago|3 дня назад|три дня назад": "2026-04-12 2026-04-13",
    "two weeks ago|две недели назад|a fortnight ago": "2026-04-01 2026-04-02",
    "twenty one days ago|двадцать один день назад": "2026-03-25 2026-03-26",
    "a month ago|месяц назад": "2026-03-15 2026-03-16",
    "half a year ago|полгода назад": "2025-10-15 2025-10-16",
    "last 3 days|за последние три дня|последних трёх дней|последних трех дней": "2026-04-12 2026-04-16",
    "past week|in the last week|за неделю|за последнюю неделю": "2026-04-08 2026-04-16",
    "за последние две недели": "2026-04-01 2026-04-16",
    "since monday|с понедельника": "2026-04-13 2026-04-15T14:30",
    "last hour|за последний час": "2026-04-15T13:30 2026-04-15T14:30",
    "this morning|сегодня утром|утром": "2026-04-15T05:00 2026-04-15T12:00",
    "yesterday afternoon|вчера днём|вчера днем": "2026-04-14T12:00 2026-04-14T18:00",
    "last night|прошлой ночью|сегодня ночью": "2026-04-14T20:00 2026-04-15T05:00",
    "14 March|March 14|the 14th of March|14-го марта": "2026-03-14 2026-03-15",
    "March 14th 2025|March 14, 2025|14 марта 2025|14 марта 2025 года": "2025-03-14 2025-03-15",
    "29 February": "2024-02-29 2024-03-01",
    "last summer|прошлым летом|летом|summer 2025": "2025-06-01 2025-09-01",
    "last winter|этой зимой": "2025-12-01 2026-03-01",
}


def test_a_period_in_words_has_the_same_local_bounds_anywhere(anywhere):
    for texts, wanted in PERIODS.items():
        for text in texts.split("|"):
            assert bounds(text, NOW.astimezone(UTC)) == tuple(map(local, wanted.split())), text


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("now", "2026-04-15T14:30"),
        ("3d", "2026-04-12T14:30"),
        ("2w ago", "2026-04-01T14:30"),
        ("90min", "2026-04-15T13:00"),
        ("2 часа назад", "2026-04-15T12:30"),
        ("yesterday at 3 pm", "2026-04-14T15:00"),
        ("в пятницу в 9:05", "2026-04-10T09:05"),
        ("2026-03-14t09:26+03:00", "2026-03-14T06:26"),
    ],
)
def test_a_moment_is_its_own_start_and_end(text, wanted):
    assert moments.parse(text, now=NOW) == moments.parse(text, end=True, now=NOW) == local(wanted)


@pytest.mark.parametrize(
    ("name", "now", "text", "start", "hours"),
    [
        ("Europe/Berlin", "2026-03-30T10:00Z", "yesterday", "2026-03-28T23:00Z", 23),
        ("Europe/Berlin", "2026-03-30T10:00Z", "last week", "2026-03-22T23:00Z", 167),
        ("Europe/Berlin", "2026-03-29T02:00Z", "last 3 hours", "2026-03-28T23:00Z", 3),
        ("America/New_York", "2026-11-02T12:00Z", "вчера", "2026-11-01T04:00Z", 25),
        ("America/Santiago", "2026-09-07T15:00Z", "yesterday", "2026-09-06T04:00Z", 23),  # a day without a midnight
        ("Asia/Tokyo", "2026-04-12T16:00Z", "this week", "2026-04-12T15:00Z", 168),
        ("UTC", "2026-03-31T12:00Z", "a month ago", "2026-02-28T00:00Z", 24),
        ("UTC", "2026-01-01T12:00Z", "last month", "2025-12-01T00:00Z", 31 * 24),
        ("UTC", "2026-12-20T12:00Z", "this winter", "2026-12-01T00:00Z", 90 * 24),
    ],
)
def test_periods_follow_changes_of_the_clock_and_ends_of_the_calendar(name, now, text, start, hours):
    if WINDOWS and name in ("Europe/Berlin", "America/New_York", "America/Santiago"):
        pytest.skip("Windows has no way to give one process a zone with summer time")
    move_to(name)
    assert bounds(text, local(now)) == (local(start), local(start) + timedelta(hours=hours))


DEADLINES = {
    "today|tonight": "2026-04-15",
    "tomorrow|завтра|1d|tomorrow at 9am": "2026-04-16",
    "friday|by friday|friday night|в пятницу|до пятницы|послезавтра": "2026-04-17",
    "in 3 days|3d|через три дня": "2026-04-18",
    "this week|end of the week|до конца недели|на выходных": "2026-04-19",
    "к понедельнику|this monday|next monday": "2026-04-20",
    "wednesday|in a week|через неделю": "2026-04-22",
    "next friday|в следующую пятницу": "2026-04-24",
    "next week|на следующей неделе": "2026-04-26",
    "+2w": "2026-04-29",
    "april|2026-04|к концу месяца": "2026-04-30",
    "через месяц": "2026-05-15",
    "14 March|2027-03-14": "2027-03-14",
}


def test_a_deadline_looks_forward(anywhere):
    for texts, wanted in DEADLINES.items():
        for text in texts.split("|"):
            assert moments.deadline(text, now=NOW).isoformat() == wanted, text


def test_a_task_is_due_in_words(lorelog):
    assert lorelog.json("task", "add", "Call", "--due", "через неделю")["due"] == str(date.today() + timedelta(7))


@pytest.mark.parametrize(
    "text",
    "soon|last|ago|the|since|week|3|3 days|years ago|friday in|31 February|2026-13|9999 years ago|last week morning"
    "|friday friday|before last|end|25:00|² days ago| ".split("|"),
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(BadRequest, match="last week"):
        moments.parse(text)
    with pytest.raises(BadRequest, match="next week"):
        moments.deadline(text)
