"""A folder for each topic, with its helpers. The first line of a module's docstring heads its rules."""
