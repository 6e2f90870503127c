"""Which QOS, class, partition and flags a job gets."""
