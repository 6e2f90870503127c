"""The known parameters and attributes, as data."""
