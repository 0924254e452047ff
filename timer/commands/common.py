"""What several families share: their arguments, the reply to a start, and hints."""

from __future__ import annotations

from timer.commands.operation import POSITIONAL, Arg
from timer.core import inputs, value_types
from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted
from timer.store import presence
from timer.store.failures import from_os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from timer.commands.context import Context
    from timer.commands.operation import Args
    from timer.core.records import Address, Json
    from timer.store.world import StoreWorld

# An empty --namespace or --owner means the default, as in 0.8.0.
_NAME_OR_EMPTY = value_types.text("NAME", lambda what, name: name and inputs.check_name(what, name))


def _namespace(what: str, name: str) -> object:
    if name == "*":
        raise invalid("a namespace cannot be called *", "the daemon has --all-namespaces")
    return _NAME_OR_EMPTY.convert(what, name)


def _paths(what: str, value: object) -> list[str]:
    """One path or several. An empty one counts as not given, as in 0.8.0."""
    given = value if isinstance(value, list) else [value]
    return [value_types.PATH.convert(what, path) for path in given if path != ""]


PATHS = value_types.ValueType("PATH", value_types.PATH.schema, _paths)
SCOPE = (
    Arg(
        "namespace",
        value_types.text("NAME", _namespace),
        "Namespace; else $TIMER_NAMESPACE, else default.",
    ),
    Arg("owner", _NAME_OR_EMPTY, "Owner; else $TIMER_OWNER, else local."),
)
LOOKUP = (
    Arg("ident", value_types.NAME, "A label, an id or a unique id prefix.", POSITIONAL),
    Arg("id", value_types.NAME, "Find it by id."),
    Arg("key", value_types.NAME, "Find it by key."),
)
# What its wake-up says, and to whom.
WAKE_UP = (
    Arg("message", value_types.MESSAGE, "What to say when it fires."),
    Arg("ref", value_types.REF, "Whom to wake, such as thread:ID or claude:ID; or auto."),
    Arg("payload", value_types.PAYLOAD, "A JSON object that its events carry."),
    Arg("payload_file", value_types.PATH, "Read the payload from a file."),
)
KEY = Arg("key", value_types.NAME, "Makes it idempotent: repeating the key returns the live one.")
LABEL = Arg("label", value_types.NAME, "Its name for people; else the key.")
RESTART = Arg("restart", value_types.FLAG, "If the key is live, give it this deadline.")
MINE = Arg("mine", value_types.FLAG, "Only those of this owner.")
FORCE = Arg("force", value_types.FLAG, "Even if another owner has it.")


def label_of(args: Args, hint: str = "give one") -> str | None:
    """For a command that takes it as a word, `name`, or as --label."""
    if args.name and args.label:
        raise invalid(f"{quoted(args.name)} and --label {quoted(args.label)} are two labels", hint)
    label: str | None = args.name or args.label
    return label


def address(ctx: Context, args: Args, label: str | None = None) -> Address:
    label = args.label or label or args.key
    if label is None:
        raise invalid("a timer needs --label or --key")
    payload = args.payload
    if args.payload_file is not None:
        if payload is not None:
            raise invalid("give --payload or --payload-file, not both")
        # Indentation and UTF-16 can make a file several times the size of its payload.
        text = ctx.read_file(args.payload_file, 8 * inputs.MAX_PAYLOAD_BYTES)
        payload = value_types.PAYLOAD.convert(args.payload_file, text)
    if (ref := ctx.ref(args.ref)) or payload:
        _require_wakeable(ctx, {"ref": ref, "payload": payload})
    return {
        "key": args.key,
        "label": label,
        "namespace": ctx.namespace(args),
        "owner": ctx.owner(args),
        "message": args.message,
        "ref": ref,
        "payload": payload,
    }


def _require_wakeable(ctx: Context, item: Json) -> None:
    from timer.core import audience
    from timer.store.documents import delegated

    if (route := audience.route(item)) and (cause := delegated.refusal(ctx.store, route)):
        raise invalid(cause)


def created(ctx: Context, tx: StoreWorld, view: Json, ref: str | None) -> Json:
    """The reply for something just started for `ref`, which says whether it will be delivered."""
    cards = presence.daemons(tx.store, view["namespace"])
    view["daemon_running"] = bool(cards)
    if cards and view.get("kind") == "series" and not ref:
        from timer.core import audience

        only_wake = all(audience.is_supervisor(card.get("hook")) for card in cards)
        if only_wake and not any(audience.delivers(card, view) for card in cards):
            view["warning"] = (
                "it has no --ref, and the daemon only wakes agents, so nobody will be told of it:"
                " add --ref thread:ID --replace, or run `timer setup --notify` to be rung yourself"
            )
    if ref and (obstacle := _why_unwakeable(ctx, ref)):
        view["warning"] = obstacle
    if ref and view["event"] == "existing" and view.get("ref") != ref:
        # Conversations share their keys, and this one is about to end its turn and wait.
        view["warning"] = (
            f"this key was already in use and wakes {view.get('ref') or 'no agent'},"
            " not your ref: start again with another key"
        )
    return view


def _why_unwakeable(ctx: Context, ref: str) -> str | None:
    from timer_supervisor.contract import ROUTES

    kind, _, conversation = ref.partition(":")
    if (host := ROUTES.get(kind)) is None:
        return None
    # An id of an unexpected form is fine if the host itself gave it to the caller.
    if (
        not host.could_have(conversation)
        and ctx.env.get(host.conversation_variable) != conversation
    ):
        form = f"begins with {host.id_prefix}" if host.id_prefix else "is a whole UUID"
        return (
            f"{ref} will wake nobody, as the id of a session of {host.title} {form}: cancel this,"
            " and set it again with that id, or from within the session with --ref auto"
        )
    if host.reaches_any_window:
        return None
    from timer import hosts

    try:
        return hosts.named(host.name).why_unwakeable(conversation, ctx.env, ctx.store)
    except OSError:  # A sandbox may hide the host's files, and the timer is good without them.
        return None


def config_unwritable(error: OSError, path: str) -> TimerError:
    """For a file beside the config. The usual hint would open its folder to the sandbox."""
    failure = from_os_error(error, path)
    hint = "run this outside the sandbox" if failure.code == "read_only" else failure.hint
    return TimerError(failure.code, failure.message, hint)


def privacy_warning(ctx: Context, path: str) -> Json:
    """Reply fields for a folder or a file that the service will need, and may be denied."""
    from timer.system import macos

    advice = macos.privacy_advice(path, ctx.path("~"))
    return {"warning": advice} if advice else {}
