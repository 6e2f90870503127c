"""Rules that find mistakes in a config, and the runner that applies them."""
