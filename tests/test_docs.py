"""The manual's examples run, its links lead somewhere, and its generated parts are current."""

import ast
import re
import runpy
import shutil
import sys
import unittest

from support.manual import PAGES, blocks
from support.processes import ROOT, ProcessCase
from support.slow import slow
from timer_supervisor.contract import HOSTS

# The blocks that no test runs, since they take too long or need the network, and what does.
RUN_ELSEWHERE = {
    (".github/CONTRIBUTING.md", "Contributing"): "CI: they are the steps of .ci/run",
    ("docs/performance.md", "Performance"): "whoever makes a release",
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@slow
class Examples(ProcessCase):
    def test_those_marked_as_tests_succeed(self):
        for name in ("timer", "timer-supervisor"):
            self.script(
                f"bin/{name}", f'exec "{sys.executable}" -S "{ROOT}/contrib/bin/{name}" "$@"'
            )
        running = {}
        for page in PAGES:
            lines = "".join(block.text for block in blocks(page) if block.fence == "sh test")
            if lines and (shutil.which("git", path=self.env["PATH"]) or "git " not in lines):
                home = self.home / str(len(running))
                home.mkdir()
                path = f"{self.home}/bin:{self.env['PATH']}"
                env = {**self.env, "HOME": str(home), "PATH": path, "TIMER_STRICT_EXIT": "1"}
                running[page] = self.launch(["sh", "-ex", "-c", lines], cwd=home, env=env)
        self.assertGreater(len(running), 5)
        for page, shell in running.items():
            out, err = shell.communicate(timeout=120)
            self.assertEqual(shell.returncode, 0, f"{page}\n{out[-500:]}\n{err[-500:]}")


def recipes_that_tests_fetch():
    for module in (ROOT / "tests").rglob("*.py"):
        if "recipe(" in (source := module.read_text()):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and ast.unparse(node.func) == "recipe":
                    yield (*map(ast.literal_eval, node.args), "sh")[:3]


class Recipes(unittest.TestCase):
    maxDiff = None

    def test_every_other_block_of_shell_is_fetched_by_a_test(self):
        written = {
            (str(page.relative_to(ROOT)), block.heading, block.fence)
            for page in PAGES
            for block in blocks(page)
            if page.name != "commands.md"  # It is generated, and shows syntax.
        }
        fetched = set(recipes_that_tests_fetch())
        not_run = {(page, heading) for page, heading, fence in written - fetched if fence == "sh"}
        self.assertEqual(not_run, set(RUN_ELSEWHERE))
        self.assertEqual(fetched - written, set(), "a test asks for a recipe that has gone")

    def test_no_block_of_shell_is_fenced_so_that_it_would_be_overlooked(self):
        for page in PAGES:
            self.assertNotRegex(page.read_text(), r"(?m)^[ >]+```|^~~~", page)
            fences = {block.fence for block in blocks(page)}
            self.assertFalse(fences & {"", "bash", "zsh", "fish", "shell", "console"}, page)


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
