from datetime import UTC, datetime

import pytest
from systems import move_to

from lorelog.projections.search import dates

NOW = datetime(2026, 4, 15, 14, 30, tzinfo=UTC)  # a Wednesday


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def closeness(question, *moments):
    period = dates.named_in(question, NOW)
    return [period.closeness(int(utc(moment).timestamp() * 1000)) for moment in moments]


def named(marked):
    """The words between the bars are those that should name the time."""
    period = dates.named_in(marked.replace("|", ""), NOW)
    assert period.words == marked.split("|")[1]
    return period


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("what did I do |last week|?", "2026-04-06", "2026-04-13"),
        ("İzmir: what broke |in Last Week's| deploy", "2026-04-06", "2026-04-13"),
        ("что мы решили |вчера|", "2026-04-14", "2026-04-15"),
        ("|Yesterday|, what did I say of the March plan?", "2026-04-14", "2026-04-15"),
        ("кто звонил |вчера| после обеда", "2026-04-14", "2026-04-15"),
        ("the bug |from two days ago|", "2026-04-13", "2026-04-14"),
        ("who called |the day before yesterday|", "2026-04-13", "2026-04-14"),
        ("who called |on Friday| about the lease", "2026-04-10", "2026-04-11"),
        ("что Кай писал |в прошлую пятницу вечером|?", "2026-04-10T18:00", "2026-04-11"),
        ("что изменилось |с понедельника|", "2026-04-13", "2026-04-15T14:30"),
        ("ошибки |за последние две недели|", "2026-04-01", "2026-04-16"),
        ("errors |in the last 3 days|", "2026-04-12", "2026-04-16"),
        ("what did we cook |over the weekend|", "2026-04-11", "2026-04-13"),
        ("куда мы ездили |прошлым летом|", "2025-06-01", "2025-09-01"),
        ("the trip |last May|", "2025-05-01", "2025-06-01"),
        ("отпуск |в марте прошлого года|", "2025-03-01", "2025-04-01"),
        ("the idea |from two weeks ago|", "2026-03-29", "2026-04-05"),
        ("the link |from a few days ago|", "2026-04-10", "2026-04-15"),
    ],
)
def test_a_relative_time_is_counted_from_now(question, start, end):
    period = named(question)
    assert (period.is_relative, period.span()) == (True, (utc(start), utc(end)))


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("who came |on 3 June, 2023|?", "2023-06-03", "2023-06-04"),
        ("who came |on the 3rd of June 2023|?", "2023-06-03", "2023-06-04"),
        ("что было |в мае 2024 года|", "2024-05-01", "2024-06-01"),
        ("the outage |on 2025-03-14|", "2025-03-14", "2025-03-15"),
        ("taxes |in 2024|", "2024-01-01", "2025-01-01"),
        ("what may change |in 2024|", "2024-01-01", "2025-01-01"),
        ("the last week |of August 2023|", "2023-08-01", "2023-09-01"),
        ("what did she do last Friday, as told |on July 7, 2023|", "2023-07-07", "2023-07-08"),
    ],
)
def test_a_date_stands_on_the_calendar(question, start, end):
    period = named(question)
    assert (period.is_relative, period.span()) == (False, (utc(start), utc(end)))


@pytest.mark.parametrize("question", ["may I see the trip |in May|", "что было |14 мая|", "the last week |of May|"])
def test_a_date_without_a_year_recurs(question):
    assert named(question).span() is None
    assert closeness(question.replace("|", ""), "2019-05-14", "2025-05-14", "2025-09-14") == [1, 1, 0]


@pytest.mark.parametrize(
    "question",
    [
        "the Friday deploy script",
        "notes on the Friday deploy script",
        "this may be wrong",
        "what is planned for tomorrow and next week",
        "what does date.today() return",
        'who sang "Yesterday"',
        "beans in Spring",
        "the last day of the trip",
        "what happened on the last night",
        "what did we use before last week",
        "many years ago",
        "how to finish in 3 days",
        "что сломалось в этой среде",
        "деплой в среду разработки",
        "ошибка в выходных данных",
        "созвоны по пятницам",
        "как выучить за неделю",
        "что подарить Марту",
        "",
    ],
)
def test_a_subject_is_not_taken_for_a_time(question):
    assert dates.named_in(question, NOW) is None


def test_only_dates_have_days_of_grace():
    days = "2026-04-11", "2026-04-13T23:59", "2026-04-14", "2026-04-15", "2026-04-21", "2026-04-22"
    assert closeness("on 14 April 2026", *days) == [0, 0.6, 1, 1, 0.6, 0]
    assert closeness("yesterday", *days) == [0, 0, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("zone", "start"), [("Pacific/Auckland", "2026-04-14T12:00"), ("America/Los_Angeles", "2026-04-14T07:00")]
)
def test_yesterday_is_the_askers_own(zone, start):
    move_to(zone)
    assert dates.named_in("who called yesterday", NOW).span()[0] == utc(start)
