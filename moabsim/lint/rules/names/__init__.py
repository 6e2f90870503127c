"""Names that the scheduler does not know."""
