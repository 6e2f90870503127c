"""From a job's credentials to its entitlements, as Slurm decides them."""
