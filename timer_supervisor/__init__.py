"""Turns a Timer event into a new turn of an agent. It knows only the event schema."""
