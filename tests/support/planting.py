"""Events of every type with a marker and a secret in every text field, found by looking at the types themselves."""

import json
import random
from datetime import UTC, datetime, timedelta
from typing import get_args

from msgspec import inspect

from lorelog.eventlog import events, refs

START = datetime(2026, 3, 14, 9, tzinfo=UTC)
# They hold hashes and numbers, and the journal the names of lorelog's own tools: nothing of the user's.
_WITHOUT_TEXT = (
    events.ItemsErased,
    events.SecretsErased,
    events.FileErased,
    events.BatchesRewritten,
    events.Erased,
    events.DeviceRetired,
    events.AgentCalled,
)
TYPES = [kind for kind in get_args(events.KnownEvent) if kind not in _WITHOUT_TEXT]


class Plot:
    """One corner of an archive. `markers` and `secrets` are all that was planted in it."""

    def __init__(self, name, seed):
        self.name, self.chance = name, random.Random(f"{name}/{seed}")
        self.events, self.markers, self.secrets = [], [], []

    def marker(self):
        """It is its own stem, so the word index holds it as it is."""
        self.markers.append("zq" + "".join(self.chance.choices("bcfghjkmnpqrtvwxz", k=9)))
        return self.markers[-1]

    def secret(self):
        self.secrets.append("ghp_" + "".join(self.chance.choices("bcfghjkmnpqrtvwxz", k=36)))
        return self.secrets[-1]

    def text(self):
        return f"pelican {self.marker()} {self.secret()}"

    def _value(self, kind):
        match kind:
            case inspect.StrType():
                return self.text()
            case inspect.UnionType():
                return self._value(kind.types[0])
            case inspect.VarTupleType():
                return (self._value(kind.item_type),)
            case inspect.StructType():
                return self.filled(kind.cls, **{"sha256": ""} if kind.cls is events.Attachment else {})
            case inspect.DateTimeType():
                return START + timedelta(minutes=len(self.events))
            case inspect.LiteralType():
                return "text"
        return {inspect.IntType: 1, inspect.BoolType: False}[type(kind)]

    def filled(self, shape, **given):
        fields = [one for one in inspect.type_info(shape).fields if one.name not in events.Event.__struct_fields__]
        return shape(**{one.name: given[one.name] if one.name in given else self._value(one.type) for one in fields})

    def plant(self, shape, **given):
        self.events.append(self.filled(shape, **given))
        return self.events[-1]

    def chat(self, ref, *, sender="", project="", parent=""):
        """Returns the ref of its first message."""
        self.plant(events.ChatSeen, ref=ref, project=project, parent=parent)
        for number, kind in enumerate(["text", "text", *get_args(events.MessageKind)]):
            role, said = "user" if number < 2 else "assistant", refs.message(ref, max(number, 1))
            self.plant(events.MessageSeen, ref=said, kind=kind, role=role, sender=sender, reply_to="", edited=None)
        self._work(ref, sender)
        self.plant(events.TagSet, ref=ref, present=True)
        self.plant(events.ChatHidden, ref=ref)
        return refs.message(ref, 1)

    def _work(self, chat, sender):
        command = f"cp {self.marker()} pelican && git commit -m '{self.text()}'"
        calls = [
            ("tool_call", f"Bash {json.dumps({'command': command})}"),
            ("tool_result", f"Exit code 1\n[main 3fa85f6] {self.text()}"),
            ("tool_call", f"ExitPlanMode {json.dumps({'plan': self.text()})}"),
        ]
        for number, (kind, text) in enumerate(calls, 7):
            said = {"ref": refs.message(chat, number), "sender": sender, "reply_to": "", "edited": None}
            self.plant(events.MessageSeen, role="assistant", kind=kind, text=text, **said)

    def note(self, ref, folder, more="", shape=events.NoteEdited):
        text = f"{self.text()} #{self.marker()} #{self.secret()} [[{self.marker()}]] [[{self.secret()}]] {more}"
        self.secrets.append(f"word{self.marker()}7")  # only the label before it makes this tag a secret
        text += f" password: #{self.secrets[-1]}"
        self.markers.pop()
        self.plant(shape, ref=ref, folder=folder, path=f"{self.text()}.md", text=text)

    def entries(self, cited, more=""):
        related = dict.fromkeys(("about", "evidence", "members"), tuple(cited))
        for kind in ("fact", "task", "project"):
            text = f"{self.text()} {more}"
            self.plant(events.EntryWritten, ref=f"{kind}:{self.name}", text=text, supersedes="", **related)
        for kind in (one for one in TYPES if issubclass(one, events.Proposed)):
            ref = f"{kind.__struct_config__.tag.partition('_')[0]}:{self.name}2"
            self.plant(kind, ref=ref, **related)
        self.plant(events.ProposalDecided, ref=ref)

    def the_rest(self, ref, planted):
        """An event about `ref` of each type that none of the `planted` has. So a new type is covered at once."""
        for shape in TYPES:
            if shape not in set(map(type, planted)):
                self.plant(shape, ref=ref)


def store(archive, plots, order):
    """Each event gets the same clock, whichever of the plots in `order` are left out."""
    clock = int(START.timestamp() + 86_400) * 10**6
    for plot in plots:
        archive.store.log.now = lambda plot=plot: clock + order.index(plot) * 10**9
        archive.store.log.append(plot.events, "import")
    archive.store.log.now = lambda: clock + len(order) * 10**9
