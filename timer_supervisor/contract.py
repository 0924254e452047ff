"""What Timer and the supervisor agree on: the hosts, whom an event is for, and how a delivery ends.

Timer imports this, so it imports nothing itself.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Literal

    # Why a turn is refused or only `queued`, where Timer can act on it. `detail` is for people.
    Reason = Literal["host_not_running", "usage_limit", "may_have_arrived"]

HOST_NOT_RUNNING: Reason = "host_not_running"
USAGE_LIMIT: Reason = "usage_limit"
MAY_HAVE_ARRIVED: Reason = "may_have_arrived"
# A host with no queue of its own has an inbox: in this folder, below the state folder, a file
# CONVERSATION.DIGEST.turn for each waiting turn, and CONVERSATION.problem after a failed resume.
FOLDER, TURN_SUFFIX, PROBLEM_SUFFIX = "supervisor", ".turn", ".problem"
# An event may have up to this many, itself included, in `also`. They all go into one turn.
MOST_MERGED = 20
BYPASS_VARIABLE = "TIMER_KEEP_BYPASS"  # The daemon sets it from `wakes.keep_bypass`.
WAKE_VARIABLE = "TIMER_WAKE_COMMAND"  # And this, to the event's `hosts.NAME.wake` as a JSON list.
NO_CONVERSATION_STATUS, LIMITED_STATUS = 67, 75  # How such a command says so, as in sysexits.h.
PLAIN_IDS = "an id begins with a letter or a digit, and has only those and _ . : @ -"
_MAX_ID_CHARACTERS, _MAX_NAME_CHARACTERS = 256, 32


class HostFacts:
    """A row of the table. `name` is that of the host's program, and of its two modules.

    Its refs begin with one of `ref_kinds`, of which Timer writes the first. With `has_inbox`, the
    supervisor has the flags --NAME-waiter and --NAME-retry.

    Its own files are in `folder`, by default ~/.NAME, unless `folder_variable` is set: then they
    are where that says, or in `folder_within` below it. A variable that it lacks is "".
    """

    def __init__(
        self,
        name: str,
        title: str,
        *,
        ref_kinds: tuple[str, ...],
        folder_variable: str,
        folder: str = "",
        folder_within: str = "",
        takes_names: bool = False,
        id_prefix: str = "",
        path_variables: tuple[str, ...] = (),
        conversation_variable: str = "",
        variable_has_id: bool = True,
        root_variable: str = "",
        mcp_clients: tuple[str, ...] = (),
        other_variables: tuple[str, ...] = (),
        has_inbox: bool = False,
        reaches_any_window: bool = False,
        allows_comments: bool = False,
    ) -> None:
        self.name = name
        self.title = title
        self.ref_kinds = ref_kinds
        self.takes_names = takes_names  # In place of a UUID. A first prompt may count as one.
        self.id_prefix = id_prefix  # Where its ids are not UUIDs.
        self.conversation_variable = conversation_variable  # Set in the shell that an agent uses.
        self.variable_has_id = variable_has_id  # Else it only says to ask `Host.caller`.
        self.root_variable = root_variable  # In a sub-agent, the conversation that can be woken.
        self.mcp_clients = mcp_clients  # What it gives an MCP server as `clientInfo.name`.
        # All that tell a program which agent started it.
        self.agent_variables = {conversation_variable, root_variable, *other_variables} - {""}
        self.folder_variable = folder_variable
        self.path_variables = path_variables  # They too move its files, so the service gets them.
        self._folder = folder or f"~/.{name}"
        self._folder_within = folder_within
        self.program_variable = f"TIMER_{name.upper()}_BIN"
        self.has_inbox = has_inbox
        self.reaches_any_window = reaches_any_window  # So `Host.why_unwakeable` need not be asked.
        self.allows_comments = allows_comments  # In the JSON of its settings.

    def ref(self, conversation: object) -> str:
        return f"{self.ref_kinds[0]}:{conversation}"

    def could_have(self, conversation: str) -> bool:
        """Judging only by the form of the id."""
        if self.id_prefix:
            return conversation.startswith(self.id_prefix)
        return self.takes_names or is_uuid(conversation.lower())

    def folder_in(self, env: Mapping[str, str]) -> str:
        """It may begin with a tilde, or be relative."""
        if moved := env.get(self.folder_variable):
            return f"{moved}/{self._folder_within}" if self._folder_within else moved
        if self._folder.startswith("~/.config/") and (config := env.get("XDG_CONFIG_HOME")):
            return config + self._folder.removeprefix("~/.config")
        return self._folder


_TABLE = (
    HostFacts(
        "codex",
        "Codex",
        ref_kinds=("thread", "session"),
        takes_names=True,
        reaches_any_window=True,
        conversation_variable="CODEX_THREAD_ID",
        folder_variable="CODEX_HOME",
        root_variable="CODEX_SESSION_ID",
        mcp_clients=("codex-mcp-client",),
    ),
    HostFacts(
        "claude",
        "Claude Code",
        ref_kinds=("claude",),
        conversation_variable="CLAUDE_CODE_SESSION_ID",
        folder_variable="CLAUDE_CONFIG_DIR",
        mcp_clients=("claude-code",),
        other_variables=(
            *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"),
            *("CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_MESSAGING_SOCKET"),
        ),
        has_inbox=True,
    ),
    HostFacts(
        "opencode",
        "OpenCode",
        ref_kinds=("opencode",),
        id_prefix="ses_",
        conversation_variable="OPENCODE_SESSION_ID",
        folder_variable="OPENCODE_CONFIG_DIR",
        folder="~/.config/opencode",
        path_variables=("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
        mcp_clients=("opencode",),
        allows_comments=True,
    ),
    HostFacts(
        "copilot",
        "Copilot CLI",
        ref_kinds=("copilot",),
        conversation_variable="COPILOT_AGENT_SESSION_ID",
        folder_variable="COPILOT_HOME",
        mcp_clients=("copilot-cli",),
        allows_comments=True,
        has_inbox=True,
    ),
    HostFacts(
        "pi",
        "pi",
        ref_kinds=("pi",),
        conversation_variable="PI_SESSION_ID",
        folder_variable="PI_CODING_AGENT_DIR",
        folder="~/.pi/agent",
        path_variables=("PI_CODING_AGENT_SESSION_DIR",),
        mcp_clients=("pi",),
        other_variables=("PI_SESSION_FILE", "PI_CODING_AGENT"),
        has_inbox=True,
    ),
    HostFacts(
        "gemini",
        "Gemini CLI",
        ref_kinds=("gemini",),
        conversation_variable="GEMINI_CLI",
        variable_has_id=False,
        folder_variable="GEMINI_CLI_HOME",
        folder_within=".gemini",
        mcp_clients=("gemini-cli-mcp-client",),
        allows_comments=True,
        has_inbox=True,
    ),
)
HOSTS = {host.name: host for host in _TABLE}
AGENT_VARIABLES = frozenset(variable for host in _TABLE for variable in host.agent_variables)
ROUTES = {kind: host for host in _TABLE for kind in host.ref_kinds}
REF_KINDS = (*ROUTES, "task")  # A task's ref is a note for workers, and wakes no host.


def can_be_configured(name: str) -> bool:
    """Whether the config could have a host of this name, which is also the kind of its refs."""
    is_word = name.isascii() and name.replace("-", "").replace("_", "").isalnum()
    is_name = is_word and name[0].isalpha() and name.islower() and len(name) <= _MAX_NAME_CHARACTERS
    return is_name and name not in HOSTS and name not in REF_KINDS


def is_plain_id(text: str) -> bool:
    """A model chooses the id, and a configured command may make it a path or a word for a shell."""
    return text.isascii() and text[:1].isalnum() and all(c.isalnum() or c in "_.:@-" for c in text)


def is_uuid(text: str) -> bool:
    lengths = [len(group) for group in text.split("-")]
    return lengths == [8, 4, 4, 4, 12] and not text.strip("0123456789abcdef-")


def facts_of(name: str) -> HostFacts:
    """A row of the table, or one for a host of the config's."""
    return HOSTS.get(name) or HostFacts(name, name, ref_kinds=(name,), folder_variable="")


def host_of_kind(kind: str) -> HostFacts:
    return ROUTES.get(kind) or facts_of(kind)


class Route:
    """The conversation that is to be woken."""

    def __init__(self, kind: str, conversation: object) -> None:
        if not (isinstance(conversation, str) and conversation.strip()):
            raise Misaddressed("route references must be non-empty strings")
        if len(conversation) > _MAX_ID_CHARACTERS or not conversation.isprintable():
            raise Misaddressed(f"{conversation[:80]!r} is too long or garbled to name a {kind}")
        if kind not in ROUTES and not is_plain_id(conversation):
            raise Misaddressed(f"hosts.{kind}.wake cannot get {conversation[:80]!r}: {PLAIN_IDS}")
        self.kind = kind
        self.id = conversation
        self.host = host_of_kind(kind)

    def __str__(self) -> str:
        return f"{self.kind}:{self.id}"


class Misaddressed(ValueError):
    """It is meant for an agent, but does not say which in a way that can be used."""


def route_of(item: Mapping[str, Any]) -> Route | None:
    """The route of an event, a timer or a schedule, by its ref or its payload; None if it has none.

    An empty value counts as none. Only a ref can name a host of the config's: it was checked when
    it was given, and stays a route whatever becomes of the config. Raises Misaddressed.
    """
    payload = item["payload"] if isinstance(item.get("payload"), dict) else {}
    given = payload.get("route_ref")
    for ref in (item.get("ref"), given):
        kind, colon, conversation = ref.partition(":") if isinstance(ref, str) else ("", "", "")
        if colon and (kind in ROUTES or (ref == item.get("ref") and can_be_configured(kind))):
            return Route(kind, conversation)
    for kind in ("session", "thread"):  # 0.8.0's bare ids.
        if payload.get(kind):
            return Route(kind, payload[kind])
    if given and not str(given).startswith("task:"):
        raise Misaddressed(f"payload.route_ref is {str(given)[:80]}, and not one of {choices()}")
    return None


def key_of(events: Sequence[Mapping[str, Any]]) -> str:
    """What is sent only once: these events together, each in its present attempt."""
    return " ".join(
        f"{event['event_id']}#{event['attempt']}" if "attempt" in event else event["event_id"]
        for event in events
    )


def mark_of(event: Mapping[str, Any]) -> str:
    """Text that is in the turn for this attempt at the event, and in no other."""
    after = f'"attempt":{event["attempt"]},' if "attempt" in event else '"event":'
    return f'"event_id":"{event["event_id"]}",{after}'


def choices() -> str:
    return ", ".join(f"{kind}:ID" for kind in ROUTES)
