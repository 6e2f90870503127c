"""A linter and policy simulator for moab.cfg and maui.cfg."""
