"""The agent hosts. Each is one module, named after its program, with one function:

    def deliver(delivery: Delivery) -> Iterator[Outcome]

It yields as soon as the turn is safely stored, and again if it then learns more. Each outcome is
noted durably before it goes on. Until the first, it may raise `Undelivered`.
"""

# The prefix of a ref, and the host that it belongs to.
ROUTES = {"thread": "codex", "session": "codex", "claude": "claude"}
