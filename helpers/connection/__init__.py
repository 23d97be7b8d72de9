"""Settings, and the clients that they call for. `clients.py` puts replay on top of live."""
