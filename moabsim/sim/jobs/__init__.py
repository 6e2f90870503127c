"""Jobs as the scheduler sees them: what each asks for, where it waits, and what it counts for."""
