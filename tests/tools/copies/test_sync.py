"""Several computers."""

import random
import shutil
import subprocess
from contextlib import ExitStack, suppress
from itertools import count
from xml.etree import ElementTree

import pytest
from originals import answers, chat, first_ref, found, message, telegram, traces, write
from running import eventually, free_port, program

from lorelog import Archive, LorelogError
from lorelog.eventlog import device, writer

QUERIES = ["pelican", "what did Kai say about the heron?"]


class World:
    """Three computers. Each has its own copy of the shared folder, and files travel late or in part."""

    def __init__(self, root, seed):
        self.root, self.chance, self.ticks = root, random.Random(seed), count(1_790_000_000_000_000, 10**6)
        self.archives, self.erased, self.words = [self.open(n) for n in range(3)], [], count(1000)

    def open(self, number):
        archive = Archive(self.root / f"home{number}")
        wrong_by = [0, -(10**15), 10**14][number]
        archive.store.log.now = lambda: next(self.ticks) + wrong_by
        return archive

    def sync(self, number):
        assert self.archives[number].copies.sync(self.root / f"folder{number}").problems == []

    def deliver(self, source, target, *, whole):
        for file in sorted((self.root / f"folder{source}").glob("*/*")):
            data, place = file.read_bytes(), self.root / f"folder{target}" / file.parent.name / file.name
            if place.exists() and (whole or self.chance.random() < 0.3):
                place = place.with_name(file.name.replace(".zst", f".sync-conflict-{source}.zst"))
            write(place, data if whole or self.chance.random() < 0.6 else data[: self.chance.randrange(len(data))])

    def settle(self):
        for source in (0, 1, 2, 0, 1, 2, 0):
            self.sync(source)
            self.deliver(source, (source + 1) % 3, whole=True)
        for number in range(3):
            self.sync(number)

    def step(self, *, may_erase=True):
        chance, number = self.chance, self.chance.randrange(3)
        archive = self.archives[number]
        held = archive.recent(limit=99, full=True, source="telegram").results
        one = chance.choice(held) if held else None
        match chance.choice(
            "import import import note propose decide link erase crash sync sync deliver deliver".split()
        ):
            case "import":
                texts = [
                    message(
                        chance.randrange(1, 5),
                        f"{chance.choice(['pelican', 'heron'])} w{next(self.words)}x",
                        chance.choice([2, 3]),
                    )
                ]
                export = telegram(self.root / f"export{next(self.words)}.json", chat(texts, chance.choice([7, 8])))
                for importing in {number, chance.randrange(3)}:
                    self.archives[importing].ingest(export)
            case "note":
                archive.ingest(write(self.root / "vault/a.md", f"pelican [[Kai Sample]] {next(self.words)}"))
            case "propose" if one:
                archive.entries.propose("fact", f"pelican {chance.randrange(3)}", [one.ref])
            case "decide" if waiting := archive.entries.list(status="proposed"):
                chance.choice([archive.entries.accept, archive.entries.reject])(waiting[0].ref)
            case "link":
                with suppress(LorelogError):
                    chance.choice([archive.people.link, archive.people.unlink])(
                        *chance.sample(["contact:telegram/1/2", "contact:telegram/1/3"], 2)
                    )
            case "erase" if one and may_erase:
                archive.forgetting.erase(one.ref, confirmed=True)
                self.erased.append(one.text.split()[1])
            case "crash":
                archive.close()
                for segment in sorted(
                    archive.store.home.log.glob(f"{device.recorded(archive.store.home.state)[0] or '-'}/*")
                )[-1:]:
                    segment.write_bytes(segment.read_bytes() + segment.read_bytes()[: chance.randrange(1, 60)])
                if chance.random() < 0.5:
                    shutil.rmtree(archive.store.home.index, ignore_errors=True)
                self.archives[number] = self.open(number)
            case "sync":
                self.sync(number)
            case "deliver":
                self.deliver(number, (number + chance.choice([1, 2])) % 3, whole=False)


@pytest.mark.parametrize("seed", range(4))
def test_three_devices_end_with_the_same_answers_as_each_other_and_a_rebuild(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(writer, "SEGMENT_BYTES", 2500)
    world = World(tmp_path, seed)
    for _ in range(70):
        world.step()
    world.settle()
    world.archives[0].entries.add("note", "a landmark")
    world.settle()
    recorded, latest = answers(world.archives[0], QUERIES), world.archives[0].audit.events(limit=1)[0]
    for _ in range(30):
        world.step(may_erase=False)  # an erasure rightly changes the past
    world.settle()
    final = answers(world.archives[0], QUERIES)
    assert final["recent"] and world.erased
    for archive in world.archives:
        assert answers(archive, QUERIES) == final and archive.audit.verify().ok and archive.audit.check().ok
        assert answers(archive, QUERIES, f"{latest['device']}:{latest['position']}") == recorded
        archive.close()
    assert [traces(word, *tmp_path.glob("home*"), *tmp_path.glob("folder*")) for word in world.erased] == [[]] * len(
        world.erased
    )


def test_a_copied_home_syncs_with_its_original_through_an_encrypted_folder(archive, home, tmp_path):
    key, folder = tmp_path / "key", tmp_path / "shared"
    archive.copies.create_key(key)
    archive.entries.add("note", "zanzibar")
    archive.close()
    copy = Archive(shutil.copytree(home, tmp_path / "copy"))
    for one, word in ((archive, "pelican"), (copy, "heron")):
        one.entries.add("note", word)
        one.copies.sync(folder, key)
    archive.copies.sync()
    assert answers(copy, QUERIES) == answers(archive, QUERIES) and len(found(copy, "pelican OR heron OR zanzibar")) == 3
    assert (traces("zanzibar", folder), copy.copies.sync().sent) == ([], 0)
    archive.copies.create_key(tmp_path / "wrong")
    for given, cause in ((None, "is encrypted"), (tmp_path / "wrong", "another key")):
        with pytest.raises(LorelogError, match=cause):
            Archive(tmp_path / "stranger").copies.sync(folder, given)


def test_erasing_covers_the_segments_of_a_device_that_no_longer_exists(archive, home, tmp_path):
    with Archive(tmp_path / "lost") as lost:
        ref = lost.entries.add("note", "zanzibar").ref
        lost.copies.sync(tmp_path / "shared")
    archive.copies.sync(tmp_path / "shared")
    archive.forgetting.erase(ref, confirmed=True)
    archive.close()
    assert traces("zanzibar", home, tmp_path / "shared") == []
    with Archive(tmp_path / "new") as new:
        new.copies.sync(tmp_path / "shared")
        assert new.audit.verify().ok


def test_a_folder_attached_on_another_computer_keeps_its_refs(archive, tmp_path):
    for name in "abc":
        write(tmp_path / f"here/{name}.md", f"pelican{name}")
    archive.ingest(tmp_path / "here")
    archive.copies.sync(tmp_path / "shared")
    with Archive(tmp_path / "other") as other:
        other.copies.sync(tmp_path / "shared")
        other.sources.attach_folder(
            other.sources.folders()[0].id, str(shutil.copytree(tmp_path / "here", tmp_path / "there"))
        )
        assert (other.ingest().news, first_ref(other, "pelicana")) == (0, first_ref(archive, "pelicana"))
        archive.ingest(write(tmp_path / "here/new.md", "heron").parent)
        archive.copies.sync()
        other.copies.sync()
        assert (other.ingest().deleted, found(other, "heron")) == (0, ["heron"])


def start_syncthing(stack, folders):
    """Two instances that know only each other, on loopback."""
    syncthing, homes, ports = (
        program("syncthing"),
        [folder.with_suffix(".syncthing") for folder in folders],
        [free_port(), free_port()],
    )
    for home in homes:
        subprocess.run(
            [syncthing, "generate", "--home", home, "--no-default-folder", "--skip-port-probing"],
            check=True,
            capture_output=True,
        )
    made = [ElementTree.parse(home / "config.xml").getroot() for home in homes]
    ids = [root.find("device").get("id") for root in made]
    devices = "".join(
        f'<device id="{name}"><address>tcp://127.0.0.1:{port}</address></device>'
        for name, port in zip(ids, ports, strict=True)
    )
    off = (
        "globalAnnounceEnabled localAnnounceEnabled relaysEnabled natEnabled startBrowser crashReportingEnabled".split()
    )
    settings = dict.fromkeys(off, "false") | {
        "urAccepted": -1,
        "autoUpgradeIntervalH": 0,
        "stunKeepaliveStartS": 0,
        "reconnectionIntervalS": 5,
    }
    for home, folder, port in zip(homes, folders, ports, strict=True):
        options = "".join(
            f"<{name}>{value}</{name}>"
            for name, value in (settings | {"listenAddress": f"tcp://127.0.0.1:{port}"}).items()
        )
        shared = (
            f'<folder id="f" path="{folder}" rescanIntervalS="1">'
            + "".join(f'<device id="{name}"/>' for name in ids)
            + "</folder>"
        )
        write(
            home / "config.xml",
            f'<configuration version="{made[0].get("version")}">{shared}{devices}<gui '
            f'enabled="false"/><options>{options}</options></configuration>',
        )
        process = stack.enter_context(
            subprocess.Popen(
                [syncthing, "serve", "--home", home, "--no-browser", "--no-restart"], stdout=subprocess.DEVNULL
            )
        )
        stack.callback(process.terminate)


def test_two_real_syncthing_instances_carry_entries_and_erasures(tmp_path):
    folders = [tmp_path / "folder0", tmp_path / "folder1"]
    with ExitStack() as stack:
        first, second = (stack.enter_context(Archive(tmp_path / f"home{n}")) for n in range(2))
        ref = first.entries.add("note", "zanzibar").ref
        second.entries.add("note", "pelican")
        for archive, folder in zip((first, second), folders, strict=True):
            archive.copies.sync(folder)
        start_syncthing(stack, folders)

        def synced(archive):
            archive.copies.sync()
            return archive

        eventually(lambda: found(synced(first), "pelican") and found(synced(second), "zanzibar"))
        second.forgetting.erase(ref, confirmed=True)
        eventually(lambda: not found(synced(first), "zanzibar") and synced(second) and not traces("zanzibar", *folders))
        assert answers(first, QUERIES) == answers(second, QUERIES) and first.audit.verify().ok
