"""Replies from a file, fitted under the real clients."""
