"""Run or replay simulations: `PYTHONPATH=tests python3 -m simulation [--seed N] [--seeds N]`."""

import argparse

from simulation.driver import STEPS, Simulation

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0, help="the first seed")
parser.add_argument("--seeds", type=int, default=1, help=f"how many, of {STEPS} steps each")
options = parser.parse_args()
for seed in range(options.seed, options.seed + options.seeds):
    Simulation(seed).run()
print(f"{options.seeds * STEPS} steps from seed {options.seed} on: every promise held")
