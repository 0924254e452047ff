"""Running the worlds from many seeds, and adding up what they count."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

from simulation.merges import Merges
from simulation.runs import Runs
from simulation.store import Store
from simulation.turns import Turns
from simulation.verdicts import COLUMNS, Violation

WORLDS = {world.name: world for world in (Store, Runs, Turns, Merges)}


def _try(job):
    name, seed, shows_trail = job
    world, breach = WORLDS[name](seed), None
    try:
        world.run()
    except Violation as violation:
        world.tally[violation.column] += 1
        breach = str(violation)
    return name, world.tally, breach, world.trail if shows_trail else []


def table(tallies):
    columns = {**tallies, "all": sum(tallies.values(), Counter())}
    rows = [["", *columns]]
    rows += [[count, *(f"{tally[count]:,}" for tally in columns.values())] for count in COLUMNS]
    return "\n".join(
        first.ljust(16) + "".join(c.rjust(11) for c in cells) for first, *cells in rows
    )


def run(names, seeds, processes, *, shows_trail=False):
    """Print each breach, and then the counts. Returns an exit status."""
    jobs = [(name, seed, shows_trail) for seed in seeds for name in names]
    tallies, breaches = {name: Counter() for name in names}, 0
    with ExitStack() as cleanup:
        each = cleanup.enter_context(ProcessPoolExecutor(processes)).map if processes > 1 else map
        for name, tally, breach, trail in each(_try, jobs):
            tallies[name] += tally
            breaches += bool(breach)
            for text in filter(None, (*trail, breach)):
                print(text, flush=True)
    print(table(tallies))
    verdict = f"{breaches} broke a promise" if breaches else "every promise held"
    print(f"Seeds {seeds[0]} to {seeds[-1]} of each world: {verdict}.")
    return int(bool(breaches))
