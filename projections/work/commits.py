"""The commits that sessions made."""

import re
from collections.abc import Iterator
from datetime import datetime

import msgspec

from lorelog.eventlog.patterns import lazy
from lorelog.projections import sql
from lorelog.projections.text import outputs, shell
from lorelog.projections.text.effects import Action
from lorelog.projections.work.session import Session, Use
from lorelog.projections.work.survey import Survey

_NONE_MADE = lazy(
    r"(?m)^(?:nothing to commit|no changes added to commit|nothing added to commit|Already up.to.date|Fast-forward$"
    r"|CONFLICT |fatal: |error: |Aborting)"
)
_MADE = lazy(r"(?m)^Merge made by ")
_ASKS_HASH = lazy(r"""rev-parse (?:--[\w=]+ )*HEAD(?![~^])|--(?:format|pretty)=["']?(?:format:)?["']?%[hH]""")
_BARE_HASH = lazy(r"(?m)^([0-9a-f]{7,64})\r?$")
_LATER_LISTS = 10


class Commit(msgspec.Struct):
    """`hash` is None where git printed none, as for a merge, and no later list of commits shows it."""

    ref: str
    ts: datetime
    chat: str
    project: str | None
    hash: str | None
    branch: str | None
    message: str

    @property
    def subject(self) -> str:
        return subject_of(self.message)


def subject_of(message: str) -> str:
    return message.strip().partition("\n")[0].strip()


def _listed_later(survey: Survey, session: Session, use: Use, subject: str) -> str | None:
    """Its hash: beside its subject in its own output, alone there, or in a list of this session or its parent."""
    for found, text in outputs.commits_listed(use.output.text):
        if text == subject:
            return found
    is_last = subject == subject_of(use.call.commit_messages[-1])
    is_asked = _ASKS_HASH.search(use.call.command, max(use.call.command.rfind(subject), 0))
    if is_last and is_asked and (alone := _BARE_HASH.findall(use.output.text)):
        return str(alone[-1])
    for one in dict.fromkeys([session, survey.session(survey.family.root(session.ref))]):
        steps = one.steps[use.step.position + 1 :] if one is session else one.steps
        later = [step for step in steps if step.does(Action.history) and step.ts >= use.step.ts][:_LATER_LISTS]
        for listing in map(one.use, later):
            # With namesakes in one list, there is no telling which is this one.
            if len(hashes := {h for h, text in outputs.commits_listed(listing.output.text) if text == subject}) == 1:
                return hashes.pop()
    return None


def _is_quiet(use: Use) -> bool:
    """Otherwise git would have named the commit, had it made one."""
    committing = [step for step in use.call.steps if shell.commit_message(step) is not None]
    is_told_to = any(re.fullmatch(r"-[a-z]*q[a-z]*|--quiet", word) for step in committing for word in step.words)
    is_cut = any(step.redirections for step in committing) or re.search(r"(?m)^ \d+ files? changed", use.output.text)
    return is_told_to or bool(is_cut) or not use.output.text.strip()


def made_by(survey: Survey, session: Session, use: Use) -> Iterator[Commit]:
    call = use.call
    if not use.has_run:
        return
    where = use.item.ref, sql.moment(use.item.ts), session.ref, survey.projects.of(session.ref)
    for found, subject in call.reported_commits:
        yield Commit(*where, found, None, subject)
    may_commit = call.action == Action.job or (call.command and not shell.only_shows(call.steps))
    messages = [] if call.reported_commits else call.commit_messages
    shown = [one for one in outputs.commits_made(use.output.text) if may_commit and (messages or one.is_counted)]
    for one in shown:
        # git prints the whole first paragraph as the subject.
        given = next((text for text in messages if text and one.subject.startswith(subject_of(text))), one.subject)
        yield Commit(*where, one.hash, one.branch, given)
    if shown or use.output.is_running:
        return
    for message in filter(None, messages):
        found_hash = _listed_later(survey, session, use, subject_of(message))
        is_refused = use.failed or _NONE_MADE.search(use.output.text)
        if _MADE.search(use.output.text) or (not is_refused and (found_hash or _is_quiet(use))):
            yield Commit(*where, found_hash, None, message)


def listed(survey: Survey, *, by_chat: bool = False) -> Iterator[Commit]:
    """Latest first."""
    for session, use in survey.doing(Action.commit, by_chat=by_chat):
        yield from reversed(list(made_by(survey, session, use)))
