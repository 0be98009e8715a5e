"""The views of the grid: what each takes from a snapshot."""

from dataclasses import replace

import numpy as np

from rltui.algorithms.records import NO_ACTION
from rltui.runs.snapshot import Snapshot
from rltui.runs.truth import Score
from rltui.tui.desk import Desk
from rltui.views.lines import tick
from rltui.views.scene import Scene
from rltui.worlds.grid import GridWorld

PATH_STEPS = 12


def view_titles(snapshot: Snapshot) -> dict[str, str]:
    """The views that this run has, in order."""
    estimate, label = snapshot.estimate, snapshot.truth.label if snapshot.truth else "the exact values"
    if not isinstance(snapshot.world, GridWorld):
        return {"values": "States and actions"}
    by_action = "Action probabilities" if estimate.probabilities is not None else "All Q-values"
    titles = {
        "values": "Values and policy",
        "q": by_action if estimate.q is not None or estimate.probabilities is not None else "",
        "visits": "" if snapshot.algorithm.plans else "Visits",
        "error": f"Error against {label}",
        "exact": f"Exact solution: {label}",
        "table": "Q-table" if estimate.q is not None else "Table of values",
    }
    return {view: title for view, title in titles.items() if title}


def leaning(score: Score) -> str:
    return f"{'over' if score.bias > 0 else 'under'}estimates by {tick(abs(score.bias))}"


def agent_state(desk: Desk) -> int:
    """Where the last step ended; by hand, where the next one begins."""
    snapshot = desk.snapshot
    if snapshot.place is None:
        return -1
    ended = len(snapshot.recent) and snapshot.recent[-1]["terminated"] and desk.mode != "drive"
    if ended and isinstance(snapshot.world, GridWorld):
        step = snapshot.recent[-1]
        return int(step["arrival" if snapshot.world.locate(step["arrival"]) else "origin"])
    return snapshot.place


def updated_state(snapshot: Snapshot) -> int:
    return int(snapshot.recent[-1]["origin"]) if len(snapshot.recent) else -1


def inventory_shown(desk: Desk, world: GridWorld) -> int:
    state = (
        max(agent_state(desk), 0) if desk.snapshot.place is not None else max(updated_state(desk.snapshot), 0)
    )
    inventory = state // world.cells.size if desk.inventory is None else desk.inventory
    return inventory % (1 << len(world.items))


def scene_for(desk: Desk, world: GridWorld, view: str) -> Scene:
    snapshot, estimate, truth = desk.snapshot, desk.snapshot.estimate, desk.snapshot.truth
    bare = Scene(world, desk.map_step, inventory_shown(desk, world), cursor=desk.cursor)
    if world.stage(desk.map_step) != world.stage(snapshot.steps):
        return bare
    scene = replace(bare, agent=agent_state(desk), alike=snapshot.alike)
    if view == "exact":
        solution = truth and truth.solution
        return (
            replace(scene, heat=truth.values, policy=solution.best, q=solution.q)
            if truth and solution
            else scene
        )
    if len(recent := snapshot.recent[-PATH_STEPS:]):
        ends = np.flatnonzero(recent["terminated"][:-1] | recent["truncated"][:-1])
        walked = recent[ends[-1] + 1 if len(ends) else 0 :]
        acted = recent[-1]["action"] != NO_ACTION
        scene = replace(
            scene,
            path=frozenset(walked["origin"].tolist() if acted else ()),
            updated=updated_state(snapshot),
            action=int(recent[-1]["action"]),
            source=int(recent[-1]["arrival"]) if acted else -1,
            overlay=snapshot.overlay.strengths if snapshot.overlay else {},
        )
    if view == "visits":
        return replace(scene, heat=snapshot.visits.astype(float), counts=True)
    if view == "error":
        if truth is None or snapshot.score is None:
            return scene
        error = np.where(truth.counted, estimate.values - truth.values, np.nan)
        return replace(scene, heat=error, signed=True, policy=estimate.policy, wrong=snapshot.score.wrong)
    shares = estimate.probabilities is not None
    q = estimate.probabilities if shares else estimate.q
    scene = replace(scene, heat=estimate.values, exact=truth.values if truth else None)
    return replace(scene, policy=estimate.policy, q=q, shares=shares, by_action=view == "q")
