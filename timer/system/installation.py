"""Finding the parts of this very copy of Timer, whether it is installed or a checkout."""

from __future__ import annotations

import os
import sys

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ROOT = os.path.dirname(_PACKAGE)
_ENTRY_POINTS = {
    "timer": "from timer.cli.main import run; run()",
    "timer-supervisor": "from timer_supervisor.main import main; sys.exit(main())",
}
# It lets go of its starter's pipes before its imports, which nobody need wait for.
_KEEPER = (
    "import posix; posix.fork() and posix._exit(0); posix.setsid(); posix.closerange(0, 3);"
    " from timer.engine.keeper import main; main()"
)


def command(name: str) -> list[str]:
    """The argv that runs `timer` or `timer-supervisor` from any folder.

    Never `python -m`, which would import from that folder, where an agent can write.
    """
    import shutil

    script = os.path.abspath(sys.argv[0])
    if os.path.basename(script) == "timer":
        for folder in map(os.path.dirname, (script, os.path.realpath(script))):
            if found := shutil.which(os.path.join(folder, name)):
                return [found]
    return [sys.executable, *running(_ENTRY_POINTS[name])]


def keeper() -> list[str]:
    """The argv that starts a keeper. It returns at once, leaving that in a session of its own."""
    return [sys.executable, "-S", *running(_KEEPER)]


def running(code: str) -> list[str]:
    """Python's arguments to run that code with this copy's packages."""
    return ["-c", f"import sys; sys.path[0] = {_ROOT!r}; {code}"]


def is_this_copy(argv: list[str]) -> bool:
    """Whether that is a way to run this copy's `timer`, as its Python client may ask too."""
    beside_python = [os.path.join(os.path.dirname(sys.executable), "timer")]
    is_installed = _ROOT.startswith(sys.prefix + os.sep)
    known = (command("timer"), *([beside_python] if is_installed else []))
    return any(
        argv[1:] == ours[1:] and [*map(os.path.realpath, argv[:1])] == [os.path.realpath(ours[0])]
        for ours in known
    )


def skills_folder() -> str:
    packaged = os.path.join(_PACKAGE, "skills")
    return packaged if os.path.isdir(packaged) else os.path.join(_ROOT, "contrib", "skills")
