"""Health monitoring."""
