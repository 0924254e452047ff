import os
import unittest

from support.pools import RepositoryCase, lay_out_worktrees, scratch
from timer.core.errors import TimerError
from timer.system import workspace


class Finding(unittest.TestCase):
    def setUp(self):
        self.top = scratch(self)
        self.main, self.side = lay_out_worktrees(self.top, "side")
        for folder in (self.main, self.side):
            (folder / "pkg").mkdir()

    def find(self, cwd, named=None):
        found = workspace.find(str(cwd), named and str(named))
        return [os.path.relpath(path, self.top) for path in (found.root, found.folder)]

    def test_worktrees_share_a_root_and_keep_their_own_checkout(self):
        self.assertEqual(self.find(self.main / "pkg"), ["main", "main"])
        self.assertEqual(self.find(self.side / "pkg"), ["main", "side"])
        self.assertEqual(self.find(self.side, self.main), ["main", "side"])
        self.assertEqual(self.find(self.main, self.side), ["main", "side"])

    def test_a_part_of_a_repository_can_have_its_own_pool(self):
        self.assertEqual(self.find(self.side, self.main / "pkg"), ["main/pkg", "side/pkg"])

    def test_a_link_leads_to_the_same_pool(self):
        (self.top / "link").symlink_to(self.main)
        self.assertEqual(self.find(self.top / "link"), ["main", "main"])

    def test_with_no_repository_the_root_must_be_named(self):
        with self.assertRaisesRegex(TimerError, "TIMER_POOL_ROOT"):
            self.find("/")
        with self.assertRaisesRegex(TimerError, "not a folder"):
            self.find("/", self.top / "absent")

    def test_a_confined_caller_names_only_its_own_repository(self):
        for named in (self.side, self.main / "pkg"):
            self.assertTrue(workspace.find_confined(str(self.main), None, str(named)).confined)
        with self.assertRaisesRegex(TimerError, "outside the workspace"):
            workspace.find_confined(str(self.main), None, str(self.top))

    def test_case_is_ignored_where_both_spellings_reach_one_file(self):
        if not (self.main / ".GIT").exists():
            self.assertFalse(workspace.find(str(self.main), None).ignores_case())
            (self.main / ".GIT").symlink_to(".git")
        self.assertTrue(workspace.find(str(self.main), None).ignores_case())

    def test_only_regular_files_are_hashed(self):
        os.mkfifo(self.main / "pipe")
        found = workspace.find(str(self.main), None)
        self.assertEqual([found.sha256("pipe"), found.sha256("pkg")], [None, None])


class OtherLayouts(RepositoryCase):
    """Made by git itself. The shared root is then not the main worktree."""

    def test_naming_the_main_one_leaves_a_caller_in_its_own_checkout(self):
        for name, flags in (
            ("bare", ["--bare"]),
            ("apart", [f"--separate-git-dir={self.home}/git"]),
        ):
            main, side = self.home / name, self.home / f"{name}-side"
            self.git("clone", "-q", *flags, str(self.repo), str(main))
            self.git("-C", str(main), "worktree", "add", "-q", str(side))
            named, unnamed = (workspace.find(str(side), root) for root in (str(main), None))
            self.assertEqual(
                (named.root, named.folder, named.is_git), (unnamed.root, str(side), True)
            )
