"""What `--policy` can name, as the text that the `policy` setting holds."""

import os
from pathlib import Path

from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.runs import policies
from rltui.runs.saved import Saved, is_saved_run
from rltui.worlds.world import World


def read_policy(policy: str | Path, world: World) -> str:
    """A keyword or an action's name comes before a file of that name. Other text is taken for arrows."""
    path = expanded(policy)
    if isinstance(policy, str) and (_is_word(policy, world) or not _names_a_file(path)):
        return policy
    if not is_saved_run(path):
        return policies.read_policy(path, world)
    saved = Saved(path)
    if saved.yours:
        raise RltuiError(
            f"{path}: the policy of your own algorithm needs its code; `rltui train` shows its value"
        )
    engine = saved.restore()[0].engine
    if not world.same_states(engine.world):
        raise RltuiError(
            f"{path} is a run in {engine.world.name}, whose states or actions are not {world.name}'s"
        )
    if not engine.memoryless:
        raise RltuiError(
            f"{path}: its actions depend on more than the state; `rltui train` estimates its value"
        )
    return policies.policy_text(world, engine.estimate().policy)


def _is_word(text: str, world: World) -> bool:
    return text in ("random", "optimal", *world.action_names(int(world.mdp().starts[0])))


def _names_a_file(path: Path) -> bool:
    return os.path.lexists(path) or path.suffix.lower() in (".txt", ".csv", ".run")
