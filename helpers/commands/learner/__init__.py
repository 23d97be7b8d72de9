"""The commands that a learner runs."""
