"""One module for each topic. The registry finds them; the first line of a docstring titles its topic."""
