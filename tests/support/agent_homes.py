"""One short session as each AI tool lays it out in a user's folder. All of them say the same."""

import json
from hashlib import md5

from originals import MARCH, database, iso, lines, write
from systems import native

PROJECT = "/code/shop"
PROMPT = "Why is the till slow?\n\n  Keep <b>this</b> & ёж"
ANSWER = "The index is missing.\n\n#### Next\n> add it"
ARGUMENTS = {"command": "make bench"}
OUTPUT = "no rule for bench"
MS = MARCH * 1000
EDITOR = native(".config/Code/User")


def text(words):
    return {"type": "text", "text": words}


def pi_entry(number, role, content, **more):
    message = {"role": role, "content": content, **more}
    return {"type": "message", "id": f"e{number}", "timestamp": iso(MARCH + number), "message": message}


def pi_entries(name="s1"):
    call = {"type": "toolCall", "id": "c1", "name": "bash", "arguments": ARGUMENTS}
    return [
        {"type": "session", "version": 3, "id": name, "timestamp": iso(MARCH), "cwd": PROJECT},
        {"type": "model_change", "id": "m"},
        pi_entry(1, "user", [text(PROMPT)]),
        pi_entry(2, "assistant", [call], model="m1", usage={"input": 70, "output": 5, "cacheRead": 30}),
        pi_entry(3, "toolResult", [text(OUTPUT)], toolCallId="c1", isError=True),
        pi_entry(4, "assistant", [text(ANSWER)]),
    ]


def pi(user):
    return write(user / ".pi/agent/sessions/--code-shop--/2026-03-14T09-00-00-000Z_s1.jsonl", lines(*pi_entries()))


def openclaw(user):
    return write(user / ".openclaw/agents/main/sessions/s1.jsonl", lines(*pi_entries()))


def openclaw_database(user):
    return database(
        user / ".openclaw/agents/main/agent/openclaw-agent.sqlite",
        """CREATE TABLE transcript_events(session_id, seq, event_json, created_at, event_zstd);
        CREATE TABLE session_windows(session_id, session_key, created_at, spawned_by);
        CREATE TABLE conversations(id); CREATE TABLE auth_profile_store(store_json)""",
        transcript_events=[("s1", n, entry, MS + n, None) for n, entry in enumerate(pi_entries())],
        session_windows=[("s1", "agent:main:main", MS, None)],
        auth_profile_store=[("sk-hush",)],
    )


def qwen_record(number, kind, *parts, session="s1", **more):
    about = {"uuid": f"{number:036}", "parentUuid": None, "sessionId": session, "timestamp": iso(MARCH + number)}
    return {**about, "type": kind, "cwd": PROJECT, "gitBranch": "till", "message": {"parts": list(parts)}, **more}


def qwen_code(user):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 5, "cachedContentTokenCount": 30}
    call = {"functionCall": {"id": "c1", "name": "bash", "args": ARGUMENTS}}
    records = [
        qwen_record(1, "user", {"text": PROMPT}),
        qwen_record(2, "assistant", call, model="m1", usageMetadata=usage),
        qwen_record(3, "tool_result", {"functionResponse": {"id": "c1", "response": {"error": OUTPUT}}}),
        qwen_record(4, "assistant", {"text": ANSWER[:9]}, {"text": ANSWER[9:]}),
    ]
    return write(user / ".qwen/projects/-code-shop/chats/s1.jsonl", lines(*records))


def copilot_event(number, kind, **data):
    return {"type": kind, "data": data, "id": f"e{number}", "timestamp": iso(MARCH + number)}


def copilot(user):
    usage = {"inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 30}
    call = {"toolCallId": "c1", "name": "bash", "arguments": ARGUMENTS}
    events = [
        copilot_event(0, "session.start", sessionId="s1", context={"cwd": PROJECT, "branch": "till"}),
        copilot_event(1, "user.message", content=PROMPT, transformedContent=f"<now/>{PROMPT}"),
        copilot_event(2, "assistant.message", content="", toolRequests=[call]),
        copilot_event(3, "tool.execution_start", toolCallId="c1", toolName="bash", arguments=ARGUMENTS),
        copilot_event(4, "tool.execution_complete", toolCallId="c1", success=False, error={"message": OUTPUT}),
        copilot_event(5, "assistant.message", content=ANSWER),
        copilot_event(6, "session.shutdown", modelMetrics={"m1": {"usage": usage}}),
    ]
    write(user / ".copilot/session-state/s1/workspace.yaml", "name: 'Till: slow'\n")
    write(user / ".copilot/session-state/s1/checkpoints/index.md", "# Checkpoints")
    return write(user / ".copilot/session-state/s1/events.jsonl", lines(*events))


def _vscode(user, name, content):
    write(user / EDITOR / "workspaceStorage/9f/workspace.json", {"folder": f"file://{PROJECT}"})
    return write(user / EDITOR / "workspaceStorage/9f/chatSessions" / name, content)


_DETAILS = {"input": json.dumps(ARGUMENTS), "output": [{"value": OUTPUT}], "isError": True}
_TOOL = {"kind": "toolInvocationSerialized", "toolId": "bash", "toolCallId": "c1", "resultDetails": _DETAILS}
_REQUEST = {"requestId": "r1", "timestamp": MS, "message": {"text": PROMPT}}
_CHAT = {"version": 3, "sessionId": "s1", "creationDate": MS}


def vscode(user):
    response = [_TOOL, {"value": ANSWER[:9]}, {"kind": "undoStop"}, {"value": ANSWER[9:]}]
    return _vscode(user, "s1.json", _CHAT | {"requests": [_REQUEST | {"response": response}]})


def vscode_log(user):
    changes = [
        {"kind": 0, "v": _CHAT | {"requests": []}},
        {"kind": 2, "k": ["requests"], "v": [_REQUEST]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [_TOOL, {"value": ANSWER[:9]}]},
        {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": ANSWER}], "i": 1},
        {"kind": 1, "k": ["customTitle"], "v": "Till"},
    ]
    return _vscode(user, "s1.jsonl", lines(*changes))


def aider(user):
    typed = "".join(f"#### {line}  \n" for line in PROMPT.split("\n"))
    banner = "> aider --api-key x=sk-hush  \n> Model: m1 with diff edit format  \n"
    history = f"\n# aider chat started at 2026-03-14 09:00:00\n\n{banner}\n{typed}\n{ANSWER}\n\n"
    tokens = "> Tokens: 100 sent, 30 cache hit, 5 received.\nCost: $0.01 message.  \n"
    return write(user / "code/shop/.aider.chat.history.md", history + tokens)


def _goose_messages():
    call = {"status": "success", "value": {"name": "bash", "arguments": ARGUMENTS}}
    return [
        ("user", [text(PROMPT)]),
        ("assistant", [{"type": "toolRequest", "id": "c1", "toolCall": call}]),
        ("user", [{"type": "toolResponse", "id": "c1", "toolResult": {"status": "error", "error": OUTPUT}}]),
        ("assistant", [text(ANSWER)]),
    ]


def goose(user):
    return database(
        user / native(".local/share/goose/sessions/sessions.db"),
        """CREATE TABLE sessions(id, name, working_dir);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, message_id, session_id, role, content_json, created_timestamp)""",
        sessions=[("s1", "Till", PROJECT)],
        messages=[(n, f"m{n}", "s1", r, json.dumps(c), MARCH + n) for n, (r, c) in enumerate(_goose_messages())],
    )


def goose_file(user):
    messages = [{"role": role, "created": MARCH + n, "content": c} for n, (role, c) in enumerate(_goose_messages())]
    about = {"working_dir": PROJECT, "description": "Till"}
    return write(user / native(".local/share/goose/sessions/s1.jsonl"), lines(about, *messages))


_CALL = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": json.dumps(ARGUMENTS)}}
OPENAI = [
    {"role": "user", "content": PROMPT},
    {"role": "assistant", "content": None, "tool_calls": [_CALL]},
    {"role": "tool", "content": OUTPUT, "tool_call_id": "c1"},
    {"role": "assistant", "content": ANSWER},
]


def hermes_row(when, role, content, tool_calls=None, tool_call_id=None, session="s1"):
    return None, session, role, content, tool_calls and json.dumps(tool_calls), tool_call_id, MARCH + when


def hermes(user):
    return database(
        user / native(".hermes/profiles/work/state.db"),
        """CREATE TABLE sessions(id, source, title, cwd, parent_session_id, started_at);
        CREATE TABLE messages(id, session_id, role, content, tool_calls, tool_call_id, timestamp)""",
        sessions=[("s1", "cli", "Till", PROJECT, None, MARCH)],
        messages=[hermes_row(n, **one) for n, one in enumerate(OPENAI)],
    )


def hermes_file(user):
    return write(user / native(".hermes/profiles/work/sessions/s1.jsonl"), lines({"role": "session_meta"}, *OPENAI))


def hermes_snapshot(user):
    about = {"session_id": "s1", "platform": "cli", "session_start": iso(MARCH)}
    return write(user / native(".hermes/profiles/work/sessions/session_s1.json"), about | {"messages": OPENAI})


def kimi_step(number, kind, **event):
    return {"type": "context.append_loop_event", "event": {"type": kind, **event}, "time": MS + number}


def kimi_message(number, words, **more):
    message = {"role": "user", "content": [text(words)], **more}
    return {"type": "context.append_message", "message": message, "time": number and MS + number}


def kimi(user):
    usage = {"inputOther": 70, "output": 5, "inputCacheRead": 30}
    records = [
        {"type": "metadata", "protocol_version": "1.4", "created_at": MS},
        kimi_message(1, PROMPT),
        kimi_step(2, "tool.call", toolCallId="c1", name="bash", args=ARGUMENTS),
        kimi_step(3, "tool.result", toolCallId="c1", result={"output": OUTPUT, "isError": True}),
        {"type": "usage.record", "model": "m1", "usage": usage, "time": MS + 3},
        kimi_step(4, "content.part", part=text(ANSWER[:9])),
        kimi_step(5, "content.part", part=text(ANSWER[9:])),
        kimi_step(6, "step.end"),
        {"type": "agent.message.appended", "message": {"message": {"role": "assistant", "content": [text(ANSWER)]}}},
        {"type": "agent.turn.ended", "outcome": "done"},
    ]
    write(user / ".kimi-code/sessions/wd_shop/s1/state.json", {"title": "Till", "cwd": PROJECT})
    return write(user / ".kimi-code/sessions/wd_shop/s1/agents/main/wire.jsonl", lines(*records))


def _kimi_group(user):
    write(user / ".kimi/kimi.json", {"work_dirs": [{"path": PROJECT}]})
    return user / ".kimi/sessions" / md5(PROJECT.encode()).hexdigest()


def kimi_wire(number, kind, **payload):
    return {"timestamp": MARCH + number + 0.25, "message": {"type": kind, "payload": payload}}


def kimi_cli(user):
    arguments = json.dumps(ARGUMENTS)
    records = [
        {"type": "metadata", "protocol_version": "1.7"},
        kimi_wire(1, "TurnBegin", user_input=PROMPT),
        kimi_wire(2, "ToolCall", id="c1", function={"name": "bash", "arguments": arguments[:5]}),
        kimi_wire(3, "ToolCallPart", arguments_part=arguments[5:]),
        kimi_wire(4, "ToolResult", tool_call_id="c1", return_value={"is_error": True, "output": OUTPUT}),
        kimi_wire(5, "ContentPart", **text(ANSWER[:9])),
        kimi_wire(6, "ContentPart", **text(ANSWER[9:])),
    ]
    write(_kimi_group(user) / "s1/context.jsonl", lines({"role": "_checkpoint"}, *OPENAI))
    return write(_kimi_group(user) / "s1/wire.jsonl", lines(*records))


def kimi_context(user):
    return write(_kimi_group(user) / "s1.jsonl", lines({"role": "_checkpoint"}, *OPENAI))


def _task(user, extension):
    shown = [
        {"say": "text", "text": PROMPT},
        {"say": "api_req_started", "text": json.dumps({"tokensIn": 100, "tokensOut": 5, "cacheReads": 30})},
        {"ask": "command", "text": "make bench"},
        {"say": "error", "text": OUTPUT},
        {"say": "completion_result", "text": ANSWER},
    ]
    folder = user / EDITOR / "globalStorage" / extension / "tasks/s1"
    write(folder / "history_item.json", {"id": "s1", "ts": MS, "workspace": PROJECT})
    write(folder / "api_conversation_history.json", _SENT)
    return write(folder / "ui_messages.json", [{"ts": MS + n, "type": "say", **one} for n, one in enumerate(shown)])


_USE = {"type": "tool_use", "id": "c1", "name": "bash", "input": ARGUMENTS}
_FAILURE = {"type": "tool_result", "tool_use_id": "c1", "content": OUTPUT, "is_error": True}
_SENT = [
    {
        "role": "user",
        "content": [text(f"<task>\n{PROMPT}\n</task>"), text("<environment_details>x</environment_details>")],
    },
    {"role": "assistant", "content": [_USE]},
    {"role": "user", "content": [_FAILURE]},
    {"role": "assistant", "content": [text(ANSWER)]},
]


def roo(user):
    return _task(user, "rooveterinaryinc.roo-cline")


def roo_sent(user):
    roo(user).unlink()
    return next(user.rglob("api_conversation_history.json"))


def kilo(user):
    return _task(user, "kilocode.kilo-code")


def kilo_database(user):
    tool = {"type": "tool", "tool": "bash", "callID": "c1"}
    tool["state"] = {"status": "error", "input": ARGUMENTS, "error": OUTPUT}
    return database(
        user / ".local/share/kilo/kilo.db",
        """CREATE TABLE session(id, title, directory, time_created);
        CREATE TABLE message(id, session_id, time_created, data);
        CREATE TABLE part(id, message_id, session_id, data)""",
        session=[("s1", "Till", PROJECT, MS)],
        message=[("m1", "s1", MS, {"role": "user"}), ("m2", "s1", MS + 1, {"role": "assistant"})],
        part=[("p1", "m1", "s1", text(PROMPT)), ("p2", "m2", "s1", tool), ("p3", "m2", "s1", text(ANSWER))],
    )


def antigravity(user):
    call = {"name": "bash", "args": {"command": json.dumps("make bench")}}
    typed = f"<USER_REQUEST>\n{PROMPT}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\nnoon\n</ADDITIONAL_METADATA>"
    steps = [
        {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": typed},
        {"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": [call]},
        {"source": "MODEL", "type": "RUN_COMMAND", "status": "ERROR", "content": OUTPUT},
        {"source": "MODEL", "type": "PLANNER_RESPONSE", "content": ANSWER},
    ]
    home = user / ".gemini/antigravity-cli"
    write(home / "cache/last_conversations.json", {PROJECT: "s1"})
    write(home / "brain/s1/task.md", "- [ ] till")
    numbered = [{"step_index": n, "created_at": iso(MARCH + n), **step} for n, step in enumerate(steps)]
    return write(home / "brain/s1/.system_generated/logs/transcript.jsonl", lines(*numbered))


def grok_update(number, kind, **update):
    return {"timestamp": MARCH + number, "params": {"update": {"sessionUpdate": kind, **update}}}


def grok_history(user):
    folder = user / ".grok/sessions/%2Fcode%2Fshop/s1"
    write(folder / "summary.json", {"info": {"id": "s1", "cwd": PROJECT}, "head_branch": "till"})
    return write(folder / "chat_history.jsonl", lines(*OPENAI))


def grok(user):
    usage = {"modelUsage": {"m1": {"inputTokens": 100, "outputTokens": 5, "cachedReadTokens": 30}}}
    updates = [
        grok_update(1, "user_message_chunk", content=text(PROMPT)),
        grok_update(2, "tool_call", toolCallId="c1", title="bash"),
        grok_update(2, "tool_call_update", toolCallId="c1", title="Run it", rawInput=ARGUMENTS),
        grok_update(2, "tool_call_update", toolCallId="c1", status="failed", content=[{"content": text(OUTPUT)}]),
        grok_update(3, "agent_message_chunk", content=text(ANSWER[:9])),
        grok_update(4, "agent_message_chunk", content=text(ANSWER[9:])),
        grok_update(5, "turn_completed", prompt_id="p1", usage=usage),
    ]
    return write(grok_history(user).with_name("updates.jsonl"), lines(*updates))


def amp(user):
    result = {"type": "tool_result", "toolUseID": "c1", "run": {"status": "error", "error": {"message": OUTPUT}}}
    usage = {"model": "m1", "inputTokens": 70, "outputTokens": 5, "cacheReadInputTokens": 30}
    messages = [
        {"role": "user", "content": [text(PROMPT)], "meta": {"sentAt": MS}},
        {"role": "assistant", "content": [_USE], "usage": usage},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": [text(ANSWER)]},
    ]
    trees = [{"uri": f"file://{PROJECT}", "repository": {"ref": "refs/heads/till"}}]
    thread = {"v": 9, "id": "T-s1", "created": MS, "messages": messages, "env": {"initial": {"trees": trees}}}
    return write(user / ".local/share/amp/threads/T-s1.json", thread)


def droid(user):
    reminder = text("<system-reminder>noon</system-reminder>")
    messages = [{"role": "user", "content": [reminder, text(PROMPT)]}, *_SENT[1:]]
    records = [
        {"type": "message", "id": f"m{n}", "timestamp": iso(MARCH + n), "message": m} for n, m in enumerate(messages)
    ]
    usage = {"inputTokens": 70, "outputTokens": 5, "cacheReadTokens": 30}
    write(user / ".factory/sessions/-code-shop/s1.settings.json", {"model": "m1", "tokenUsage": usage})
    start = {"type": "session_start", "id": "s1", "title": "Till", "cwd": PROJECT}
    return write(user / ".factory/sessions/-code-shop/s1.jsonl", lines(start, *records))


def crush(user):
    parts = [
        ("user", "text", {"text": PROMPT}),
        ("assistant", "tool_call", {"id": "c1", "name": "bash", "input": json.dumps(ARGUMENTS), "finished": True}),
        ("tool", "tool_result", {"tool_call_id": "c1", "content": OUTPUT, "is_error": True}),
        ("assistant", "text", {"text": ANSWER}),
    ]
    folder = user / "code/shop/.crush"
    write(user / native(".local/share/crush/projects.json"), {"projects": [{"path": PROJECT, "data_dir": str(folder)}]})
    return database(
        folder / "crush.db",
        """CREATE TABLE sessions(id, parent_session_id, title, created_at);
        CREATE TABLE messages(id, session_id, role, parts, created_at, updated_at)""",
        sessions=[("s1", None, "Till", MARCH)],
        messages=[
            (f"m{n}", "s1", role, json.dumps([{"type": kind, "data": data}]), MARCH + n, MARCH + n)
            for n, (role, kind, data) in enumerate(parts)
        ],
    )


LAYOUTS = {
    "copilot": [copilot, vscode, vscode_log],
    "aider": [aider],
    "goose": [goose, goose_file],
    "qwen-code": [qwen_code],
    "pi": [pi],
    "kimi": [kimi, kimi_cli, kimi_context],
    "roo": [roo, roo_sent],
    "kilo": [kilo, kilo_database],
    "openclaw": [openclaw, openclaw_database],
    "hermes": [hermes, hermes_file, hermes_snapshot],
    "antigravity": [antigravity],
    "grok": [grok, grok_history],
    "amp": [amp],
    "droid": [droid],
    "crush": [crush],
}
SOURCE_OF = {layout: source for source, layouts in LAYOUTS.items() for layout in layouts}
