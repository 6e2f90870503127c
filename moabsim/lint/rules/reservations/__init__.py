"""Standing reservations."""
