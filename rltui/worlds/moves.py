"""The moves on a grid, and what a chosen one can turn into."""

from rltui.worlds.world import MOVE_NAMES

STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1), (0, 0))
ARROWS = "↑↓←→↖↗↙↘•"
STAY = MOVE_NAMES.index("stay")
MOVE_SETS = {"four": range(4), "king": range(8), "king+stay": range(9), "left-right": range(2, 4)}


def moves_made(chosen: int, moves: str, slip: float, slip_to: str) -> dict[int, float]:
    """The probability of each move that can be made, the chosen one first."""
    down, right = STEPS[chosen]
    sides = sorted(STEPS.index(step) for step in ((right, -down), (-right, down)))
    others = {"sides": sides, "stay": [STAY], "any": list(MOVE_SETS[moves])}[slip_to]
    made = {chosen: 1 - slip}
    for move in others:
        made[move] = made.get(move, 0) + slip / len(others)
    return {move: probability for move, probability in made.items() if probability > 0}
