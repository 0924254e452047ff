"""Finding the programs that Timer runs."""

from __future__ import annotations

import os
from collections.abc import Mapping

from timer.core.errors import TimerError
from timer.store.paths import expand


def which(env: Mapping[str, str], name: str) -> str | None:
    """The executable file at that path, or of that name on the PATH of `env`."""
    import shutil  # Not for a keeper or for `task complete`, which need only `own_path`.

    return shutil.which(name, path=env.get("PATH", os.defpath))


def own_path(env: Mapping[str, str]) -> str:
    """PATH without its relative entries, which would find programs in a folder of an agent's."""
    entries = env.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(filter(os.path.isabs, entries)) or os.defpath


def find(env: Mapping[str, str], name: str, variable: str) -> str | None:
    """The program that `variable` names, else the one on PATH, if there is one."""
    if not (given := env.get(variable)):
        found = which(env, name)
    elif not (found := which(env, expand(env, given) if "/" in given else given)):
        raise TimerError(
            "missing_dependency",
            f"{variable} names {given}, which is not an executable file",
            "correct it or unset it",
        )
    if found is None:
        return None
    folder, program = os.path.split(os.path.abspath(found))
    return os.path.join(lasting_folder(env, folder), program)


def lasting_folder(env: Mapping[str, str], folder: str) -> str:
    """Where it leads, if it is a link that goes with this shell or this login, as fnm's do.

    Other links stay, since package managers point them at each new version.
    """
    runtime = env.get("XDG_RUNTIME_DIR")
    is_passing = "/fnm_multishells/" in folder or (runtime and folder.startswith(f"{runtime}/"))
    return os.path.realpath(folder) if is_passing else folder


def hook(path: str) -> str:
    """The absolute path of a daemon's hook, if it can be run."""
    if not which({}, path):
        raise TimerError(
            "missing_dependency",
            f"the hook {path} is not an executable file",
            "give its path; it is not looked up on PATH",
        )
    return path
