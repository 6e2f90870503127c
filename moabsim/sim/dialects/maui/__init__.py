"""Maui's behaviours that need code in the engine. `dialects.choice` swaps them in for the plain parts."""
