"""The plain scheduling rules. They remember nothing from one poll to the next but what is in the state."""
