"""Replies from a real server. `sender.py` decides what to send, and `transport.py` sends it."""
