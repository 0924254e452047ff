"""Run or replay simulations: `PYTHONPATH=tests python3 -m simulation [--steps N] [--jobs 2]`."""

import argparse
import math
import sys

from simulation import campaign

parser = argparse.ArgumentParser(prog="python3 -m simulation", description=__doc__)
parser.add_argument("--world", nargs="+", choices=campaign.WORLDS, help="else all of them")
parser.add_argument("--seed", type=int, default=0, help="the first seed")
amount = parser.add_mutually_exclusive_group()
amount.add_argument("--seeds", type=int, default=1, help="how many, for each world")
amount.add_argument("--steps", type=int, help="as many seeds as make this many steps in all")
parser.add_argument("--jobs", type=int, default=1, help="processes to use")
parser.add_argument("--trail", action="store_true", help="print all that happens")
options = parser.parse_args()
names = options.world or list(campaign.WORLDS)
if options.steps:
    options.seeds = math.ceil(options.steps / sum(campaign.WORLDS[name].steps for name in names))
seeds = range(options.seed, options.seed + options.seeds)
sys.exit(campaign.run(names, seeds, options.jobs, shows_trail=options.trail))
