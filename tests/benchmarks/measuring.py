"""What the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LORELOG = str(Path(sys.executable).with_name("lorelog"))


def isolate(folder):
    """No benchmark may find the real sessions of whoever runs it."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    (folder / "user").mkdir(parents=True, exist_ok=True)
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(folder / "user")
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "CLINE_DIR",
        "CONTINUE_GLOBAL_DIR",
        "OPENCODE_DB",
    ):
        os.environ.pop(name, None)
    for name in ("MESSAGING_STORE", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "LORELOG_HOME"):
        os.environ.pop(name, None)


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    cpu: float


def process(*command, allowed=(0,)):
    """A small launcher measures, since a child inherits the peak of its parent."""
    launcher = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); _, status, usage = os.wait4(child.pid, 0);"
        "print(time.perf_counter() - start, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime,"
        "os.waitstatus_to_exitcode(status))"
    )
    *figures, code = subprocess.check_output([sys.executable, "-S", "-c", launcher, *map(str, command)]).split()
    assert int(code) in allowed, command
    return Usage(*map(float, figures))


def lorelog(home, *arguments):
    return process(LORELOG, "--home", home, *arguments)


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def cpu_ms(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return (time.process_time() - start) * 1000


def median_ms(function, *arguments, **options):
    return statistics.median(timed(function, *arguments, **options) for _ in range(7))


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def megabytes(*paths):
    return sum(file.stat().st_size for path in paths for file in [path, *path.rglob("*")] if file.is_file()) / 1e6


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
