"""Follow-ups from conversations."""
