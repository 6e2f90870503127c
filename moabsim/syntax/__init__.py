"""Text to statements, losing nothing."""
