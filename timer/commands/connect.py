"""Connecting an agent host."""
