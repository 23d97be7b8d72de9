"""The two errors: one is for the model to read, and one for a person."""


class ToolError(Exception):
    """A tool could not do its job. The message is for the model, which may try again."""


class CourseError(Exception):
    """Something that only a person can put right. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this in place of forty frames of HTTP library.
        return [f"CourseError: {self}"]


def needs_a_person(error: Exception) -> bool:
    """A set-up fault does. A 400 for a request that a tool made is only that tool's failure."""
    return isinstance(error, CourseError) and getattr(error, "status_code", None) not in (400, 422)
