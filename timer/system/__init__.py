"""The machine around Timer: child processes, service managers and readings."""
