"""Two ordinary runs of the same jobs, and how they differ."""
