"""Function calling itself. Start with `tool.py`, then read the loop in `conversation.py`."""
