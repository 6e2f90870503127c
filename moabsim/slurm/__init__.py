"""Slurm policies, read into the typed policy and written from it."""
