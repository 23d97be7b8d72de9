"""The commands that write, record, check and translate lessons."""
