"""Files as choices for a picker."""

import os
from itertools import islice

from rltui.files import expanded
from rltui.tui.picker import Choice

MOST_ENTRIES = 5000


def files_matching(typed: str, suffixes: tuple[str, ...], group: str) -> list[Choice]:
    """In the folder that `typed` names: what has the rest in its name, and any file named exactly."""
    head, slash, part = typed.strip().rpartition("/")
    folder, found = head + slash, []
    try:
        with os.scandir(expanded(folder or ".")) as entries:
            for entry in islice(entries, MOST_ENTRIES):
                listed = entry.is_dir() or entry.name.lower().endswith(suffixes)
                visible = part.startswith(".") or not entry.name.startswith((".", "__"))
                if entry.name == part or (listed and visible and part.lower() in entry.name.lower()):
                    found.append(entry.name + "/" * entry.is_dir())
    except (OSError, ValueError):
        return []
    found.sort(key=lambda name: (name != part, name.endswith("/"), name.lower()))
    return [Choice(folder + name, name, group) for name in found]
