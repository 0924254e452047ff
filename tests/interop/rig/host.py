"""What the tests ask of a host. Each has a module beside this one, which points it at the model."""

import json
from abc import ABC, abstractmethod

from rig.case import is_isolated
from rig.terminal import Terminal


class Host(ABC):
    """Making one sets the program up in the scratch home, with updates and telemetry off."""

    name: str  # Of its program, and for `timer connect`.
    ref_kind: str

    def __init__(self, case, folder=None):
        assert is_isolated(), "hosts run only inside a HostCase"
        self._case = case
        self.folder = case.home / (folder or f".{self.name}")
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, name, document):
        (self.folder / name).write_text(json.dumps(document))

    def ref(self, conversation):
        return f"{self.ref_kind}:{conversation}"

    def terminal_argv(self, prompt, *flags):
        return [self.name, prompt, *flags]

    def open(self, prompt, *flags):
        """Start a conversation in a terminal. Returns the terminal and its `Request.thread`."""
        terminal = Terminal(self._case, self.terminal_argv(prompt, *flags))
        try:
            return terminal, self._case.model.wait_for(prompt).thread
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen had {terminal.text()[-2000:]}") from None

    @abstractmethod
    def closed(self, prompt, *flags):
        """Run one turn to its end with no terminal, and return the conversation's id."""

    def wait_for_tools(self):  # noqa: B027
        """Wait until the next conversation would have Timer's tools from its first word."""

    def wait_for_removal(self):  # noqa: B027
        """Needed where a service that stays takes a moment to see that its config has changed."""

    def wait_until_idle(self, terminal):  # noqa: B027
        """Needed where a turn that is still ending can take a wake-up that an idle one cannot."""

    def let_closed_conversations_wake(self):  # noqa: B027
        """Do what `timer setup` would have the service do."""

    @abstractmethod
    def shell(self, line):
        """The `Call` that runs a command."""

    @abstractmethod
    def mcp(self, tool, /, **arguments):
        """The `Call` that uses one of Timer's tools."""
