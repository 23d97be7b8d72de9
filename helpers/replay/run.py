"""What a run of a lesson should do. `course check` and `course record` hand one to each kernel."""

import json
import os
from dataclasses import asdict, dataclass

VARIABLE = "_COURSE_RUN"


@dataclass(frozen=True)
class Run:
    mode: str  # overrules both the shell and `.env`
    keep_replies: bool = False  # in live mode, replay whatever is recorded already
    keep_weather: bool = False  # in live mode, replay the weather and never fetch it
    recordings: str | None = None  # the folder to replay from, in place of data/recordings
    journal: str | None = None  # the folder in which to write down what is used and missed

    def environment(self) -> dict[str, str]:
        """What to add to a kernel's environment, so that `current_run` finds this there."""
        return {VARIABLE: json.dumps(asdict(self))}


def current_run() -> Run | None:
    """The run that started this process. It is None when a person is working in a lesson."""
    text = os.environ.get(VARIABLE)
    return Run(**json.loads(text)) if text else None
