"""From the statements of a config to the policy."""
