"""The loop, with no I/O. Start with `conversation.py`."""
