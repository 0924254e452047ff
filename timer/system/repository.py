"""The user's repository, of which Timer changes one branch and its own refs, and nothing else."""

from __future__ import annotations

import os
import posixpath
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress

from timer.core.errors import TimerError, invalid
from timer.core.wording import quoted
from timer.system.git import Git, GitError

_FALLBACK_IDENTITY = {"NAME": "Timer", "EMAIL": "timer@localhost"}


def remove(path: str) -> None:
    """A file, a link or a whole folder, even one that was made read-only."""
    if os.path.islink(path) or not os.path.isdir(path):
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):
        os.chmod(path, stat.S_IRWXU)
        for name in os.listdir(path):
            remove(os.path.join(path, name))
        os.rmdir(path)


class Repository:
    """Found from the caller's checkout. `tag` sets one pool's worktrees and refs apart."""

    def __init__(self, git: Git, tag: str) -> None:
        git.require_recent()
        self.checkout = git
        self.tag = tag
        found = git.ask("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-prefix")
        self.folder, _, self.prefix = found.partition("\n")
        self.filters = {name for kind, name in git.configured_programs() if kind == "filter"}
        for role in ("AUTHOR", "COMMITTER"):
            if not git.run("var", f"GIT_{role}_IDENT").ok:
                git.env |= {f"GIT_{role}_{part}": text for part, text in _FALLBACK_IDENTITY.items()}

    def git(self) -> Git:
        """For what touches no working files."""
        return self.checkout.at(self.folder, GIT_DIR=self.folder)

    def has_uncommitted_changes(self) -> bool:
        git = self.checkout.at(self.checkout.cwd)
        return bool(git.run("status", "-s", "-uno", "--ignore-submodules").stdout)

    def from_root(self, paths: Iterable[str]) -> list[str]:
        """Paths that start at the top of the repository, as seen from the pool's root."""
        return [posixpath.relpath(f"/{path}", f"/{self.prefix}") for path in paths]

    def remote_branches(self, name: str) -> list[str]:
        pattern = f"refs/remotes/*/{name}"
        return self.checkout.ask("for-each-ref", "--format=%(refname:short)", pattern).split()

    def kept_ref(self, name: str) -> str:
        return f"refs/timer/{self.tag}/{name}"

    def drop_kept_refs(self, names: Iterable[str] | None = None) -> None:
        """Those of these names, or all."""
        git = self.git()
        refs = set(git.ask("for-each-ref", "--format=%(refname)", self.kept_ref("")).split())
        if refs := refs if names is None else refs.intersection(map(self.kept_ref, names)):
            git.ask(
                "update-ref", "--no-deref", "--stdin", stdin="".join(f"delete {r}\n" for r in refs)
            )


class Branch:
    """`tip` is where Timer first found it, or last put it."""

    def __init__(self, repository: Repository, name: str) -> None:
        self._repository = repository
        self.name = name
        self.ref = f"refs/heads/{name}"
        self.tip = ""
        self._earlier_tips: set[str] = set()  # Those from which Timer alone has moved it to `tip`.
        is_valid = repository.checkout.run("check-ref-format", self.ref).ok
        if not is_valid or name.startswith(("-", "refs/")) or name in ("HEAD", "@"):
            raise invalid(f"{quoted(name)} cannot be the name of a branch")

    def exists(self) -> bool:
        return self._repository.checkout.resolve(self.ref) is not None

    def has(self, commit: str) -> bool:
        """A commit that is gone is no error. A branch that is yet to be made starts at HEAD."""
        git, tip = self._repository.checkout, self.ref if self.tip or self.exists() else "HEAD"
        return git.run("merge-base", "--is-ancestor", commit, tip).ok

    def has_grown(self, git: Git, old: str, new: str) -> bool:
        """Whether its tip `new` is built on its tip `old`. If not, it has been rewritten."""
        return (new == self.tip and old in self._earlier_tips) or git.is_ancestor(old, new)

    def read(self, git: Git) -> str:
        if (tip := git.resolve(self.ref)) is None:
            message = f"the branch {self.name} has been deleted or renamed"
            raise TimerError("conflict", message, "run this again, with its new name after --into")
        return tip

    def require_room(self) -> None:
        """Git cannot have both a branch `a` and a branch `a/b`."""
        for ref in self._repository.checkout.ask(
            "for-each-ref", "--format=%(refname)", "refs/heads"
        ).split():
            if posixpath.commonpath([ref, self.ref]) in (ref, self.ref):
                other = ref.removeprefix("refs/heads/")
                message = f"git cannot make a branch {self.name} beside the branch {other}"
                raise TimerError("conflict", message, "name another with --into")

    def require_free(self, git: Git) -> None:
        """Moving it would leave that checkout's files and index behind."""
        folder = ""
        for field in git.list("worktree", "list", "--porcelain", "-z"):
            folder = field.removeprefix("worktree ") if field.startswith("worktree ") else folder
            is_ours = os.path.basename(folder).startswith(f"timer-{self._repository.tag}-")
            if field == f"branch {self.ref}" and not is_ours:
                raise TimerError(
                    "conflict",
                    f"the branch {self.name} is checked out in {folder}",
                    "switch to another branch there, or name another with --into",
                )

    def move(self, git: Git, old: str, new: str, why: str) -> bool:
        """Move it forward. False if it is no longer at `old`, which is empty for a new branch."""
        words = ("update-ref", "--no-deref", "-m", f"timer: {why}", self.ref, new, old)
        result = git.run(*words)
        if result.ok:
            if old != self.tip:
                self._earlier_tips.clear()
            self._earlier_tips.add(old)
            self.tip = new
        elif (git.resolve(self.ref) or "") == old:
            raise GitError(words, result)
        return result.ok

    def unlock(self) -> None:
        """Remove what a git leaves when it dies in the middle of a move."""
        remove(os.path.join(self._repository.folder, f"{self.ref}.lock"))
