"""What a teacher runs. JupyterHub starts `../classroom.py`."""
