"""One mail account, of which each computer has some in its Maildirs, and of which there are Takeouts."""

from originals import mail

from simulation.model import TRASHED, number_in

BOXES = ("INBOX", "Archive")


class Mail:
    def __init__(self, world):
        self.world, self.model, self.chance = world, world.model, world.chance
        self.letters, self.files, self.threads = {}, {}, {}
        # For each computer: where each mail lies, and the life in which it was last read there, or given as a file.
        self.places, self.read, self.given = ({computer: {} for computer in world.computers} for _ in range(3))
        for computer in world.computers:
            for box in BOXES:
                for part in ("cur", "new", "tmp"):
                    (computer.disk / "Mail" / box / part).mkdir(parents=True)
            for _ in range(3):
                self.deliver(computer, None)

    def _put(self, computer, number, place):
        if number in self.places[computer]:
            self.delete(computer, number)
        self.places[computer][number] = self.world.write(computer.disk / "Mail" / place, self.letters[number][1])

    def deliver(self, computer, parent):
        text = self.world.sentence() + "\nFrom here on\n> quoted"
        number, headers = number_in(text), {}
        self.threads[number] = [*self.threads[parent], parent] if parent and self.world.maybe() else []
        if ids := [f"<{one}@example.org>" for one in self.threads[number]]:
            headers = {"In_Reply_To": ids[-1], "References": " ".join(ids)}
        letter = mail(number, text, **headers)
        if self.world.maybe(0.4):
            self.files[number] = self.world.document()
            letter.add_attachment(self.files[number], "application", "octet-stream", filename="a.bin")
            letter.set_boundary("part")
        self.letters[number] = text, letter.as_bytes()
        self._put(computer, number, f"INBOX/new/{number}")

    def fetch(self, computer, _):
        number = self.chance.choice(list(self.letters))
        self._put(computer, number, f"INBOX/new/{number}.{next(self.world.numbers)}")

    def flag(self, computer, number):
        old = self.places[computer][number]
        name = f"{old.name.partition('!')[0]}!2,{self.chance.choice(['S', 'FS', 'RS'])}"
        self.places[computer][number] = old.rename(old.parent.with_name("cur") / name)

    def move(self, computer, number):
        self._put(computer, number, f"{self.chance.choice(BOXES)}/cur/{number}.{next(self.world.numbers)}!2,S")

    def delete(self, computer, number):
        self.places[computer].pop(number).unlink()

    def takeout(self, computer, _):
        numbers = self.chance.sample(list(self.letters), 3)
        start = b"From 1@xxx Sat Mar 14 09:00:00 +0000 2026\nX-Gmail-Labels: Inbox\n"
        letters = (start + self.letters[number][1].replace(b"\nFrom ", b"\n>From ") + b"\n" for number in numbers)
        path = self.world.write(computer.disk / "takeout.mbox", b"".join(letters).replace(b"\n", b"\r\n"))
        self.world.tell(computer.name, "imports a Takeout of", numbers)
        computer.ingest(path)
        path.unlink()
        for number in numbers:
            self.given[computer][number] = computer.life
            self._expect(number, wins=None)
        computer.look()

    def step(self, computer):
        for _ in range(self.chance.randint(1, 3)):
            deed = self.chance.choice("deliver deliver fetch fetch flag move move delete delete takeout".split())
            number = self.chance.choice(list(self.places[computer]) or [None])
            if number or deed in ("deliver", "fetch"):
                self.world.tell(computer.name, deed, f"#{number}#")
                getattr(self, deed)(computer, number)
        if self.world.maybe(0.85):
            self.finish(computer)

    def _expect(self, number, *, wins):
        self.model.read(self.letters[number][0], wins=wins)
        self.model.items[number].file = self.files.get(number)

    def finish(self, computer):
        states, read, places = computer.look(), self.read[computer], self.places[computer]
        self.world.tell(computer.name, "imports its mail")
        computer.ingest(computer.disk / "Mail", allow_deletions=True)
        for number in read.keys() - places.keys():
            given = self.given[computer].get(number)
            if given != computer.life:
                is_plain = read[number][0] == computer.life and given is None
                self.model.became(number, TRASHED, surely=is_plain and not self.model.is_behind(states, number))
        now = {number: (computer.life, place.name.partition("!")[0]) for number, place in places.items()}
        for number in places:
            # A mail that another computer deleted comes back when it is read here again.
            self._expect(number, wins=False if read.get(number) == now[number] else None)
        self.read[computer] = now
