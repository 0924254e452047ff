"""A scripted model on loopback that keeps every request."""

import json
import threading
import uuid
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import apis

_MARK = "USE-TOOL "
_CONVERSATION_HEADERS = ("thread-id", "x-claude-code-session-id", "x-opencode-session")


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
    """An error in the place of an answer, in a form that hosts take as final."""

    status: int
    reset_at: int | None = None

    @classmethod
    def limit(cls, reset_at):
        return cls(429, int(reset_at))

    @classmethod
    def error(cls, status=400):
        return cls(status)


@dataclass
class Request:
    text: str  # What the user's side has said since the model last spoke.
    result: str | None  # What a tool has given back since then.
    earlier: str  # What the user's side had said before, which tells conversations apart.
    thread: str | None  # The conversation's id, from a host that sends it.
    body: dict
    was_refused: bool = False

    @property
    def is_turn(self):
        """Hosts also ask for titles and the like, but offer no tools for those."""
        return bool(self.body.get("tools"))


def _read(api, body, headers):
    earlier, said, results = [], [], []
    for speaker, text in api.read(body):
        if speaker == apis.MODEL:
            earlier, said, results = earlier + said, [], []
        else:
            (said if speaker == apis.USER else results).append(text)
    thread = next(filter(None, map(headers.get, _CONVERSATION_HEADERS)), None)
    result = "\n".join(results) if results else None
    return Request("\n".join(said), result, "\n".join(earlier), thread, body)


def _obey(request):
    _, mark, rest = request.text.partition(_MARK)
    if mark and request.is_turn:
        return Call(**json.JSONDecoder().raw_decode(rest)[0])
    return "ok"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        api = apis.at(path)
        if api is None:
            self.send_error(404)
            return
        answer = self.server.model.respond(_read(api, json.loads(raw), self.headers))
        if isinstance(answer, Refusal):
            self._refuse(api, answer)
        elif path.endswith(":generateContent"):
            self._send(200, json.dumps(api.whole(answer)))
        else:
            events = "".join(f"{event}\n\n" for event in api.stream(answer, uuid.uuid4().hex))
            self._send(200, events, {"Content-Type": "text/event-stream"})

    def _refuse(self, api, refusal):
        headers, error = {}, {"type": "invalid_request_error"}
        if refusal.reset_at is not None:
            headers, error = api.limit(refusal.reset_at)
        body = {"type": "error", "error": {"message": apis.REFUSED, **error}}
        self._send(refusal.status, json.dumps(body), {"x-should-retry": "false", **headers})

    def _send(self, status, text, headers=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(text)}
        for name, value in {**usual, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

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
