"""What `verify` prints."""
