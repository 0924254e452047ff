"""JSON-RPC and the MCP methods, in the handshake revisions and the stateless one.

Every request gets exactly one answer unless it is cancelled, and nothing else gets any. Requests
run in the order that they arrive, except that a call which may wait gets a thread of its own.
"""

from __future__ import annotations

import json
import threading
from typing import TYPE_CHECKING

from timer import __version__
from timer.commands.operation import failure
from timer.core import inputs
from timer.core.errors import TimerError
from timer.core.wording import did_you_mean, quoted
from timer.mcp.callers import CallingAgent
from timer.mcp.spelling import how_to_reach
from timer.mcp.tools import EVERY_TOOL

if TYPE_CHECKING:
    from collections.abc import Callable

    from timer.core.records import Json
    from timer.mcp.toolbox import Toolbox

    Answer = Callable[[Json | None], None]  # Called once per message; None says nothing.

HANDSHAKE_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS_VERSION = "2026-07-28"
MAX_LINE_BYTES = 8 << 20
MAX_WAITING_CALLS = 64

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
UNSUPPORTED_VERSION = -32022

_META = "io.modelcontextprotocol/"
_IDENTITY = {"name": "timer", "version": __version__}
_VERSIONS = [STATELESS_VERSION, *HANDSHAKE_VERSIONS]


class Refusal(Exception):
    """A request that the protocol does not allow, as opposed to a tool that failed."""

    def __init__(self, code: int, message: str, **more: object) -> None:
        self._error = {"code": code, "message": message, **more}

    def response(self, request_id: object = None) -> Json:
        known = {} if request_id is None else {"id": request_id}  # MCP has no null id.
        return {"jsonrpc": "2.0", **known, "error": self._error}


class Request:
    def __init__(self, message: Json) -> None:
        self.id: str | float = message["id"]
        self.method: str = message["method"]
        self.params = _object(message, "params")
        self.meta = _object(self.params, "_meta")
        self.cancelled = False
        version = self.meta.get(_META + "protocolVersion")
        if version is not None and version not in _VERSIONS:
            facts = {"supported": _VERSIONS, "requested": str(version)}
            raise Refusal(UNSUPPORTED_VERSION, "unsupported protocol version", data=facts)
        self._is_stateless = version == STATELESS_VERSION or self.method == "server/discover"

    def response(self, result: Json) -> Json:
        if self._is_stateless:
            result = {
                **result,
                "resultType": "complete",
                "_meta": {_META + "serverInfo": _IDENTITY},
            }
            if self.method in ("server/discover", "tools/list"):
                result.update(ttlMs=0, cacheScope="private")
        return {"jsonrpc": "2.0", "id": self.id, "result": result}


class Server:
    def __init__(self, toolbox: Toolbox, send: Callable[[bytes], None]) -> None:
        self._toolbox = toolbox
        self._send = send
        self._sending = threading.Lock()
        self._waiting: dict[Request, threading.Thread] = {}
        self._closing = False
        self._client: str | None = None  # Its name, as it gave it in the handshake.

    def receive(self, line: bytes) -> None:
        try:
            message = _parse(line)
        except Refusal as refusal:
            self._write(refusal.response())
            return
        if isinstance(message, list) and message:  # 2025-03-26 has batches.
            answer = self._gatherer(len(message))
            for part in message:
                self._handle(part, answer)
        elif line.strip():
            self._handle(message, self._write)

    def close(self) -> None:
        """Cut the waits short, and let every call that is under way answer."""
        self._closing = True
        for thread in self._waiting.copy().values():
            thread.join()

    def _write(self, response: Json | list[Json] | None) -> None:
        if response:
            line = to_json(response).encode() + b"\n"
            with self._sending:
                self._send(line)

    def _gatherer(self, count: int) -> Answer:
        responses: list[Json | None] = []
        adding = threading.Lock()

        def gather(response: Json | None) -> None:
            with adding:
                responses.append(response)
                if len(responses) == count:
                    self._write([found for found in responses if found])

        return gather

    def _handle(self, message: object, answer: Answer) -> None:
        fields = message if isinstance(message, dict) else {}
        request_id = fields.get("id") if type(fields.get("id")) in (str, int, float) else None
        try:
            if "method" not in fields and fields.keys() & {"result", "error"}:
                answer(None)  # Answering an answer could go on for ever.
            elif fields.get("jsonrpc") != "2.0" or not isinstance(fields.get("method"), str):
                raise Refusal(INVALID_REQUEST, 'a message needs "jsonrpc": "2.0" and a "method"')
            elif "id" not in fields:
                self._notice(fields["method"], fields.get("params"))
                answer(None)
            elif request_id is None:
                raise Refusal(INVALID_REQUEST, "an id must be a string or a number")
            elif (request := Request(fields)).method == "tools/call":
                self._call(request, answer)
            else:
                answer(request.response(self._result(request)))
        except Refusal as refusal:
            answer(refusal.response(request_id))

    def _notice(self, method: str, params: object) -> None:
        if method == "notifications/cancelled" and isinstance(params, dict):
            for request in self._waiting.copy():
                request.cancelled |= request.id == params.get("requestId")

    def _caller(self, request: Request) -> CallingAgent:
        if request.method == "initialize":
            self._client = _name_in(request.params.get("clientInfo"))
        client = _name_in(request.meta.get(_META + "clientInfo")) or self._client
        return CallingAgent(client, request.meta)

    def _result(self, request: Request) -> Json:
        caller = self._caller(request)
        capabilities = {"tools": {}, "experimental": self._toolbox.capabilities}
        about = {"capabilities": capabilities, "instructions": self._toolbox.instructions(caller)}
        if request.method == "initialize":
            asked = request.params.get("protocolVersion")
            version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[0]
            return {"protocolVersion": version, "serverInfo": _IDENTITY, **about}
        if request.method == "server/discover":
            return {"supportedVersions": _VERSIONS, **about}
        if request.method == "tools/list":
            return {"tools": self._toolbox.definitions(caller)}
        if request.method == "ping":
            return {}
        raise Refusal(NO_SUCH_METHOD, f"there is no method {quoted(request.method)}")

    def _call(self, request: Request, answer: Answer) -> None:
        name, tools = str(request.params.get("name")), self._toolbox.tools
        caller = self._caller(request)
        if name not in tools:
            hint = did_you_mean(name, list(tools)) or "see tools/list"
            if other := next((tool for tool in EVERY_TOOL if tool.name == name), None):
                hint = f"run `timer {other.command}` {how_to_reach(name, caller.host_name)}"
            raise Refusal(INVALID_PARAMS, f"there is no tool {quoted(name)}; {hint}")
        tool, arguments = tools[name], _object(request.params, "arguments")

        def is_cancelled() -> bool:
            return request.cancelled or self._closing

        def run() -> None:
            reply = self._toolbox.call(tool, arguments, caller, is_cancelled)
            answer(None if request.cancelled else request.response(_tool_result(reply)))

        def run_aside() -> None:
            try:
                run()
            finally:
                del self._waiting[request]

        if not tool.may_block:
            run()
        elif len(self._waiting) < MAX_WAITING_CALLS:
            thread = self._waiting[request] = threading.Thread(target=run_aside)
            thread.start()
        else:
            busy = TimerError("busy", f"{MAX_WAITING_CALLS} calls are waiting", "let one end first")
            answer(request.response(_tool_result(failure(busy))))


def _parse(line: bytes) -> object:
    if len(line) > MAX_LINE_BYTES:
        raise Refusal(INVALID_REQUEST, f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
    try:
        text = line.decode("utf-8-sig") if line.strip() else "null"
        inputs.check_size("the line", text)
        return json.loads(text, parse_constant=inputs.finite, parse_float=inputs.finite)
    except TimerError as error:
        raise Refusal(INVALID_REQUEST, error.message) from None
    except (ValueError, RecursionError) as error:
        raise Refusal(PARSE_ERROR, f"the line is not valid JSON: {error}") from None


def _object(holder: Json, field: str) -> Json:
    value = holder.get(field)
    if value is not None and not isinstance(value, dict):
        raise Refusal(INVALID_PARAMS, f"{field} must be an object")
    return value or {}


def _name_in(client_info: object) -> str | None:
    name = client_info.get("name") if isinstance(client_info, dict) else None
    return name if isinstance(name, str) else None


def _tool_result(reply: Json) -> Json:
    text = {"type": "text", "text": to_json(reply, ascii_only=False)}
    return {"content": [text], "structuredContent": reply, "isError": not reply["ok"]}


def to_json(value: object, *, ascii_only: bool = True) -> str:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=ascii_only)
    if ascii_only and "\\ud" in text:
        # Half a surrogate pair, as from a label that was not UTF-8, makes hosts drop the line.
        whole = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return json.dumps(json.loads(whole), separators=(",", ":"))
    return text
