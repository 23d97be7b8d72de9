"""Replies from a real server: its options, bridges, retries and failures."""
