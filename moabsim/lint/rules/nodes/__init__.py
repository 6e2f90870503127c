"""Host lists and the settings of nodes."""
