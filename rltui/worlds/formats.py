"""The map formats that rltui reads, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rltui.worlds.tile import Tile


@dataclass(frozen=True)
class MapFormat:
    title: str
    symbols: Mapping[str, str]  # For each default symbol, the upper-case characters that stand for it.
    suffix: str = ""
    separated: bool | None = None  # Whether something stands between the cells. None: look and see.
    numbers: bool = False  # Whether numbers are exits, or floor and wall.
    signature: str = ""  # How such a file begins, whatever its suffix.
    header: str = ""  # A pattern for lines before the rows.
    notes: tuple[str, ...] = ()
    rules: Mapping[str, Any] = field(default_factory=dict)
    tiles: Mapping[str, Tile] = field(default_factory=dict)


_COMMON = {".": ".-_", "#": "#X%W", "S": "SA", "G": "G", "H": "HL", "C": "C"}
USUAL = MapFormat("map", _COMMON, numbers=True)
FROZEN_LAKE = MapFormat(
    "FrozenLake map (slip 2/3, 1 at the goal, gamma 0.99)",
    _COMMON | {".": "F."},
    rules={"gamma": 0.99, "step_reward": 0.0, "slip": 2 / 3},
    tiles={"G": Tile(reward=1.0, terminal=True), "H": Tile(reward=0.0, terminal=True)},
)
MAP_FORMATS = {
    "map": MapFormat("map", _COMMON, separated=False, numbers=True),
    "separated": MapFormat("map", _COMMON, separated=True, numbers=True),
    "frozen-lake": FROZEN_LAKE,
    "pacman": MapFormat(
        "Pacman maze (food is a goal, a ghost is a hole)",
        {".": " O", "#": "%", "S": "P", "G": ".", "H": "G1234"},
        suffix=".lay",
        separated=False,
    ),
    "movingai": MapFormat(
        "MovingAI map",
        {".": ".GS", "#": "@OTW"},
        suffix=".map",
        separated=False,
        signature="type octile",
        notes=(
            "MovingAI's published path lengths are octile (a diagonal move costs √2), so they differ from "
            "these, with four moves or with --moves king; its S and G mean swamp and ground, and are floor",
        ),
        header=r"type\s+\w+|(height|width)\s+(\d{1,9})|map",
    ),
}
FORMATS = ("toml", "table", *MAP_FORMATS)
