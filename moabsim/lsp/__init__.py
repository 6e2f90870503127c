"""The language server: the linter, in an editor."""
