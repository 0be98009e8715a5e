"""The settings of the networks, and of what the agent sees."""

from rltui.settings.setting import by_name

DEEP = by_name()
