"""What `connect` is made of: settings, recordings and clients. Start with `policy.py`."""
