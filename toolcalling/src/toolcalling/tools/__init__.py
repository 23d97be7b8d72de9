"""A tool: its schema, the checking of its arguments, and the writing of its result."""
