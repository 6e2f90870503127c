"""Torque's queues: reading them, and what they do to a submission."""
