"""Checking that timers will arrive."""
