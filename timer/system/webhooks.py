"""Posting a notification to ntfy, or to a plain JSON webhook.

Whoever has the URL can post there, and often read too. So no part of it is ever put in an error,
and neither is any text of the server's, which may repeat it.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote_to_bytes, urlencode, urlsplit

from timer.core.delivery import Attempt

if TYPE_CHECKING:
    from timer.core.vocabulary import Settings
    from timer.system.notifications import Notification

TIMEOUT_SECONDS = 10
_MOST_NTFY_BYTES = 4000  # It makes an attachment of anything over 4,096.


def post(settings: Settings, note: Notification) -> Attempt:
    import http.client  # It loads OpenSSL, which most daemons have no use for.

    url = urlsplit(settings["notify.url"] or "")
    query, content_type, body = _FORMATS[settings["notify.format"]](note.plain())
    query = "&".join(filter(None, (url.query, query)))
    target = (url.path or "/") + (query and f"?{query}")
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    server = kind(url.hostname or "", url.port or kind.default_port, timeout=TIMEOUT_SECONDS)
    outcome, trouble = "dependency", "cannot be reached"
    try:
        server.connect()
        outcome, trouble = "unknown", "gave no answer"  # From here on, it may have the message.
        server.request("POST", target, body, {"Content-Type": content_type, **_login(url)})
        return _judge(server.getresponse().status)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return Attempt(outcome, f"notify.url {trouble}: {_cause(error)}")
    finally:
        server.close()


def _for_ntfy(note: Notification) -> tuple[str, str, bytes]:
    query = urlencode({"title": note.title})
    whole_characters = note.body.encode()[:_MOST_NTFY_BYTES].decode(errors="ignore")
    return query, "text/plain; charset=utf-8", whole_characters.encode()


def _as_json(note: Notification) -> tuple[str, str, bytes]:
    return "", "application/json", json.dumps({"title": note.title, "message": note.body}).encode()


_FORMATS = {"ntfy": _for_ntfy, "json": _as_json}


def _login(url: SplitResult) -> dict[str, str]:
    import base64

    if url.username is None:
        return {}
    secret = unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return {"Authorization": f"Basic {base64.b64encode(secret).decode()}"}


def _judge(status: int) -> Attempt:
    detail = f"notify.url answered {status}"
    if 200 <= status < 300:
        return Attempt("queued", detail)  # The server has it; whether a phone does is not known.
    if 300 <= status < 400:
        return Attempt("permanent", f"{detail}, a redirect: set it to the final address")
    return Attempt("dependency" if status in (408, 429) or status >= 500 else "permanent", detail)


def _cause(error: Exception) -> str:
    """Not the error's own text: that of a bad certificate names the host."""
    import ssl

    if isinstance(error, TimeoutError):
        return f"timed out after {TIMEOUT_SECONDS:g}s"
    field = "reason" if isinstance(error, ssl.SSLError) else "strerror"
    return getattr(error, field, None) or type(error).__name__
