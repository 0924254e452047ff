"""The command line: argument parsing and output for people."""

import gc

# By default, collecting would slow the imports, and double the time to parse a large state.
gc.set_threshold(20_000)
