"""Roo Code: tasks in each editor's storage."""

import re
from pathlib import Path

from lorelog.adapters.adapter import Adapter, Sample
from lorelog.adapters.agents.shapes import folders, roo_tasks, signs

SOURCE = "roo"
_EXTENSION = "rooveterinaryinc.roo-cline"
# Cline's requests do not have this field.
_OWN_FIELD = re.compile(r'(?<!\\)\\?"apiProtocol\\?":')


def homes() -> list[Path]:
    return roo_tasks.storages(_EXTENSION)


def recognises(sample: Sample) -> bool:
    path = sample.path
    return roo_tasks.is_task(sample) and (
        _EXTENSION in str(path).lower()
        or path.with_name("history_item.json").exists()
        or bool(_OWN_FIELD.search(sample.head))
    )


ADAPTER = Adapter(
    source=SOURCE,
    kind="agent",
    aliases=("roo-code", "roocode"),
    precedence=signs.PRECEDENCE,
    clients=lambda: roo_tasks.clients(SOURCE, homes(), folders.shared_skills()),
    recognises=recognises,
    accepts=roo_tasks.is_task,
    read=lambda original: roo_tasks.read(original, SOURCE),
    places=lambda: roo_tasks.places(homes()),
    instead=roo_tasks.instead,
    own_folder=roo_tasks.folder,
    companions=lambda path: [path.with_name("history_item.json")],
    belongs=r"history_item\.json|task_metadata\.json",
)
