"""What the user can do, a file for each group. Importing this package fills in `keymap.COMMANDS`."""

from importlib import import_module

for _group in (
    "running",
    "going",
    "viewing",
    "why",
    "network",
    "algorithms",
    "editing",
    "files",
    "saving",
    "comparing",
    "lessons",
    "undoing",
    "general",
):
    import_module(f"{__name__}.{_group}")
