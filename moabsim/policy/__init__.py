"""The typed policy, in which every value knows its source line."""
