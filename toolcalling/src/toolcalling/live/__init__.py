"""Replies from a real server. Start with `transport.py`."""
