"""A help desk that answers from a folder of documents. Read `assistant.py` first."""
