"""Which changed paths lie outside a task's scopes."""

import unittest

from timer.core.pool.landing import strays


class Strays(unittest.TestCase):
    def test_the_whole_root_does_not_take_in_what_is_above_it(self):
        changed = ["a.py", "..a/b.py", "../other/a.py"]
        self.assertEqual(strays(changed, ["."], [], ignore_case=False), ["../other/a.py"])

    def test_letter_case_counts_only_where_the_disk_says_so(self):
        changed = ["Src/a.py", "GO.SUM"]
        for ignore_case, expected in ((True, []), (False, changed)):
            self.assertEqual(
                strays(changed, ["src"], ["go.sum"], ignore_case=ignore_case), expected
            )
