"""Results as text for people and as JSON or CSV for programs."""
