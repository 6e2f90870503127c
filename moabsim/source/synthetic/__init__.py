"""A made-up workload for a site that has no log, as in `--jobs synthetic:85%`."""
