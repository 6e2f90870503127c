"""Checks a promise about waiting, on a trace or on workloads made up to break it."""
