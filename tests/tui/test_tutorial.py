"""The tutorial's keys are played in the real app, and what it promises is checked."""

import re
from collections import deque
from pathlib import Path

from tests.tui.driving import using

TEXT = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEPS = TEXT[TEXT.index("Press `s`") : TEXT.index("To go further")]
NAMES = {"Space": "space", "Enter": "enter", "Esc": "escape", "↑": "up", "↓": "down", "→": "right"}
START = 36
GOAL = 47


class Reader:
    """Presses or types whatever the tutorial has in backquotes, in its order."""

    def __init__(self, user):
        self.user = user
        self.left = deque(re.findall(r"`([^`\n]+)`", STEPS))

    async def follow(self, count):
        for _ in range(count):
            text = self.left.popleft()
            await self.user.press(*([NAMES[text]] if text in NAMES else text))


def greedy_path(snapshot):
    """Until the goal, or a state that comes again."""
    path = [START]
    while path[-1] != GOAL and path[-1] not in path[:-1]:
        action = snapshot.estimate.q[path[-1]].argmax()
        (outcome,) = snapshot.mdp.outcomes(path[-1], action)
        path.append(int(snapshot.mdp.successor[outcome]))
    return path


async def test_the_tutorial():
    (world,) = re.findall(r"(?m)^rltui (\w+)$", TEXT)
    async with using(world) as user:
        reader = Reader(user)
        await reader.follow(1)
        assert "target = r + γ·max Q(s′,·)" in user.text
        await reader.follow(2)
        assert user.snapshot.steps == 1

        await reader.follow(4)
        await user.sees("Stopped: the greedy policy is optimal")
        assert greedy_path(user.snapshot) == [START, *range(24, 36), GOAL]

        await reader.follow(3)
        await user.sees("History of (1,0)")
        await user.sees("The greedy action is up, but")
        await reader.follow(2)
        await user.sees("What is the target")
        await reader.follow(1)

        await reader.follow(7)
        assert user.snapshot.episodes == 5000
        safe = greedy_path(user.snapshot.beside)
        assert safe[-1] == GOAL and len(safe) > 14 and 30 not in safe
        await reader.follow(2)
        await user.until(
            lambda: hasattr(user.app_state, "comparison") and not user.app_state.comparison.job.running
        )
        await user.sees("★ Sarsa")
        await reader.follow(1)

        await reader.follow(6)
        wall = 26
        assert user.snapshot.world.cells.flat[wall] == "#"
        assert user.snapshot.estimate.policy[wall - 1].tolist() == [0, 0, 0, 1]
        edited_at = user.snapshot.steps
        await reader.follow(1)
        assert user.snapshot.running and user.snapshot.speed == 50  # Slow enough to watch.
        await reader.follow(1)
        await user.press("g", "s")
        await user.type(str(edited_at + 60 * 50))  # A minute later.
        path = greedy_path(user.snapshot)
        assert path[-1] == GOAL and wall not in path
        assert not reader.left
