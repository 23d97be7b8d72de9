"""A class on one Linux machine. docs/instructor-guide.md says how to use this."""

import sys
from pathlib import Path

from helpers.commands.classroom import environment, network

c = get_config()  # noqa: F821  (JupyterHub provides it)

# Learners sign in with their accounts on this machine, and work as those accounts.
c.Authenticator.allow_all = False
c.PAMAuthenticator.allowed_groups = {"learners"}

# Passwords must not cross a network in the clear: put HTTPS in front before you open this up.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

c.Spawner.cmd = [sys.executable, "-P", "-m", "helpers.commands.classroom"]
lang = None  # or "es", "ja", "zh"
c.Spawner.environment = network() | environment(Path(__file__).parent, lang=lang)
# Each open lesson holds a kernel, so stop those that have had no tab for ten minutes.
c.Spawner.args = ["--MappingKernelManager.cull_idle_timeout=600"]
# A whole class signs in within the same minute.
c.Spawner.http_timeout = 300
