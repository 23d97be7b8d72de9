"""Import the SDK, and what is built on it, a tenth of a second sooner."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    """An import makes many objects and no garbage, yet the collector would search them often."""
    if name in sys.modules or not gc.isenabled():
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.unfreeze()  # which counts them all as old, so that they are seldom searched again
        gc.enable()
