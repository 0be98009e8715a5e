"""What rltui asks of the recorder, and the files in the scratch folder by which the two signal."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

OPTIONS_VARIABLE = "RLTUI_RECORDER"
STARTED_VARIABLE = "RLTUI_RECORDER_STARTED"  # Set in the script's process, so its children inherit it.
STOP = "stop"  # rltui has read all that it wants.
OTHER_PROCESSES = "other-processes"  # The script has started another Python process.


class Options(NamedTuple):
    scratch: str
    protection: str  # A value of `Protection`.
    noisy_rewards: bool  # Give the script made-up rewards, so that all of its updates change something.
    served_env: str | None  # The name of an environment that rltui is to step itself, or "" for any.
    names_table: bool  # The user has named a table to judge, so tables are recorded beside any network.

    @classmethod
    def given(cls) -> Options:
        return cls(**json.loads(os.environ[OPTIONS_VARIABLE]))

    def file(self, name: str) -> str:
        return self.scratch + os.sep + name
