"""The scenario file: its keys, and what they mean."""
