"""The views that redraw a terminal: `wait`'s countdown and `watch`'s dashboard."""
