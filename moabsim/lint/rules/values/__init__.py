"""Values that are misread, cut off or replaced."""
