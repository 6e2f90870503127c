"""Maui's peculiarities that need code of their own. `scheduler` swaps them in; nothing else knows of them."""
