"""The rules of follow-ups: from a finished turn, through a model, to an event."""
