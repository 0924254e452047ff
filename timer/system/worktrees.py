"""Timer's own worktrees: putting one back to a commit, and committing what was left in one.

Timer keeps an index of its own for each, so what an agent does with git there hides nothing.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from timer.core.errors import TimerError
from timer.system.git import Git, GitError
from timer.system.repository import Branch, Repository, remove
from timer.system.workspace import UnreadFile, Workspace, within

if TYPE_CHECKING:
    from collections.abc import Mapping

    from timer.system.process import Runner

_GITLINK = "160000"  # The mode of a submodule, or of any repository inside this one.
_EVERY_PATH = ("-z", "-r", "--no-renames", "--ignore-submodules=none")
# The rest of what git keeps for a worktree is an attempt's: a half-done merge, a lock, settings.
_LASTING = ("HEAD", "commondir", "gitdir", "modules", "refs", "reftable")


class Capture(NamedTuple):
    """What an attempt left, as a commit. Paths start at the top of the repository."""

    commit: str
    has_commits: bool  # Of the attempt's own making.
    is_empty: bool
    touched: list[str]  # Also those that it changed in one commit and put back in another.
    repositories: list[str]  # Folders that git would record only as a pointer.
    filtered: list[str]  # Files that the user's git would have passed through a filter.
    trouble: str  # Why git left something out, if it did.


def remove_all(repository: Repository, parent: str) -> None:
    """Not by `git worktree prune`, which would also drop the user's own that are out of reach."""
    for folder in (parent, os.path.join(repository.folder, "worktrees")):
        with suppress(FileNotFoundError):
            for name in os.listdir(folder):
                if name.startswith(f"timer-{repository.tag}-"):
                    remove(os.path.join(folder, name))


class Worktree:
    """`top` is its own folder, and `folder` that of the pool's root within it."""

    def __init__(self, repository: Repository, parent: str, name: str) -> None:
        self._repository = repository
        name = f"timer-{repository.tag}-{name}"
        self.top = os.path.join(parent, name)
        self.folder = os.path.normpath(os.path.join(self.top, repository.prefix))
        self._own = os.path.join(repository.folder, "worktrees", name)
        self._index = f"{self.top}.index"
        self._submodules: list[str] = []
        self.clean_at: str | None = None  # The commit that it shows, while nothing has run in it.
        self.set_up_at: str | None = None
        self._made_by_setup: list[str] = []

    def create(self, git: Git, commit: str) -> None:
        """It has no files until its first reset."""
        for path in (self.top, self._own, self._index):
            remove(path)
        git.ask("worktree", "add", "--quiet", "--no-checkout", "--detach", self.top, commit)
        self.set_up_at, self._made_by_setup = None, []

    def hold(self, git: Git, branch: Branch) -> None:
        """Be that branch's checkout, with no files, so that git lets no worker commit on it."""
        words = ("worktree", "add", "--quiet", "--no-checkout", self.top, branch.name)
        if not (result := git.run(*words)).ok:  # It is being rebased, for one.
            message = f"the branch {branch.name} is in use: {GitError(words, result).message}"
            raise TimerError("conflict", message, "finish there, or name another with --into")

    def git(self) -> Git:
        places = {"GIT_DIR": self._own, "GIT_WORK_TREE": self.top, "GIT_INDEX_FILE": self._index}
        return self._repository.checkout.at(self.top, **places)

    def reset(self, commit: str, *, keeps_ignored: bool = True) -> None:
        """Leave only that commit, what `setup` made and, if it `keeps_ignored`, ignored files."""
        if self.clean_at == commit and keeps_ignored:
            return
        try:
            self._reset(commit, keeps_ignored)
        except (TimerError, OSError):  # What ran here has broken it.
            self.create(self._repository.git(), commit)
            self._reset(commit, keeps_ignored)
        self.clean_at = commit

    def _reset(self, commit: str, keeps_ignored: bool) -> None:
        self._require_in_place()
        for name in set(os.listdir(self._own)).difference(_LASTING):
            remove(os.path.join(self._own, name))
        remove(pointer := os.path.join(self.top, ".git"))
        with open(pointer, "xb") as file:
            file.write(b"gitdir: %s\n" % os.fsencode(self._own))
        git = self.git()
        git.ask("checkout", "--quiet", "--force", "--detach", commit)
        git.ask("clean", "-ffdq" if keeps_ignored or self.set_up_at else "-ffdqx")
        if self.set_up_at and not keeps_ignored:
            self._remove_ignored_leftovers(git)
        self._submodules = _gitlinks(git)
        for path in self._filled(self._submodules):
            remove(folder := os.path.join(self.top, path))
            os.mkdir(folder)
        self._require_in_place()
        os.makedirs(self.folder, exist_ok=True)
        shutil.copy2(self._index, os.path.join(self._own, "index"))

    def _require_in_place(self) -> None:
        if os.path.realpath(self.folder) != self.folder:
            raise TimerError("invalid", f"{self.folder} has been replaced by a link")

    def note_setup(self, commit: str) -> list[str]:
        """Keep what git ignores of what is here now. Returns the rest, which is removed."""
        lost = _untracked(self.git())
        self.reset(commit)
        self.set_up_at, self._made_by_setup = commit, _untracked(self.git(), "--ignored")
        return lost

    def changed_since_setup(self) -> list[str]:
        assert self.set_up_at and self.clean_at
        words = ("diff-tree", *_EVERY_PATH, "--name-only", self.set_up_at, self.clean_at)
        return self._repository.from_root(self._repository.checkout.list(*words))

    def _remove_ignored_leftovers(self, git: Git) -> None:
        for path in _untracked(git, "--ignored"):
            nested = (
                os.path.commonpath([path, kept]) in (path, kept) for kept in self._made_by_setup
            )
            if not any(nested):
                remove(os.path.join(self.top, path))

    def _filled(self, folders: list[str]) -> list[str]:
        paths = ((each, os.path.join(self.top, each)) for each in folders)
        return [each for each, path in paths if os.path.isdir(path) and os.listdir(path)]

    def capture(self, base: str, message: str, ref: str) -> Capture:
        """Commit all that is here, after any commits made on `base`, and keep it under `ref`."""
        self._require_in_place()
        git, gitlinks = self.git(), self._submodules
        head = git.resolve("HEAD") or base
        if has_commits := head != base and git.is_ancestor(base, head):
            git.ask("read-tree", "--reset", head)
            gitlinks = _gitlinks(git)
        # Git would run `git status` in these, under whatever settings they have been given.
        left_out = (f":(exclude,literal){path}" for path in gitlinks)
        added = git.test("add", "--all", "--ignore-errors", "--", ".", *left_out)
        tree = git.ask("write-tree")
        is_all_committed = has_commits and tree == git.ask("rev-parse", f"{head}^{{tree}}")
        commit = (
            head if is_all_committed else git.commit(tree, [head if has_commits else base], message)
        )
        fields = git.list("diff-tree", *_EVERY_PATH, base, tree)
        modes = {
            path: about.split()[1] for about, path in zip(fields[::2], fields[1::2], strict=True)
        }
        git.ask("update-ref", "--no-deref", ref, commit)
        inner = {*self._filled(gitlinks), *(path for path in modes if modes[path] == _GITLINK)}
        written = [path for path, mode in modes.items() if int(mode)]
        return Capture(
            commit,
            has_commits,
            is_empty=not modes,
            touched=sorted({*modes, *(_touched(git, base, head) if has_commits else ())}),
            repositories=sorted(inner),
            filtered=self._filtered(git, written),
            trouble="" if added.ok else " ".join(added.stderr.split())[-500:],
        )

    def _filtered(self, git: Git, paths: list[str]) -> list[str]:
        if not (filters := self._repository.filters) or not paths:
            return []
        fields = git.list("check-attr", "-z", "--stdin", "filter", stdin="\0".join(paths))
        return [
            path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in filters
        ]


def _touched(git: Git, base: str, head: str) -> list[str]:
    commits = git.ask("rev-list", f"{base}..{head}")
    words = ("diff-tree", *_EVERY_PATH, "--stdin", "--root", "-c", "--no-commit-id", "--name-only")
    return list(filter(None, git.list(*words, stdin=f"{commits}\n")))


def _untracked(git: Git, *flags: str) -> list[str]:
    words = ("ls-files", "-z", "--others", "--exclude-standard", "--directory", *flags)
    return [path.rstrip("/") for path in git.list(*words, "--no-empty-directory")]


def _gitlinks(git: Git) -> list[str]:
    entries = git.list("ls-files", "-z", "--stage")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith(_GITLINK)]


class TipWorkspace(Workspace):
    """What a claim looks at: the branch's tip, checked out only if a task requires a file."""

    def __init__(self, home: Workspace, worktree: Worktree, branch: Branch) -> None:
        super().__init__(home.root, worktree.folder, is_git=True)
        self._worktree = worktree
        self._branch = branch
        self._ignores_case = home.ignores_case()
        self.confined = home.confined

    def locate(self, path: str) -> str | None:
        """Links are not followed, or one task could widen the scopes of the next."""
        return within(self.folder, os.path.normpath(os.path.join(self.folder, path)))

    def has(self, path: str) -> bool:
        if self._worktree.clean_at != (tip := self._branch.tip):
            if self._is_locked:
                raise UnreadFile(path)
            self._worktree.reset(tip)
        return super().has(path)

    def contains(self, runner: Runner, env: Mapping[str, str], commit: str) -> bool:
        return self._branch.has(commit)
