"""Sets a policy against its log, and infers what else must have acted."""
