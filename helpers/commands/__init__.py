"""The `course` command: one module for each word after it. `main.py` lists them."""
