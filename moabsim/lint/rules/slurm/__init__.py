"""What Slurm's reader finds in a slurm.conf."""
