"""Timer keeps promises about time for one user and their coding agents."""

__version__ = "0.9.0"
