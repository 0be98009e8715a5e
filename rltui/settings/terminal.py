"""The settings of the app itself, and of figures."""

import math
import os

from rltui.settings.setting import Setting

SPEED = Setting("speed", 50.0, "Steps per second, or max. Default: 50.", low=1)
BANDWIDTH = Setting("bandwidth", 16.0, "Output limit in kB/s, or max. Default: 16 over SSH.", low=1)
SMOOTH = Setting("smooth", 1, "How many points of a figure's curve are averaged.", low=1)


def budget_for(given: object) -> float:
    """The output limit in bytes a second. With nothing given, limited only over SSH."""
    default = BANDWIDTH.default if os.environ.get("SSH_CONNECTION") else "max"
    return 1000 * number_or_max(BANDWIDTH, given or default)


def number_or_max(setting: Setting, given: object) -> float:
    return math.inf if str(given).strip().lower() == "max" else float(setting.parse(given))
