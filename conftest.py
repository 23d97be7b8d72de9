# Makes a plain `pytest --nbval notebooks` behave as `course check` does.
pytest_plugins = ["helpers.commands.nbval_plugin"]
