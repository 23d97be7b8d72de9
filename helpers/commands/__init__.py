"""The `course` command, grouped by who runs each part. `main.py` lists them."""
