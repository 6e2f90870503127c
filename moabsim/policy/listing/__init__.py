"""A policy as a flat list of settings, for `show` and for the changes that `compare` lists."""
