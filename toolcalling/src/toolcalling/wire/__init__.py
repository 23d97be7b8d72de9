"""Requests and replies on each API, as plain JSON. Start with `chat.py`."""
