"""The loop and its history, with no I/O. Start with `conversation.py`."""
