"""A scripted model on loopback that speaks OpenAI's Responses and Anthropic's Messages."""

import json
import threading
import uuid
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MARK = "USE-TOOL "


@dataclass
class Call:
    """A tool call for the model to make. Codex groups an MCP server's tools in a namespace."""

    name: str
    arguments: dict = field(default_factory=dict)
    namespace: str | None = None

    def prompt(self):
        """What to say to the model so that it makes this call."""
        return _MARK + json.dumps(asdict(self))


@dataclass
class Refusal:
    """An error in the place of an answer, in a form that both hosts take as final."""

    status: int
    headers: dict
    openai: dict
    anthropic: dict

    @classmethod
    def limit(cls, reset_at):
        reset = int(reset_at)
        headers = {
            "x-codex-primary-used-percent": "100.0",
            "x-codex-primary-window-minutes": 300,
            "x-codex-primary-reset-at": reset,
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": reset,
        }
        openai = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
        return cls(429, headers, openai, {"type": "rate_limit_error"})

    @classmethod
    def error(cls, status=400):
        return cls(status, {}, *[{"type": "invalid_request_error"}] * 2)


@dataclass
class Request:
    text: str  # What the user's side has said since the model last spoke.
    result: str | None  # What a tool has given back since then.
    thread: str | None
    body: dict
    was_refused: bool = False

    @property
    def is_turn(self):
        """Hosts also ask for titles and the like, but offer no tools for those."""
        return bool(self.body.get("tools"))


def _flatten(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def _read(body, headers):
    said, results = [], []
    for item in body.get("input") or body.get("messages") or ():
        if item.get("role") == "assistant" or item.get("type", "").endswith("_call"):
            said, results = [], []
        elif "output" in item:
            results.append(_flatten(item["output"]))
        elif item.get("role") == "user":
            said.append(_flatten(item["content"]))
            parts = [] if isinstance(item["content"], str) else item["content"]
            results += [_flatten(p.get("content")) for p in parts if p["type"] == "tool_result"]
    thread = headers.get("thread-id") or headers.get("x-claude-code-session-id")
    return Request("\n".join(said), "\n".join(results) if results else None, thread, body)


def _obey(request):
    _, mark, rest = request.text.partition(_MARK)
    if mark and request.is_turn:
        return Call(**json.JSONDecoder().raw_decode(rest)[0])
    return "ok"


def _openai_stream(answer, token):
    if isinstance(answer, Call):
        item = {"type": "function_call", "call_id": f"call_{token}", "name": answer.name}
        item["arguments"] = json.dumps(answer.arguments)
        if answer.namespace:
            item["namespace"] = answer.namespace
    else:
        item = {"type": "message", "id": f"msg_{token}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": answer}]
    response = {"id": f"resp_{token}"}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        ("response.created", {"response": response}),
        ("response.output_item.done", {"item": item}),
        ("response.completed", {"response": {**response, "usage": usage}}),
    ]


def _anthropic_stream(answer, token):
    if isinstance(answer, Call):
        opening = {"type": "tool_use", "id": f"toolu_{token}", "name": answer.name, "input": {}}
        filling = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        opening, filling = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{token}", "type": "message", "role": "assistant", "model": "mock"}
    reason = "tool_use" if isinstance(answer, Call) else "end_turn"
    return [
        ("message_start", {"message": {**message, "content": [], "usage": usage}}),
        ("content_block_start", {"index": 0, "content_block": opening}),
        ("content_block_delta", {"index": 0, "delta": filling}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": reason}, "usage": usage}),
        ("message_stop", {}),
    ]


_STREAMS = {"/v1/responses": _openai_stream, "/v1/messages": _anthropic_stream}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        stream = _STREAMS.get(self.path.partition("?")[0])
        if stream is None:
            self.send_error(404)
            return
        answer = self.server.model.respond(_read(json.loads(raw), self.headers))
        if isinstance(answer, Refusal):
            self._refuse(answer, answer.openai if stream is _openai_stream else answer.anthropic)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in stream(answer, uuid.uuid4().hex):
            data = json.dumps({"type": kind, **fields})
            self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def _refuse(self, refusal, error):
        body = json.dumps({"type": "error", "error": {**error, "message": "The mock refuses."}})
        self.send_response(refusal.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in {**usual, "x-should-retry": "false", **refusal.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.send_error(404)

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # A host that quits in the middle of a turn hangs up.
            pass

    def log_message(self, *details):
        pass


class Model:
    def __init__(self):
        self.requests = []
        self.answer = lambda request: None
        self._arrival = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request):
        with self._arrival:
            self.requests.append(request)
            self._arrival.notify_all()
        answer = self.answer(request)
        request.was_refused = isinstance(answer, Refusal)
        return _obey(request) if answer is None else answer

    def turns(self, words=""):
        """The turns so far that began with these words somewhere in them."""
        return [r for r in self.requests if r.is_turn and r.text and words in r.text]

    def wait_for(self, words, timeout=90):
        """The first such turn."""
        return self._wait(lambda: self.turns(words), f"a turn with {words!r}", timeout)

    def wait_for_result(self, words="", timeout=90):
        """The first tool result with these words in it."""

        def results():
            return [r.result for r in self.requests if r.result is not None and words in r.result]

        return self._wait(results, f"a tool result with {words!r}", timeout)

    def _wait(self, find, what, timeout):
        with self._arrival:
            found = self._arrival.wait_for(find, timeout)
            seen = [(r.text[-300:], r.result and r.result[-600:]) for r in self.requests]
        assert found, f"the model never got {what}, only {seen}"
        return found[0]
