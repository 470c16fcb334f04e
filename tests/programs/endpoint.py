"""A scripted model on loopback, in the four dialects that the AI tools speak."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

SENT, WRITTEN = 1200, 34
_numbers = count(1)


@dataclass
class Answer:
    text: str
    tool: str = ""
    arguments: dict | str | None = None
    namespace: str = ""


def offered(request):
    """The tools of a request, by name, each with its schema and the namespace that holds it."""
    found, waiting = {}, [(tool, "") for tool in request.get("tools") or []]
    waiting += [(tool, "") for item in request.get("input") or [] for tool in item.get("tools", [])]
    for tool, namespace in waiting:
        tool = tool.get("function", tool)
        if inner := tool.get("functionDeclarations") or tool.get("tools"):
            waiting += [(one, tool.get("name", "")) for one in inner]
        else:
            schema = tool.get("parameters") or tool.get("parametersJsonSchema") or tool.get("input_schema") or {}
            found[tool.get("name") or tool.get("type")] = schema, namespace
    return found


def _chat(answer, number, request):
    said = {"role": "assistant", "content": answer.text}
    if answer.tool:
        call = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        said["tool_calls"] = [{"index": 0, "id": f"call_{number}", "type": "function", "function": call}]
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": SENT, "completion_tokens": WRITTEN, "total_tokens": SENT + WRITTEN}
    end = {"index": 0, "finish_reason": "tool_calls" if answer.tool else "stop"}
    if not request.get("stream"):
        return head | {"object": "chat.completion", "choices": [end | {"message": said}], "usage": usage}
    last = head | {"choices": [end | {"delta": {}}], "usage": usage}
    return [head | {"choices": [{"index": 0, "delta": said}]}, last, "[DONE]"]


def _responses(answer, number, request):
    content = [{"type": "output_text", "text": answer.text, "annotations": []}]
    items = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}]
    call = {"id": f"fc_{number}", "call_id": f"call_{number}"}
    if answer.tool == "tool_search":
        items.append(call | {"type": "tool_search_call", "execution": "client", "arguments": answer.arguments})
    elif answer.tool:
        call |= {"name": answer.tool} | ({"namespace": answer.namespace} if answer.namespace else {})
        items.append(call | {"type": "function_call", "arguments": json.dumps(answer.arguments)})
    usage = {"input_tokens": SENT, "output_tokens": WRITTEN, "total_tokens": SENT + WRITTEN}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        *({"type": "response.output_item.done", "output_index": at, "item": item} for at, item in enumerate(items)),
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _gemini(answer, streams):
    calls = [{"functionCall": {"name": answer.tool, "args": answer.arguments}}] if answer.tool else []
    candidate = {"content": {"role": "model", "parts": [{"text": answer.text}, *calls]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": SENT, "candidatesTokenCount": WRITTEN, "totalTokenCount": SENT + WRITTEN}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return [whole] if streams else whole


def _messages(answer, number, request):
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text})]
    if answer.tool:
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.tool, "input": {}}
        blocks.append((call, {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}))
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    events = [{"type": "message_start", "message": head | {"usage": {"input_tokens": SENT, "output_tokens": 1}}}]
    for index, (block, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    end = {"stop_reason": "tool_use" if answer.tool else "end_turn"}
    events.append({"type": "message_delta", "delta": end, "usage": {"output_tokens": WRITTEN}})
    return [*events, {"type": "message_stop"}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, path = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.path.partition("?")[0]
        if path.endswith(("/chat/completions", "/responses", "/messages")):
            dialect = {"completions": _chat, "responses": _responses, "messages": _messages}[path.rpartition("/")[2]]
            self._send(dialect(self.server.script(request), next(_numbers), request))
        elif path.endswith("enerateContent"):
            self._send(_gemini(self.server.script(request), "stream" in path))
        else:
            self.send_error(404)

    def _send(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if isinstance(reply, list) else "application/json")
        self.end_headers()
        if not isinstance(reply, list):
            self.wfile.write(json.dumps(reply).encode())
            return
        with suppress(ConnectionError):  # a tool may end without waiting for its title
            for event in reply:
                name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
                self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(script):
    """The address of an endpoint that gives each request to `script`, for an `Answer`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script = script
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
