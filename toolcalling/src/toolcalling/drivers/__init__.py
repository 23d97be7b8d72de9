"""`Assistant` and `AsyncAssistant`, which do what the core says."""
