"""Carries a Moab or Maui policy over to Slurm, and accounts for every setting."""
