"""The parts of `soak.py`: the site, the faults, and one module for each kind of work."""
