"""Whatever a limited client asks, it is answered as if the archive held only its share."""

import random
import re
from functools import cache

import planting
import pytest
import tomlkit
from originals import write
from planting import Plot

from lorelog import Archive, LorelogError
from lorelog.eventlog import events, refs
from lorelog.projections.queries.scope import Denied
from lorelog.tools.home.config import Client
from lorelog.tools.mcp.tools import TOOLS

APP, SECRET_APP = "chat:claude-code/local/app", "chat:claude-code/local/other"
CREW, FAMILY, KAI = "chat:telegram/1/77", "chat:telegram/1/78", "contact:telegram/1/2"
EVERY_PLOT = "app helper other sub crew family cards mail vcard old plan diary work own binned".split()


def but(*names):
    return " ".join(name for name in EVERY_PLOT if name not in names)


SHARES = [
    ({}, but()),
    ({"sources": ["telegram", "lorelog"]}, "crew family cards work own"),
    ({"sources": []}, ""),
    ({"folders": ["open"]}, "old plan"),
    ({"tags": ["work"]}, "crew plan work"),
    ({"projects": ["/w/app"]}, "app helper"),
    ({"sources": ["mail", "claude-code"], "projects": ["app"]}, "app helper mail"),
    ({"sources": ["telegram"], "chats": [CREW, APP]}, "app helper crew"),
    ({"deny": {"sources": ["telegram", "contacts"]}}, but("crew", "family", "cards", "vcard")),
    ({"deny": {"folders": ["closed"]}}, but("diary", "binned")),
    ({"deny": {"projects": ["/w/app-secret"]}}, but("other", "sub")),
    ({"deny": {"chats": [FAMILY, SECRET_APP]}}, but("family", "cards", "other", "sub")),
    ({"deny": {"tags": ["work", "private"]}}, but("crew", "old", "plan", "work", "cards", "vcard", "other", "sub")),
]


@cache
def world(seed):
    plots = {name: Plot(name, seed) for name in EVERY_PLOT}
    said = [
        plots["app"].chat(APP, project="/w/app"),
        plots["helper"].chat(f"{APP[:-3]}agent-1", parent=APP, project="/w/app/web"),
        plots["other"].chat(SECRET_APP, project=f"/w/app-secret/{plots['other'].marker()}"),
        plots["sub"].chat(f"{APP[:-3]}agent-2", parent=SECRET_APP),
        plots["crew"].chat(CREW, sender="2"),
        plots["family"].chat(FAMILY, sender="2"),
        plots["mail"].chat("chat:mail/local/a", sender="kai"),
    ]
    plots["crew"].events.insert(0, events.TagSet(ref=CREW, tag="work/launch", present=True))
    plots["other"].events.insert(0, events.TagSet(ref=SECRET_APP, tag="private", present=True))
    plots["cards"].plant(events.ContactSeen, ref=KAI)
    plots["vcard"].plant(events.ContactSeen, ref="contact:contacts/local/k")
    plots["vcard"].plant(events.ContactLinked, ref="contact:contacts/local/k", to=KAI)
    plots["mail"].plant(events.ContactLinked, ref="contact:mail/local/kai", to=KAI)
    plots["old"].note("document:plan", "open")
    plots["plan"].note("document:plan", "open", "#work", events.FileMoved)
    plots["diary"].note("document:diary", "closed", f"document:plan {said[4]}")
    plots["diary"].plant(events.NameChosen, ref=KAI, note="document:diary")
    plots["binned"].note("document:binned", "closed")
    plots["binned"].plant(events.ItemDeleted, ref="document:binned")
    cited = [*said, FAMILY, refs.person_of(KAI), "document:plan", "document:diary"]
    plots["work"].entries(cited, "#work")
    plots["work"].events += [events.TagSet(ref=one.ref, tag="work", present=True) for one in plots["work"].events]
    plots["own"].entries([*cited, "fact:work"])
    plots["family"].the_rest(said[5], [event for plot in plots.values() for event in plot.events])
    return plots


def calls(seed, plots):
    """For each tool, each parameter alone with some values, and then mixtures."""
    chance, planted = random.Random(seed), [event for plot in plots.values() for event in plot.events]
    markers = [marker for plot in plots.values() for marker in plot.markers]
    secrets = [secret for plot in plots.values() for secret in plot.secrets]
    named = sorted({*(event.ref for event in planted), refs.person_of(KAI), refs.person_of("contact:mail/local/kai")})
    word = [
        lambda: "pelican",
        lambda: chance.choice(markers),
        lambda: chance.choice(markers)[:-1] + "b",
        lambda: chance.choice(markers)[:3] + "*",
        lambda: "what about the pelican " + chance.choice(markers) + "?",
        lambda: chance.choice(secrets)[4:12] + "*",
    ]
    moments = ["2026-03-14T09:03:00Z", "2026-03-15T10:00:00Z", "2026-03-15T11:45:00Z", "2099-01-01"]
    values = {
        "source": ["telegram", "claude-code", "mail", "notes", "lorelog", "nothing"],
        "project": ["app", "/w", "/w/app", "secret", "/w/app-secret"],
        "tag": ["work", "work/launch"],
        "role": ["user", "assistant"],
        **dict.fromkeys(("since", "until", "as_of"), moments),
    }

    def value(name, schema):
        if "enum" in schema or schema["type"] in ("boolean", "integer", "number"):
            numbers = [1, 2, 2000] if name != "page" else [1]
            return chance.choice(schema.get("enum") or ([True, False] if schema["type"] == "boolean" else numbers))
        by_ref = 0.1 if name in ("query", "question") else 0.7
        text = chance.choice(values.get(name) or named if chance.random() < by_ref else [chance.choice(word)()])
        return [text] if schema["type"] == "array" else text

    for tool in sorted(TOOLS.values(), key=lambda tool: tool.writes):
        schema = tool.schema()
        needed, every = schema.get("required", []), schema["properties"]
        choices = [[]] + [[name] for name in every]
        choices += [chance.sample(sorted(every), min(3, len(every))) for _ in range(len(every))]
        for names in choices:
            yield tool, {name: value(name, every[name]) for name in (*needed, *names)}
        for name in {"ref", "conversation_id"} & every.keys():
            yield from ((tool, {name: ref}) for ref in named if not re.search(r"^msg:.*[2-9]$", ref))
        for what in every.get("what", {}).get("enum", ()):
            yield from ((tool, {"what": what, "query": query}) for query in ("pelican", "3fa85f6", "git"))
        if "query" in every:
            for plot in plots.values():
                yield from (
                    (tool, {"query": one[:9] + "*"}) for one in chance.sample(plot.markers, min(len(plot.markers), 3))
                )


def answer(archive, tool, arguments):
    try:
        return tool.call(archive, arguments)
    except LorelogError as error:
        return str(error)


def home_of(path, plots, names, limits):
    write(path / "config.toml", tomlkit.dumps({"half_life_days": 0, "clients": {"tester": limits}}))
    archive = Archive(path, client="tester")
    planting.store(archive, [plots[name] for name in EVERY_PLOT if name in names], list(plots.values()))
    return archive


def test_every_kind_of_limit_and_every_type_of_event_is_tried():
    assert {name for limits, _ in SHARES for name in limits} | {"mask_secrets"} == set(Client.__struct_fields__)
    assert {name for limits, _ in SHARES for name in limits.get("deny", ())} == set(Denied.__struct_fields__)
    assert {type(event) for plot in world(0).values() for event in plot.events} == set(planting.TYPES)


@pytest.mark.parametrize(("seed", "limits", "share"), [(n, *row) for n, row in enumerate(SHARES)], ids=str)
def test_no_answer_count_notice_or_error_tells_of_what_is_outside_the_share(tmp_path, seed, limits, share):
    plots, inside, told = world(seed), share.split(), ""
    hidden = {one for name, plot in plots.items() if name not in inside for one in plot.markers}
    hidden |= {secret[4:20] for plot in plots.values() for secret in plot.secrets}
    with (
        home_of(tmp_path / "a", plots, EVERY_PLOT, limits) as whole,
        home_of(tmp_path / "b", plots, inside, limits) as part,
    ):
        for tool, arguments in calls(seed, plots):
            said = answer(whole, tool, arguments)
            assert [one for one in hidden if one in said.lower() and one not in str(arguments)] == [], (
                tool.name,
                arguments,
            )
            assert said == answer(part, tool, arguments), (tool.name, arguments)
            told += said
    assert [name for name in inside if name != "binned" and not any(one in told for one in plots[name].markers)] == []


def test_a_real_client_obeys_the_command_from_its_next_call_on(lorelog, home):
    plots = world(0)
    home_of(home, plots, EVERY_PLOT, {}).close()

    async def story(agent):
        async def chats():
            return set(re.findall(r"chat:\S+", await agent("list_conversations")))

        everything = await chats()
        lorelog("clients", "deny", "tester", "--chat", plots["family"].markers[0])
        assert await chats() == everything - {FAMILY} != everything
        lorelog("clients", "allow", "tester", "--chat", FAMILY)
        assert await chats() == everything
        lorelog("clients", "allow", "tester", "--chat", CREW)
        assert await chats() == {CREW}
        lorelog("clients", "allow", "tester", "--source", "telegram")
        assert await chats() == {CREW, FAMILY}
        lorelog("clients", "deny", "tester", "--everything")
        assert await chats() == set()
        lorelog("clients", "allow", "tester", "--everything")
        assert await chats() == everything

    lorelog.as_agent(story)


def test_a_secret_cannot_be_spelt_out_by_searching(tmp_path):
    plots = world(0)
    with home_of(tmp_path, plots, EVERY_PLOT, {}) as client, Archive(tmp_path) as user:
        secret = plots["crew"].secrets[plots["crew"].markers.index(plots["crew"].events[3].text.split()[1])]
        for query in (secret, f"{secret[4:12]}*", f"{secret[:12]}*", f'"{secret}"'):
            assert (len(user.search(query).results) > 0, client.search(query).results) == (True, []), query
