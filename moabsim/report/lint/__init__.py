"""What `lint` and `rule` print."""
