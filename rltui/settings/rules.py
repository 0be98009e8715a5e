"""The rules of a world that are also fields of the form and flags of the commands."""

from rltui.settings.setting import Setting, by_name

RULES = by_name(
    Setting(
        "gamma",
        0.9,
        "Discount: what a reward one step later is worth now.",
        0,
        1,
        symbol="γ",
        title="discount",
    ),
    Setting("step_reward", -1.0, "The reward for a move, unless the tile has its own."),
    Setting("bump_reward", -1.0, "The reward for a move into a wall or an edge."),
    Setting("goal_reward", 10.0, "The reward for reaching the goal, G."),
    Setting("slip", 0.0, "Probability that the chosen move is replaced.", 0, 1, title="slip chance"),
    Setting(
        "slip_to",
        "sides",
        "What replaces a move that slips.",
        choices=("sides", "stay", "any"),
        title="slips to",
    ),
    Setting(
        "moves",
        "four",
        "The available moves. With accelerate they change a velocity, as on a racetrack.",
        choices=("four", "king", "king+stay", "left-right", "accelerate"),
    ),
    Setting("max_speed", 4, "With accelerate: the most cells in a step, along either axis.", 1, 12),
    Setting("one_way", False, "With accelerate: the car goes only up and right, and never stops."),
    Setting(
        "gusts",
        False,
        "Wind is one weaker, as given or one stronger, a third of the time each.",
        title="wind gusts",
    ),
    Setting("max_steps", 10_000, "Episodes are truncated after this many steps.", 1),
)
