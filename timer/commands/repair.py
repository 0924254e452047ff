"""Recovering from damage."""
