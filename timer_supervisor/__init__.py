"""Turns a Timer event into a new turn of an agent. It knows only the event schema."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 - any Python can run a checkout, Apple's too.
    sys.exit("Timer needs Python 3.10 or later: install one, as with `brew install python`.")
