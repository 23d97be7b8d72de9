"""What `course check` or `course record` wants of the lessons that it runs."""

import json
import os
from dataclasses import asdict, dataclass

VARIABLE = "_COURSE_RUN"


@dataclass(frozen=True)
class Run:
    mode: str  # overrules both the shell and `.env`
    keep_replies: bool = False  # in live mode, replay whatever is recorded already
    keep_weather: bool = False  # in live mode, replay the weather and never fetch it
    stage: str | None = None  # the folder in which new recordings are put together

    def environment(self) -> dict[str, str]:
        """What to add to a kernel's environment, so that `current_run` finds this there."""
        return {VARIABLE: json.dumps(asdict(self))}


def current_run() -> Run | None:
    """The run that started this process. It is None when a person is working in a lesson."""
    text = os.environ.get(VARIABLE)
    return Run(**json.loads(text)) if text else None
