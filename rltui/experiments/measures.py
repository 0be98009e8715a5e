"""What a comparison can measure."""

from dataclasses import dataclass

from rltui.errors import RltuiError, suggest


@dataclass(frozen=True)
class Measure:
    """Something to draw or to rank by: a curve if it has one, and one number for each run."""

    name: str
    curve: str
    score: str
    field: str  # Of a run's `Summary`.
    higher_is_better: bool
    percent: bool = False  # It is a share, best read as a percentage.

    @property
    def curve_name(self) -> str:
        """The first measure with this curve, under whose name it is recorded."""
        return (
            next(one.name for one in MEASURES.values() if one.curve == self.curve)
            if self.curve
            else self.name
        )


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("return", "Return per episode", "Mean return while learning", "online", True),
        Measure("reward", "Total reward", "Total reward", "total_reward", True),
        Measure("length", "Steps per episode", "Mean steps per episode", "mean_length", False),
        Measure("error", "RMS error", "Final RMS error", "rms_error", False),
        Measure("greedy", "", "Greedy policy's value (median)", "greedy_value", True),
        Measure("episodes", "Episodes finished", "Episodes finished", "episodes_finished", True),
        Measure("best-action", "Best actions", "Share of best actions", "best_action", True, percent=True),
        Measure("mistakes", "Mistakes per episode", "Mean mistakes per episode", "mistakes", False),
        Measure("mean-error", "RMS error", "RMS error, mean over the run", "error_over_run", False),
        Measure("value-error", "Root value error, √VE", "Final √VE", "value_error", False),
        Measure("bellman-error", "RMS Bellman error", "Final Bellman error", "bellman_error", False),
        Measure("start-value", "Value of the start", "Final value of the start", "start_value", True),
        Measure("start-error", "Squared error at the start", "Final squared error", "start_error", False),
        Measure("updates", "", "Updates to an optimal policy (median)", "updates", False),
    )
}
# Every comparison records these. The others cost time, so they are recorded only when asked for.
USUAL = frozenset({"return", "reward", "length", "error", "greedy"})
BY_STEPS = frozenset({"reward", "episodes"})  # They need a length in steps.
OF_ACTIONS = frozenset({"best-action", "mistakes"})
OF_PLAY = frozenset({"return", "length"}) | BY_STEPS | OF_ACTIONS  # A planner plays no episodes.
OF_CONTROL = frozenset({"greedy", "updates"}) | OF_ACTIONS  # Prediction chooses no actions.
NEED_A_MODEL = frozenset(MEASURES) - {"return", "length", "greedy"} - BY_STEPS


def find_measure(name: str) -> Measure:
    if name not in MEASURES:
        raise RltuiError(f"no measure is named {name!r:.40}; {suggest(name, list(MEASURES))}")
    return MEASURES[name]
