"""Why jobs wait. This layer only reads the state."""
