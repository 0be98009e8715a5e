"""A world from text in Cassandra's format, which is a file of its own or an entry of a layout."""

import re
from typing import Any

from rltui.worlds.checks import LayoutError
from rltui.worlds.pomdp_world import PomdpWorld

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def looks_like_pomdp(text: str) -> bool:
    head = text[:100_000]
    return all(re.search(rf"(?m)^[ \t]*{word}[ \t]*:", head) for word in ("states", "actions", "T"))


def about_pomdp(text: str) -> str:
    """Its first line, if that is a comment."""
    comment = re.match(r"#+ *(\w.*)", text)
    return comment[1] if comment else ""


def read_pomdp_world(text: str, **heading: Any) -> PomdpWorld:
    """`heading` has the world's labels, and any rules that replace those of the text."""
    from rltui.formats.pomdp import read_pomdp  # SciPy is slow to import.

    model = read_pomdp(text)
    statements = re.sub(r"#.*", "", text)
    if control := _CONTROL.search(statements):
        line = statements.count("\n", 0, control.start()) + 1
        raise LayoutError(f"remove the control character {control[0]!r}", line=line)
    kept = "\n".join(line.strip() for line in statements.split("\n") if line.strip())
    return PomdpWorld(text=kept, as_read=model, **{"gamma": model.gamma, **heading})
