"""The machine around Timer: programs, signals, service managers, agent hosts and readings."""
