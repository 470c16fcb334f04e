"""The questions about work, on many copies of real Claude Code sessions, beside ripgrep on the originals.

python tests/benchmarks/sessions.py SESSIONS FOLDER [--copies 40]
"""

import argparse
import json
import re
import shlex
import shutil
import statistics
import sys
import uuid
from collections import Counter
from pathlib import Path

from measuring import LORELOG, isolate, megabytes, process, row

from lorelog import Archive
from lorelog.tools.capture import service
from lorelog.tools.home.layout import Home

LIBRARIES = "import apsw, msgspec, Stemmer, zstandard"
IDS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=agent-)[0-9a-f]{7,}")


def copy(sessions, target, copies):
    """Each copy has other ids, and every fourth another year."""
    for number in range(copies):

        def renamed(text, number=number):
            return IDS.sub(
                lambda found: str(uuid.uuid5(uuid.NAMESPACE_OID, f"{found[0]}{number}"))[: len(found[0])], text
            )

        for path in sessions.rglob("*.jsonl"):
            text = renamed(path.read_text(encoding="utf-8"))
            text = re.sub(
                r'("timestamp": ?")(\d{4})', lambda found, n=number: f"{found[1]}{int(found[2]) - n // 4}", text
            )
            made = target / renamed(str(path.relative_to(sessions)))
            made.parent.mkdir(parents=True, exist_ok=True)
            made.write_text(text, encoding="utf-8")


def median(*command, **options):
    return f"{statistics.median(process(*command, **options)[0] for _ in range(7)) * 1000:.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=40)
    given = parser.parse_args()
    isolate(given.folder)
    originals, home = given.folder / "sessions", given.folder / "home"
    if not originals.exists():
        copy(given.sessions, originals, given.copies)
    shutil.rmtree(home, ignore_errors=True)
    seconds, peak, _ = process(LORELOG, "--home", home, "import", originals, allowed=(0, 1))
    with Archive(home) as archive:
        ((items,),) = archive.audit.sql("SELECT count(*) FROM messages").rows
        paths = Counter(Path(path).name for (path,) in archive.audit.sql("SELECT path FROM files").rows)
        ((commit,),) = archive.audit.sql("SELECT min(hash) FROM commits").rows
        project = max(archive.projects(), key=lambda one: one.messages).project
        error = next(
            run.output for run in archive.work.commands(failed=True, limit=999).commands if "Error" in run.output
        )
    file = paths.most_common(1)[0][0]
    row(f"import of {megabytes(originals):.0f} MB, {items:,} items", f"{seconds:.0f} s, {peak:.0f} MB", "")
    hook = shlex.join(service.hook_command(Home(home), "codex", "context"))
    told = f"echo {shlex.quote(json.dumps({'cwd': project}))} | {hook} | grep -q 'Last request'"
    row("the hook", median("sh", "-c", told), "only its libraries: " + median(sys.executable, "-c", LIBRARIES))
    for name, words, sought in (
        ("`brief`", ["brief", "--project", project], None),
        ("`blame`, the most touched file", ["blame", file], file),
        ("`blame`, a commit", ["blame", commit], commit),
        ("`commands pytest`", ["commands", "pytest"], "pytest"),
        ("`commands`, an error", ["commands", error.splitlines()[0]], error.splitlines()[0]),
        ("`decisions`", ["decisions"], None),
        ("`digest`, a month", ["digest", "--since", "2025-11", "--until", "2025-11"], None),
    ):
        grep = median("rg", "-F", "-c", "--", sought, originals, allowed=(0, 1)) if sought else ""
        row(name, median(LORELOG, "--home", home, *words), grep)


if __name__ == "__main__":
    main()
