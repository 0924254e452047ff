"""The command line: argument parsing and output for people."""
