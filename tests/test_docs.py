"""The manual's examples run, its links lead somewhere, and its generated parts are current."""

import ast
import re
import runpy
import shutil
import sys
import unittest

from support.processes import ROOT, ProcessCase
from timer_supervisor.contract import HOSTS

PAGES = [ROOT / "README.md", ROOT / ".github/CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Examples(ProcessCase):
    def test_those_marked_as_tests_succeed(self):
        for name in ("timer", "timer-supervisor"):
            self.script(
                f"bin/{name}", f'exec "{sys.executable}" -S "{ROOT}/contrib/bin/{name}" "$@"'
            )
        running = {}
        for page in PAGES:
            blocks = re.findall(r"^```sh test\n(.*?)^```", page.read_text(), re.M | re.S)
            if blocks and (
                shutil.which("git", path=self.env["PATH"]) or "git " not in "".join(blocks)
            ):
                home = self.home / page.stem
                home.mkdir()
                path = f"{self.home}/bin:{self.env['PATH']}"
                env = {**self.env, "HOME": str(home), "PATH": path, "TIMER_STRICT_EXIT": "1"}
                running[page.name] = self.launch(
                    ["sh", "-ex", "-c", "".join(blocks)], cwd=home, env=env
                )
        self.assertGreater(len(running), 5)
        for name, shell in running.items():
            out, err = shell.communicate(timeout=120)
            self.assertEqual(shell.returncode, 0, f"{name}\n{out[-500:]}\n{err[-500:]}")


class Text(unittest.TestCase):
    def test_links(self):
        broken = []
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append((page.name, link))
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        listed = set(re.findall(r"docs/([\w-]+\.md)", PAGES[0].read_text()))
        self.assertEqual(listed, {page.name for page in ROOT.glob("docs/*.md")})

    def test_generated_parts_are_current(self):
        for path, text in runpy.run_path(str(ROOT / "contrib/generate_docs.py"))["pages"]().items():
            self.assertTrue(path.read_text() == text, "run python3 contrib/generate_docs.py")


def settings_of(module, name):
    """What a class of the interop tests assigns, as source text, and None for each method."""
    tree = ast.parse((ROOT / "tests/interop" / module).read_text())
    [body] = (node.body for node in tree.body if getattr(node, "name", None) == name)
    methods = {node.name: None for node in body if isinstance(node, ast.FunctionDef)}
    assignments = (node for node in body if isinstance(node, ast.Assign))
    return methods | {ast.unparse(t): ast.unparse(a.value) for a in assignments for t in a.targets}


class TableOfHosts(unittest.TestCase):
    maxDiff = None

    def test_it_claims_what_the_suite_shows_of_the_pinned_versions(self):
        common = settings_of("host_suite.py", "HostSuite")
        pins = re.findall(r"^ +(@\S+)@([\d.]+)$", (ROOT / ".ci/run").read_text(), re.MULTILINE)
        rows = []
        for name, host in HOSTS.items():
            own = settings_of(f"test_{name}.py", "Suite")
            replaced = [each for each in own.keys() & common.keys() if each.startswith("test")]
            self.assertEqual(replaced, [], f"{name} must pass the common tests as they are")
            does = {trait: value == "True" for trait, value in (common | own).items()}
            [version] = (v for package, v in pins if name in re.split("[@/-]", package))
            cells = (
                f"[{host.title}](hosts/{name}.md)",
                version,
                "yes" if does["wakes_while_open"] else "once it is closed",
                *["yes"] * 4,  # No host is let off the tests of these.
            )
            rows.append(f"| {' | '.join(cells)} |")
        table = re.search(r"(^\|.*\n)+", (ROOT / "docs/agents.md").read_text(), re.MULTILINE)
        self.assertCountEqual(table[0].splitlines()[2:], rows)
