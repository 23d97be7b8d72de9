"""Replies from a file, fitted under the real clients. Start with `transport.py`."""
