"""The rules of a series that only its creation, its end or a due slot needs."""
