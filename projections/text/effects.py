"""The words for what a step of an AI session does."""

from enum import IntFlag

import msgspec


class Action(IntFlag):
    read = 1
    edit = 2
    write = 4
    delete = 8
    command = 16
    # A call that may make a commit, or a result that shows one.
    commit = 32
    # A command that lists commits.
    history = 64
    plan = 128
    question = 256
    to_do = 512
    rejection = 1024
    # A result, or the user's words, in reply to a call.
    reply = 2048
    # A result that leaves a command running, or a call that asks for more of its output.
    job = 4096


NOTHING = Action(0)
CHANGES = Action.edit | Action.write | Action.delete
ON_FILES = Action.read | CHANGES


class Touch(msgspec.Struct, frozen=True):
    """An action on a file. `before` is the text that an edit replaced; `after` is its new text, or its patch."""

    action: Action
    path: str
    before: str = ""
    after: str = ""
    is_patch: bool = False
