"""The workspace that a pool belongs to, and the caller's own checkout of it.

A repository is found by reading its `.git` files. Running git would double the time of a claim.
"""

from __future__ import annotations

import os
import sys

from timer.core.errors import invalid
from timer.core.names import fold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.system.git import Git
    from timer.system.process import Runner

_GIT_SECONDS = 30
_F_GETPATH = 50  # macOS only.


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(8192)).rstrip("\r\n")
    except OSError:
        return ""


def _git_folder(top: str) -> str:
    git = os.path.join(top, ".git")
    pointer = _first_line(git)
    return (
        os.path.join(top, pointer.removeprefix("gitdir: "))
        if pointer.startswith("gitdir: ")
        else git
    )


def is_linked_worktree(top: str) -> bool:
    return os.path.isfile(os.path.join(_git_folder(top), "commondir"))


def _is_bare(folder: str) -> bool:
    has_parts = all(os.path.exists(os.path.join(folder, part)) for part in ("HEAD", "objects"))
    return has_parts and not folder.endswith("/.git")


def repository(folder: str) -> tuple[str, str] | None:
    """The top of the worktree around a folder, and the root that all its siblings share."""
    while True:
        git = _git_folder(folder)
        if os.path.isfile(os.path.join(git, "HEAD")):
            shared = _first_line(os.path.join(git, "commondir"))
            common = os.path.realpath(os.path.join(git, shared))
            return folder, os.path.dirname(common) if common.endswith("/.git") else common
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)


def _path_of_open_folder(folder: str) -> str:
    import fcntl

    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        path: bytes = fcntl.fcntl(fd, _F_GETPATH, bytes(1024))
        return os.fsdecode(path.partition(b"\0")[0])
    finally:
        os.close(fd)


def _as_stored(folder: str) -> str:
    """A Mac's disk ignores case and Unicode form, and `realpath` corrects neither."""
    try:
        stored = _path_of_open_folder(folder) if sys.platform == "darwin" else folder
    except OSError:
        return folder
    return stored if stored == folder or fold(stored) == fold(folder) else folder


def within(folder: str, path: str) -> str | None:
    if path == folder:
        return "."
    prefix = os.path.join(folder, "")
    return path[len(prefix) :] if path.startswith(prefix) else None


def _hash_file(path: str) -> str | None:
    import hashlib

    digest = hashlib.sha256()
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


class UnreadFile(Exception):
    """A file has to be read, which takes too long to be done under the store's lock."""


class Workspace:
    """`root` names the pool, and `folder` is the checkout. A `confined` one reads only there."""

    def __init__(self, root: str, folder: str, *, is_git: bool) -> None:
        self.root = self.root_as_typed = root
        self.folder = folder
        self.is_git = is_git
        self.confined = False
        self._ignores_case: bool | None = None
        self._digests: dict[tuple[int, ...], str | None] = {}
        self._is_locked = self._raises_if_unread = False

    def under_lock(self, *, raises: bool) -> Workspace:
        """A copy that reads no file. For one not yet read, it `raises` UnreadFile or gives None."""
        locked = object.__new__(type(self))
        vars(locked).update(vars(self), _is_locked=True, _raises_if_unread=raises)
        return locked

    def _real(self, path: str) -> str:
        return os.path.realpath(os.path.join(self.folder, path))

    def locate(self, path: str) -> str | None:
        real = self._real(path)
        if self.ignores_case() and real[: len(self.folder)].lower() == self.folder.lower():
            real = self.folder + real[len(self.folder) :]
        return within(self.folder, real)

    def ignores_case(self) -> bool:
        if self._ignores_case is None:
            probe = os.path.join(self.folder, ".git")
            parent, name = os.path.split(probe if os.path.lexists(probe) else self.folder)
            try:
                spellings = (os.path.join(parent, n) for n in (name, name.swapcase()))
                self._ignores_case = os.path.samefile(*spellings) and name != name.swapcase()
            except OSError:
                self._ignores_case = False
        return self._ignores_case

    def may_read(self, path: str) -> bool:
        return not self.confined or self.locate(path) is not None

    def has(self, path: str) -> bool:
        return "\0" not in path and self.may_read(path) and os.path.exists(self._real(path))

    def sha256(self, path: str) -> str | None:
        """None for what is not a regular file that can be read."""
        if not self.may_read(path) or not os.path.isfile(real := self._real(path)):
            return None
        try:
            found = os.stat(real)
        except OSError:
            return None
        version = (found.st_dev, found.st_ino, found.st_size, found.st_ctime_ns)
        if version not in self._digests and self._raises_if_unread:
            raise UnreadFile(path)
        if version not in self._digests and not self._is_locked:
            self._digests[version] = _hash_file(real)
        return self._digests.get(version)

    def _git(self, runner: Runner, env: Mapping[str, str]) -> Git:
        from timer.system.git import Git

        return Git(runner, env, self.folder, _GIT_SECONDS)

    def head(self, runner: Runner, env: Mapping[str, str]) -> str | None:
        if not self.is_git:
            return None
        result = self._git(runner, env).run("rev-parse", "--verify", "--quiet", "HEAD")
        commit = result.stdout.strip().rpartition("\n")[2]  # A wrapper may print before git does.
        return commit if result.ok and not commit.strip("0123456789abcdef") else None

    def contains(self, runner: Runner, env: Mapping[str, str], commit: str) -> bool:
        return self._git(runner, env).run("merge-base", "--is-ancestor", commit, "HEAD").ok


def find(cwd: str, named: str | None) -> Workspace:
    """The workspace at the `named` folder, else the repository around `cwd`."""
    typed = os.path.realpath(cwd), named and os.path.realpath(named)
    stored = _as_stored(typed[0]), typed[1] and _as_stored(typed[1])
    found = _find(*stored)
    if stored != typed:
        found.root_as_typed = _find(*typed).root
    return found


def _find(cwd: str, named: str | None) -> Workspace:
    here = repository(cwd)
    if named is None:
        if here is None:
            raise invalid(
                f"{cwd} is not in a git repository, so it has no task pool",
                "pass --root DIR, or set TIMER_POOL_ROOT",
            )
        return Workspace(here[1], here[0], is_git=True)
    if not os.path.isdir(named):
        raise invalid(f"the pool's root {named} is not a folder")
    there = (named, named) if _is_bare(named) else repository(named)
    if there is None:
        return Workspace(named, named, is_git=False)
    top, root = there
    part = os.path.relpath(named, top)
    # Naming the main worktree picks the pool, and leaves a caller in another one where it is.
    is_main = not is_linked_worktree(top)
    if here and here[1] == root and is_main and os.path.isdir(os.path.join(here[0], part)):
        named = os.path.realpath(os.path.join(here[0], part))
    return Workspace(os.path.normpath(os.path.join(root, part)), named, is_git=True)


def find_confined(cwd: str, default: str | None, named: str | None) -> Workspace:
    """The same for a caller who may name only a part, or another worktree, of the default one."""
    if named is None:
        found = find(cwd, default)
    else:
        found = find(cwd, named)
        home = find(cwd, default or (None if repository(os.path.realpath(cwd)) else cwd))
        inside = within(home.folder, found.folder) and within(home.root, found.root)
        if not inside and found.root != home.root:
            raise invalid(f"the root {named} is outside the workspace {home.folder}")
    found.confined = True
    return found
