"""One AI session as steps: each call with its result, and each request with what followed it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec

from lorelog.eventlog import dialogue
from lorelog.projections import sql
from lorelog.projections.queries.view import Item, View
from lorelog.projections.tables import work
from lorelog.projections.text import calls, outputs, paths, prompts
from lorelog.projections.text.content import Kind
from lorelog.projections.text.effects import Action, Touch

# No file has a longer path, and the time to place one in its project grows with the square of its length.
_LONGEST_PATH = 1024
_SHELL_OUTPUT = ("<bash-stdout>", "<bash-stderr>", "<user_shell_command>")


class Step(msgspec.Struct, gc=False):
    """An item without its text. `actions` are those of `Action`, and `replies_to` is the key of a call."""

    position: int
    id: int
    key: int
    ts: int
    kind: int
    role: str
    actions: int
    replies_to: int | None

    def does(self, actions: int) -> bool:
        return bool(self.actions & int(actions))

    def is_said_by(self, role: str) -> bool:
        return self.kind == Kind.text and self.role == role


class Use(msgspec.Struct):
    """A call, and what came of it. `replies` are the user's words about it: answers, or a reason to reject it."""

    step: Step
    item: Item
    call: calls.Call
    results: list[Item]
    replies: list[Item]
    output: outputs.Output

    @property
    def is_rejected(self) -> bool:
        has_reason = bool(self.replies) and self.call.action != Action.question
        return has_reason or dialogue.is_rejection(self.output.text)

    @property
    def has_run(self) -> bool:
        return self.output.has_run and not self.is_rejected

    @property
    def failed(self) -> bool | None:
        """None if the session does not tell."""
        told = next((one.details.failed for one in reversed(self.results) if one.details.failed is not None), None)
        if told or self.output.code is not None:
            return told or self.output.code != 0
        if told is None and self.call.command and self.output.ends_in_failure:
            return True
        return None if self.output.is_running else told


class Exchange(msgspec.Struct):
    """A request, and the steps up to the next one. Thanks and nods do not end it."""

    request: Item | None
    steps: Sequence[Step]


class Session:
    """Texts are loaded when they are asked for, so a long session costs little more than its list of steps."""

    def __init__(self, view: View, ref: str) -> None:
        self.view = view
        self.ref = ref
        self.folder = view.mark("project", ref) or ""
        query = f"""
            SELECT i.id, i.key, i.ts, i.kind, iif(s.name = ?2, 'agent', s.role),
                coalesce((SELECT sum(DISTINCT action) FROM work WHERE item = i.id), 0),
                (SELECT name FROM work WHERE item = i.id AND action = {Action.reply:d})
            FROM items i LEFT JOIN senders s ON s.id = i.sender
            WHERE i.chat = (SELECT id FROM chats WHERE ref = ?1) AND i.kind != {Kind.reasoning:d} AND {view.visible}
            ORDER BY i.ts, i.seq, i.key"""
        rows = sql.rows(view.db, query, ref, dialogue.PARENT_AGENT)
        self.steps = [Step(position, *row) for position, row in enumerate(rows)]
        self.by_id = {step.id: step for step in self.steps}

    def item(self, step: Step) -> Item:
        return self.view.items("i.id = ?", step.id)[0]

    @cached_property
    def _calls(self) -> dict[int, Step]:
        """The call of each result or reply, by its id. The later output of a running command belongs to that."""
        found, of_jobs = self._direct_calls(), [step for step in self.steps if step.does(Action.job)]
        if not of_jobs:
            return found
        ids = sql.listed(step.id for step in of_jobs)
        query = f"SELECT item, name FROM work WHERE item IN {ids} AND +action = {Action.job:d}"
        names, started, polled = dict(sql.rows(self.view.db, query)), dict[int, Step](), dict[int, Step]()
        for step in of_jobs:
            if step.id in found and found[step.id].does(Action.command):
                started[names[step.id]] = found[step.id]
            elif step.kind == Kind.tool_call and names[step.id] in started:
                polled[step.id] = started[names[step.id]]
        return {answer: polled.get(call.id, call) for answer, call in found.items()}

    def _direct_calls(self) -> dict[int, Step]:
        """An older log does not name the call of a result, so the order tells."""
        by_key = {step.key: step for step in self.steps if step.kind == Kind.tool_call}
        found = {step.id: by_key[step.replies_to] for step in self.steps if step.replies_to in by_key}
        answered = {call.id for call in found.values()}
        found |= self._typed_outputs()
        waiting: list[Step] = []
        results: list[Step] = []
        for step in [*self.steps, None]:
            if step and step.kind == Kind.tool_result:
                results += [] if step.replies_to else [step]
                continue
            if results and waiting:
                # An empty result was not kept, so the latest calls are the ones that were answered.
                latest = waiting[-len(results) :]
                found |= {result.id: latest[min(n, len(latest) - 1)] for n, result in enumerate(results)}
            if results or (step and step.is_said_by("user") and not step.replies_to):
                waiting, results = [], []
            if step and step.kind == Kind.tool_call and step.id not in answered:
                waiting.append(step)
        return found

    def _typed_outputs(self) -> dict[int, Step]:
        """What a command of the user's printed follows it as context."""
        found = {}
        for step in self._prompts:
            for later in self.steps[step.position + 1 : step.position + 3] if step.does(Action.command) else ():
                if later.kind != Kind.context or not self.item(later).text.startswith(_SHELL_OUTPUT):
                    break
                found[later.id] = step
        return found

    @cached_property
    def _answers(self) -> dict[int, list[Step]]:
        found = defaultdict(list)
        for step in self.steps:
            if step.id in self._calls:
                found[self._calls[step.id].id].append(step)
        return found

    def call_of(self, step: Step) -> Step:
        """Any other step stands for itself."""
        return self._calls.get(step.id, step)

    def use(self, step: Step) -> Use:
        item = self.item(step)
        may_be_call = item.kind != Kind.text or (step.role == "user" and self.view.catalog.is_agent(item.source))
        call = (may_be_call and work.call_in(item.source, item.kind, item.text)) or calls.Call("")
        answers = list(map(self.item, self._answers.get(step.id, ())))
        results = [one for one in answers if one.kind != Kind.text]
        read = [outputs.read(one.text) for one in results]
        code = next((one.code for one in reversed(read) if one.code is not None), None)
        output = outputs.Output("\n".join(one.text for one in read), code)
        return Use(step, item, call, results, [one for one in answers if one.kind == Kind.text], output)

    def uses(self, actions: int, steps: Sequence[Step] | None = None) -> Iterator[Use]:
        """Of the calls that do one of these, or whose results do."""
        marked = (self.call_of(step) for step in (self.steps if steps is None else steps) if step.does(actions))
        return map(self.use, {step.id: step for step in marked}.values())

    def touches(self, use: Use) -> list[Touch]:
        """With whole paths. A line of several commands may have done its work before one of them failed."""
        has_done_nothing = not use.has_run or (use.failed and len(use.call.steps) < 2)
        found = [] if has_done_nothing else [one for one in use.call.touches if len(one.path) <= _LONGEST_PATH]
        return [msgspec.structs.replace(touch, path=self.whole(touch.path)) for touch in found]

    def whole(self, path: str) -> str:
        return path if paths.is_under(path, self.folder) else paths.joined(self.folder, path)

    @cached_property
    def _prompts(self) -> list[Step]:
        """An agent's prompts count only in a subagent's own chat, and not where a tool writes them into the user's."""
        own = [step for step in self.steps if step.is_said_by("user") and not step.replies_to]
        return own or [step for step in self.steps if step.is_said_by("agent")]

    def _until_next_prompt(self, number: int) -> Sequence[Step]:
        end = self._prompts[number + 1].position if number + 1 < len(self._prompts) else len(self.steps)
        return self.steps[self._prompts[number].position : end]

    def _exchanges_back(self, before: int) -> Iterator[Exchange]:
        """Latest first, from those that start before the prompt with this number."""
        later: list[Step] = []
        for number in reversed(range(before)):
            prompt, steps = self.item(self._prompts[number]), self._until_next_prompt(number)
            has_worked = any(step.kind == Kind.tool_call for step in steps)
            is_answered = has_worked or any(step.is_said_by("assistant") for step in steps)
            if prompts.is_thanks(prompt.text) and not prompt.details.attachments:
                later = [*steps, *later] if has_worked else later
            elif prompts.is_nod(prompt.text) and number:
                later = [*steps, *later]
            elif is_answered or not prompts.is_for_the_tool(prompt.text):
                yield Exchange(prompt, [*steps, *later])
                later = []
        opening = [*self.steps[: self._prompts[0].position if self._prompts else None], *later]
        if any(step.kind == Kind.tool_call or step.is_said_by("assistant") for step in opening):
            yield Exchange(None, opening)

    def last_exchanges(self) -> Iterator[Exchange]:
        """Latest first."""
        return self._exchanges_back(len(self._prompts))

    @cached_property
    def exchanges(self) -> list[Exchange]:
        return list(self.last_exchanges())[::-1]

    def request_at(self, ts: int, step: Step | None = None) -> Item | None:
        """The request that led to a step of this session or, without one, that stood at a time."""
        if step:
            before = bisect_right(self._prompts, step.position, key=lambda prompt: prompt.position)
        else:
            before = bisect_right(self._prompts, ts, key=lambda prompt: prompt.ts)
        return next((exchange.request for exchange in self._exchanges_back(before)), None)

    def prompt_after(self, step: Step) -> Item | None:
        """What the user said next, if no other call came between."""
        for later in self.steps[step.position + 1 : step.position + 20]:
            if later.is_said_by("user") and not later.replies_to:
                return self.item(later)
            if later.kind == Kind.tool_call and later.ts > max(
                one.ts for one in [step, *self._answers.get(step.id, ())]
            ):
                break
        return None
