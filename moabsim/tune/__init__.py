"""Tries combinations of settings on one trace, and chooses among them. It backs `moabsim tune`."""
