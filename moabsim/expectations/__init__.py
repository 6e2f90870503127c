"""Checks what a scenario or a case folder expects. It backs `moabsim test`."""
