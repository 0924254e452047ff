"""The agent hosts. Each is one module, named as in `contract.HOSTS`, with this function:

    def deliver(delivery: Delivery) -> Iterator[Outcome]

It yields as soon as the turn is safely stored, and again if it then learns more. Each outcome is
noted durably before it goes on. Until the first, it may raise `Undelivered`.

A host with an inbox has two more:

    def wait() -> int                          # Be the hook in an open conversation.
    def retry(program: Program) -> list[str]   # Try waiting turns again; say whose they are.
"""
