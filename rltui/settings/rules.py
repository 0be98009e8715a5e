"""The rules of a world that are also fields of the form and flags of the commands."""

from rltui.settings.setting import Setting, by_name

RULES = by_name(
    Setting(
        "gamma",
        0.9,
        "The discount factor: how much a reward one step later counts.",
        0,
        1,
        symbol="γ",
    ),
    Setting("step_reward", -1.0, "The reward for a move, unless the tile has its own."),
    Setting("bump_reward", -1.0, "The reward for a move into a wall or an edge."),
    Setting("goal_reward", 10.0, "The reward for reaching the goal, G."),
    Setting(
        "slip",
        0.0,
        "Probability of slipping instead of making the chosen move.",
        0,
        1,
    ),
    Setting(
        "slip_to",
        "sides",
        "The move after a slip: to either side, none, or any at random.",
        choices=("sides", "stay", "any"),
    ),
    Setting(
        "moves",
        "four",
        "The available moves. With accelerate they change a velocity, as on a racetrack.",
        choices=("four", "king", "king+stay", "left-right", "accelerate"),
    ),
    Setting("max_speed", 4, "On a racetrack, the top speed along each axis, in cells per step.", 1, 12),
    Setting("one_way", False, "On a racetrack, the car goes only up and right, and never stops."),
    Setting(
        "gusts",
        False,
        "Random wind: one cell weaker, unchanged or one stronger, equally often.",
    ),
    Setting("max_steps", 10_000, "The time limit: episodes are truncated after this many steps.", 1),
    Setting(
        "action_bins",
        5,
        "Levels of each real-valued action, for methods that need a list of actions. PPO needs none.",
        1,
        4096,
    ),
)
