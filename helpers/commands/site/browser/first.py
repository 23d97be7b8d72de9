"""IPython runs this in the learner's namespace, so it must define no names there."""

__import__("sys").path.insert(0, "/course")
__import__("importlib").import_module("browser.startup").start()
