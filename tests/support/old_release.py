"""What Timer 0.8.0 leaves behind: its data folder and its service file."""

import json

from support.processes import ROOT

FIXTURE = ROOT / "tests/fixtures/timer-0.8"


def load(name):
    return json.loads((FIXTURE / name).read_bytes())


def dump(document):
    return json.dumps(document, indent=2, sort_keys=True) + "\n"


def plant(machine):
    paths = machine.paths
    for name, path in (
        ("timers.json", paths.state),
        ("events.jsonl", paths.log),
        ("consumers.json", paths.registry),
    ):
        machine.disk.put(path, (FIXTURE / name).read_bytes())


def unit(program, hook):
    return f"""[Service]
Type=simple
ExecStart="{program}" daemon --hook "{hook}" --namespace "default"
Environment="PATH=/usr/bin:/bin"
Restart=on-failure
RestartSec=2

[Install]
WantedBy=default.target
"""
