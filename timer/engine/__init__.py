"""Work that runs outside the lock, and the loop that plans it."""
