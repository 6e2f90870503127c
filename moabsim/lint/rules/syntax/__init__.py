"""Lines that are not read as they look: characters, pairs, comments and includes."""
