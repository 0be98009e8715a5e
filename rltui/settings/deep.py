"""The settings of the networks, and of what the agent sees."""

from rltui.settings.setting import Setting, by_name

_PARTIAL = ("observe", ("walls", "window"))
_REPLAY = ("replay", (True,))
_PRIORITIZED = ("prioritized", (True,))
_CATEGORICAL = ("categorical", (True,))

DEEP = by_name(
    Setting(
        "observe",
        "state",
        "What the agent sees: where it is, only the four walls around it, or a window of cells.",
        choices=("state", "walls", "window"),
        restarts=True,
    ),
    Setting("radius", 1, "How far the window reaches.", 1, 3, restarts=True, when=("observe", ("window",))),
    Setting(
        "noise", 0.0, "Probability of seeing a random view instead of the true one.", 0, 1, when=_PARTIAL
    ),
    Setting("stack", 1, "How many of the latest views make up a state.", 1, 8, restarts=True, when=_PARTIAL),
    Setting(
        "hidden", (64, 64), "Units in each hidden layer; none gives a linear model.", 1, 1024, restarts=True
    ),
    Setting(
        "inputs",
        "one-hot",
        "How a state is shown to the network. All but one-hot let an update spread to similar cells.",
        choices=("one-hot", "coordinates", "tiles", "view"),
        restarts=True,
        when=("observe", ("state",)),
    ),
    Setting(
        "tile_size",
        4,
        "Cells along the side of a tile, and the number of shifted tilings.",
        1,
        32,
        restarts=True,
        when=("inputs", ("tiles",)),
    ),
    Setting("alpha_keep", 0.1, "The share of the step size that is left when its decay ends.", 0, 1),
    Setting("optimizer", "adam", "How a gradient becomes a change of weights.", choices=("adam", "sgd")),
    Setting(
        "loss",
        "huber",
        "Huber is squared for errors up to 1 and linear beyond, so large ones cannot dominate.",
        choices=("huber", "squared"),
        when=("categorical", (False,)),
    ),
    Setting("clip", 10.0, "A longer gradient is shortened to this length; 0 never clips.", 0),
    Setting("replay", True, "Learn from random past steps. Off: from each step once, in order."),
    Setting("buffer", 100_000, "How many of the latest steps are kept for replay.", 1, 10**6, when=_REPLAY),
    Setting("batch", 32, "Steps sampled for each update.", 1, 1024, when=_REPLAY),
    Setting("train_every", 1, "Steps between updates.", 1, 10**6, when=_REPLAY),
    Setting(
        "target",
        "hard",
        "Targets come from a copy of the network, renewed at intervals (hard) or gradually (soft).",
        choices=("hard", "soft", "off"),
    ),
    Setting("sync_every", 250, "Steps between copies to the target network.", 1, when=("target", ("hard",))),
    Setting(
        "tau",
        0.005,
        "How far the target network moves toward the learning one after each update.",
        0,
        1,
        above_low=True,
        when=("target", ("soft",)),
    ),
    Setting("double", False, "The learning network picks the next action and the target network values it."),
    Setting("dueling", False, "Learn a state's value and each action's advantage apart.", restarts=True),
    Setting("prioritized", False, "Replay steps with large errors more often.", when=_REPLAY),
    Setting(
        "priority_power", 0.5, "A priority is the error to this power; 0 is uniform.", 0, 1, when=_PRIORITIZED
    ),
    Setting(
        "priority_beta",
        1.0,
        "How much of the sampling bias importance weights undo; 1 is all of it.",
        0,
        1,
        when=_PRIORITIZED,
    ),
    Setting("noisy", False, "Explore through learned noise on the weights (NoisyNet).", restarts=True),
    Setting("sigma", 0.5, "The noise's size at first.", 0, 10, restarts=True, when=("noisy", (True,))),
    Setting(
        "categorical", False, "Learn the distribution of returns, not just its mean (C51).", restarts=True
    ),
    Setting(
        "atoms", 51, "How many returns the distribution is over.", 2, 256, restarts=True, when=_CATEGORICAL
    ),
    Setting(
        "support",
        "auto",
        "The range of those returns: worked out from the world's rewards, or given.",
        choices=("auto", "given"),
        when=_CATEGORICAL,
    ),
    Setting("v_min", -10.0, "The lowest return.", when=("support", ("given",))),
    Setting("v_max", 10.0, "The highest return.", when=("support", ("given",))),
    Setting("history", 8, "How many of the latest steps the network reads.", 1, 64, restarts=True),
    Setting("units", 32, "The size of the network's memory of each step.", 4, 256, restarts=True),
)
