def slow(test):
    """Marks a test or a class that takes seconds. Only `tests/run.py --slow` runs it."""
    test.is_slow = True
    return test
