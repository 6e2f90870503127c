"""Slurm's ways of sizing, ranking, placing and preempting jobs."""
