"""A response on its way in: its limits, keeping the key out of it, and reading it."""
