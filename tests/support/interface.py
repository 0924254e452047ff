"""Everything that programs may rely on, as a set of facts. Run this module to record them."""

import inspect
import json

import timer
from support.machine import Machine
from support.processes import ROOT
from timer.mcp.tools import GROUPS
from timer.store import settings

RECORD = ROOT / "tests/fixtures/interface.json"


def _commands(schema):
    for name, command in schema["commands"].items():
        yield f"{name}: exists"
        yield from (f"{name}: replies {event}" for event in command["events"])
        positions = [a["name"] for a in command["arguments"] if a["form"] == "positional"]
        for arg in command["arguments"]:
            place = f" at {positions.index(arg['name'])}" if arg["name"] in positions else ""
            yield f"{name}: takes {arg['spelling']}{place}"
            yield from (
                f"{name}: {arg['spelling']} may be {value}" for value in arg.get("enum", ())
            )
            if arg.get("default"):
                yield f"{name}: {arg['spelling']} defaults to {arg['default']}"
        required = sorted(arg["spelling"] for arg in command["arguments"] if arg["required"])
        yield f"{name}: needs only {required}"
        # To need less than before breaks nobody.
        for arg in command["arguments"]:
            yield f"{name}: needs only {sorted({*required, arg['spelling']})}"


def _client():
    yield from (
        f"python: timer.{name}" for name in ("Client", "TimerError") if hasattr(timer, name)
    )
    for name, method in inspect.getmembers(timer.Client, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            for index, parameter in enumerate(inspect.signature(method).parameters.values()):
                place = f" at {index}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
                yield f"python: Client.{name} takes {parameter.name}{place}"


def facts():
    schema = Machine().json("schema")
    tools = [tool for group in GROUPS.values() for tool in group]
    return {
        *_commands(schema),
        *_client(),
        *(f"error: {code}" for code in schema["errors"]),
        *(f"event: {kind}" for kind in schema["events"]),
        *(f"setting: {key}" for key in settings.TABLE),
        *(f"mcp: {tool.name} takes {name}" for tool in tools for name in tool.args),
    }


if __name__ == "__main__":
    from support.tour import Tour

    tour = Tour()
    tour.setUp()
    tour.take()
    tour.doCleanups()
    RECORD.write_text(json.dumps(sorted(facts() | tour.fields), indent=0) + "\n")
