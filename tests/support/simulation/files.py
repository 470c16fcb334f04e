"""Single files that change and are passed around: a transcript, JSON Lines and an AI session."""

from originals import MARCH, SESSION, lines, turn

from simulation.model import number_in


class Changing:
    """`editions` are the file's contents so far, each with its time and the text of every item in it."""

    name = ""

    def __init__(self, world):
        self.world, self.model, self.chance = world, world.model, world.chance
        self.texts, self.editions, self.latest = [], [], {}

    def step(self, computer):
        world = self.world
        for _ in range(self.chance.choice([0, 1, 1, 1, 2]) or not self.editions):
            self.change()
            self.editions.append((self.content().encode(), world.later(), list(self.texts)))
        at = len(self.editions) - 1 if world.maybe(0.65) else self.chance.choice(range(len(self.editions))[-4:])
        (data, written, texts), states = self.editions[at], computer.look()
        path, with_times = computer.disk / self.chance.choice(["a", "a", "b"]) / self.name, world.maybe(0.7)
        cut = int(len(data) * (1 - self.chance.random() ** 3)) if world.maybe(0.3) else None
        world.tell(computer.name, "imports", path.parent.name, self.name, "edition", at, "with times" * with_times)
        if cut and self.may_pause(data[:cut], texts):
            world.tell("first up to", data[:cut][-40:])
            computer.ingest(world.write(path, data[:cut], written - 1 if with_times else None), may_fail=True)
        world.write(path, data, written if with_times else None)
        world.later()
        computer.ingest(path)
        is_behind = any(self.model.is_behind(states, number) for number in self.latest)
        for text in texts:
            number = number_in(text)
            is_latest = at >= self.latest.get(number, 0)
            self.latest[number] = max(at, self.latest.get(number, 0))
            self.expect(text, states, is_latest=is_latest, is_behind=is_behind, with_times=with_times)

    def may_pause(self, part, texts):
        return True

    def finish(self, computer):
        """These files are not followed."""


class Meeting(Changing):
    name = "Standup 2026-03-14 10.00.vtt"

    def __init__(self, world):
        super().__init__(world)
        self.texts = [world.sentence() + "." for _ in range(24)]
        self.seconds = {number_in(text): 60 * n for n, text in enumerate(self.texts)}

    def change(self):
        at = self.chance.randrange(len(self.texts))
        if self.world.maybe(0.8):
            self.texts[at] = self.world.edited(self.texts[at][:-1]) + "."
        else:
            self.texts.insert(at + 1, self.world.sentence() + ".")
            self.seconds[number_in(self.texts[at + 1])] = self.seconds[number_in(self.texts[at])] + 1
        self.world.tell("the transcript changes at", self.texts[at][:6])

    def content(self):
        cues = ((divmod(self.seconds[number_in(text)], 60), number_in(text) % 2, text) for text in self.texts)
        return "WEBVTT\n" + "".join(
            f"\n{minute:02}:{second:02}.000 --> 59:00.000\n<v {('Kai', 'Lee')[who]}>{text}\n"
            for (minute, second), who, text in cues
        )

    def may_pause(self, part, texts):
        """One that ends in new words opens alike and then differs, as another meeting does."""
        known = {text for item in self.model.items.values() for text in item.texts}
        return not self.latest or known.issuperset(texts[: part.count(b"-->")][-3:])

    def step(self, computer):
        # Two computers that know nothing of each other's mending cannot agree on refs.
        if self.latest.keys() - computer.look().keys():
            self.world.catch_up(computer)
        super().step(computer)

    def expect(self, text, states, *, is_latest, is_behind, with_times):
        item = self.model.items[number_in(text)]
        if is_latest:
            wins = True if text not in item.texts else None
        else:  # an older wording is a mending, if it is new to this computer or its file is
            wins = None if text not in item.texts or is_behind or not with_times else False
        self.model.read(text, wins=wins)


class Feed(Changing):
    """A tool that adds a line for each message and each edit."""

    name = "feed.jsonl"

    def __init__(self, world):
        super().__init__(world)
        self.lines, self.states_edits = [], world.maybe(0.3)

    def change(self):
        for _ in range(self.chance.randint(1, 3)):
            at, more = self.chance.choice([*range(len(self.texts))[-2:], len(self.texts)]), {}
            if at == len(self.texts):
                self.texts.append(self.world.sentence())
            else:
                old = self.texts[at]
                self.texts[at] = self.world.edited(old) if self.world.maybe(0.6) else old.rpartition(" v")[0] or old
                more = {"edited": self.world.later()} if self.states_edits else {}
            self.world.tell("the feed gets", self.texts[at][:5], self.texts[at].partition(" v")[2][-12:], more)
            self.lines.append(
                {"source": "signal", "chat": type(self).__name__, "id": at, "ts": MARCH, "text": self.texts[at], **more}
            )

    def content(self):
        return lines(*self.lines)

    def expect(self, text, states, *, is_latest, is_behind, with_times):
        # A copy without its time may be a return to the earlier text.
        is_open = not self.states_edits and (is_behind or not with_times)
        self.model.read(text, wins=True if is_latest and not is_behind else None if is_open or is_latest else False)


class Dumps(Feed):
    """A tool that writes all messages anew each time, and does not say when one was edited."""

    name = "dump.jsonl"

    def __init__(self, world):
        super().__init__(world)
        self.states_edits, self.dated, self.misdated = False, set(), set()

    def content(self):
        return lines(*{line["id"]: line for line in self.lines}.values())

    def expect(self, text, states, *, is_latest, is_behind, with_times):
        number = number_in(text)
        is_new = text not in self.model.items[number].texts
        # Only an edit is dated, and only a file that kept its time dates it rightly.
        if text == states.get(number):
            wins = None
        elif is_behind or not with_times or number in self.misdated:
            wins = None
            self.misdated.add(number)
        elif is_latest:
            wins = True if is_new else None
        else:
            wins = False if number in self.dated else None
        self.dated |= {number} if is_new and wins and number in states else set()
        self.model.read(text, wins=wins)


class Session(Changing):
    name = f"{SESSION}.jsonl"

    def change(self):
        self.texts += [self.world.sentence() + "\n\n```\n\tcode \n```" for _ in range(self.chance.randint(1, 3))]

    def content(self):
        return lines(*(turn(n, ("user", "assistant")[n % 2], text) for n, text in enumerate(self.texts)))

    def expect(self, text, states, **_):
        self.model.read(text, wins=True)
