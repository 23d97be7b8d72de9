"""All that a conversation remembers, and its saved form."""
