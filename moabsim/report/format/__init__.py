"""Text, tables, CSV and Markdown, in which a user's text stays text."""
