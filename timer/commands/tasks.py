"""The task pool."""
