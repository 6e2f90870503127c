"""The scheduler. It touches no file, clock or terminal, and its time is integer seconds."""
