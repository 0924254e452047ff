"""The plans that other tools write. Each format's module turns one into a `Listing`."""
