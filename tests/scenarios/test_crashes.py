"""Killed processes, cut logs, full disks and read-only homes."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from originals import chat, found, telegram, traces, write
from running import eventually
from systems import needs_posix

from lorelog import Archive
from lorelog.eventlog import reader, segments


def logged(home):
    return [event.ref for event in reader.newest_first(home / "log") if getattr(event, "ref", "").startswith("msg:")]


def test_an_import_killed_at_random_moments_loses_and_doubles_nothing(lorelog, home, tmp_path):
    exports = [
        telegram(tmp_path / f"{n}.json", chat([f"word{n} {m}" for m in range(2500)], number=n)) for n in range(12)
    ]
    chance, acknowledged = random.Random(5), set()
    for _ in range(10):
        size = sum(path.stat().st_size for path in home.glob("log/*/*"))
        process = lorelog.start("import", *exports)
        eventually(
            lambda process=process, size=size: (
                process.poll() is not None or sum(path.stat().st_size for path in home.glob("log/*/*")) != size
            )
        )
        with suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0, 0.15))
        process.kill()
        process.wait()
        assert acknowledged <= (acknowledged := set(logged(home)))
    lorelog("import", *exports)
    assert (len(logged(home)), len(set(logged(home))), lorelog.json("overview")["items"]) == (30_000,) * 3
    assert lorelog.json("log", "verify")["ok"] and lorelog.json("rebuild", "--check")["ok"]


def test_a_log_cut_at_every_byte_of_its_last_batch_recovers(archive, home, tmp_path):
    exports = [
        telegram(tmp_path / f"{word}.json", chat([word], number=n)) for n, word in enumerate(["pelican", "heron"])
    ]
    archive.ingest(*exports)
    archive.close()
    (segment,) = segments.find(home / "log")
    whole = (home / "log" / segment.name).read_bytes()
    saved = shutil.copytree(home, tmp_path / "saved")
    for cut in range(segments.batches(whole)[-1].offset, len(whole)):
        for folder in ("log", "index"):
            shutil.rmtree(home / folder)
        shutil.copytree(saved, home, dirs_exist_ok=True)
        os.truncate(home / "log" / segment.name, cut)
        with Archive(home) as reopened:
            assert not reopened.audit.verify().ok
            reopened.ingest(*exports)
            assert (sorted(found(reopened, "pelican OR heron")), len(logged(home)), reopened.audit.verify().ok) == (
                ["heron", "pelican"],
                2,
                True,
            )


def test_two_imports_at_once_store_everything_once(lorelog, home, tmp_path):
    export = telegram(tmp_path / "result.json", chat([f"word {n}" for n in range(5000)]))
    assert [process.wait() for process in [lorelog.start("import", export) for _ in range(3)]] == [0] * 3
    assert len(logged(home)) == 5000


KILLED_AT_STEP = """
import os, sys
from lorelog.tools.cli import main
left = [int(sys.argv.pop(1))]
def count(event, arguments):
    if event in ("os.rename", "os.remove", "os.truncate", "fcntl.flock", "msvcrt.locking"):
        left[0] -= 1
        if left[0] == 0:
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
main()
"""


def test_an_erasure_killed_at_any_step_is_finished_when_run_again(lorelog, archive, home, tmp_path):
    telegram(home / "inbox/result.json", chat(["zanzibar treasure"]), chat(["heron"], number=78))
    archive.ingest()
    archive.close()
    for step in range(1, 200):
        lorelog.home = shutil.copytree(home, tmp_path / f"home{step}")
        killed = subprocess.run(
            [
                sys.executable,
                "-P",
                "-c",
                KILLED_AT_STEP,
                str(step),
                *lorelog.words("erase", "chat:telegram/1/77", "--yes")[1:],
            ],
            capture_output=True,
        )
        with Archive(lorelog.home) as reopened:
            assert reopened.audit.verify().ok
            reopened.forgetting.erase("chat:telegram/1/77", confirmed=True)
            assert (traces("zanzibar", lorelog.home), found(reopened, "heron"), reopened.audit.verify().ok) == (
                [],
                ["heron"],
                True,
            )
        if killed.returncode == 0:
            break
    assert 10 < step < 199


@needs_posix("limit on the size of a process's files")
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(lorelog, home, tmp_path):
    import resource

    lorelog("import", telegram(tmp_path / "small.json", chat(["pelican"])))
    large = telegram(tmp_path / "large.json", chat([os.urandom(100).hex() for _ in range(4000)], number=78))
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))}
    assert "the disk is full" in lorelog("import", large, code=1, **full).stderr
    assert lorelog.json("search", "pelican", **full)["results"] and lorelog.json("log", "verify")["ok"]
    lorelog("import", large)
    assert len(logged(home)) == 4001


@needs_posix("POSIX modes")
@pytest.mark.parametrize("has_index", [True, False])
def test_a_read_only_home_is_still_read(lorelog, home, tmp_path, has_index):
    lorelog("import", write(tmp_path / "notes/a.md", "pelican").parent)
    if not has_index:
        shutil.rmtree(home / "index")
    for path in [home, *home.rglob("*")]:
        path.chmod(0o500 if path.is_dir() else 0o400)
    # Root ignores permissions unless it gives up the right to.
    prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    search, add = (
        subprocess.run([*prefix, *lorelog.words(*words)], capture_output=True, text=True)
        for words in (["search", "pelican"], ["note", "add", "x"])
    )
    assert (search.returncode, "document:" in search.stdout, add.returncode, "Make it writable" in add.stderr) == (
        0,
        True,
        1,
        True,
    )
    for path in [home, *home.rglob("*")]:
        path.chmod(0o700)
