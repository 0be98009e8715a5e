"""The views of the grid: what each takes from a snapshot."""

from dataclasses import replace

from rltui.algorithms.parts.records import NO_ACTION
from rltui.evaluation.evaluator import Errors
from rltui.evaluation.value_map import latest_episode
from rltui.formatting import tick
from rltui.render.scene import Cell, Scene
from rltui.session.snapshot import Snapshot
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld

PATH_STEPS = 12


def view_titles(snapshot: Snapshot) -> dict[str, str]:
    """The views that this run has, in order."""
    estimate = snapshot.estimate
    label = snapshot.reference.label if snapshot.reference else "the exact values"
    by_action = "Action probabilities" if estimate.probabilities is not None else "All Q-values"
    titles = {
        "values": "Values and policy",
        "q": by_action if estimate.q is not None or estimate.probabilities is not None else "",
        "visits": "" if snapshot.algorithm.plans else "Visits",
        "error": f"Error against {label}",
        "exact": f"Exact solution: {label}",
    }
    return {view: title for view, title in titles.items() if title}


def bias_text(score: Errors) -> str:
    size = tick(abs(score.bias))
    return "no bias" if size == "0" else f"{'over' if score.bias > 0 else 'under'}estimates by {size}"


def _routes(snapshot: Snapshot) -> dict[Cell, str]:
    if snapshot.paths is None:
        return {}
    greedy, best = (
        set(filter(None, map(snapshot.world.coordinates, path)))
        for path in (snapshot.paths.greedy, snapshot.paths.best)
    )
    return (
        dict.fromkeys(greedy, "greedy") | dict.fromkeys(best, "best") | dict.fromkeys(greedy & best, "both")
    )


def scene_for(app_state: AppState, world: GridWorld, view: str) -> Scene:
    snapshot = app_state.snapshot
    estimate, reference = snapshot.estimate, snapshot.reference
    bare = Scene(world, app_state.map_step, app_state.inventory_shown(world), cursor=app_state.cursor)
    if world.stage(app_state.map_step) != world.stage(snapshot.steps):
        return bare
    scene = replace(bare, agent=app_state.agent_position, alike=snapshot.alike, routes=_routes(snapshot))
    if view == "exact":
        if reference is None:
            return scene
        return replace(scene, heat=reference.values, policy=reference.solution.best, q=reference.solution.q)
    if len(recent := snapshot.recent[-PATH_STEPS:]):
        walked = latest_episode(recent)
        acted = recent[-1]["action"] != NO_ACTION
        scene = replace(
            scene,
            path=frozenset(walked["env_state"].tolist() if acted else ()),
            updated=app_state.updated_state,
            action=int(recent[-1]["action"]),
            source=int(recent[-1]["next_env_state"]) if acted else -1,
            overlay=snapshot.overlay.strengths if snapshot.overlay else {},
        )
    if view == "visits":
        return replace(scene, heat=snapshot.visits, counts=True, quantity="visits")
    if view == "error":
        if reference is None or snapshot.score is None:
            return scene
        scene = replace(scene, heat=reference.error_map(estimate), signed=True, quantity="error")
        return replace(scene, policy=estimate.policy, wrong=snapshot.score.wrong)
    shares = estimate.probabilities is not None
    q = estimate.probabilities if shares else estimate.q
    if snapshot.algorithm.plans and view != "q":  # A planner's Q is a look ahead; what it updates is V.
        q = None
    scene = replace(scene, heat=estimate.values, exact=reference.values if reference else None)
    scene = replace(scene, quantity="probability" if shares and view == "q" else "value")
    return replace(scene, policy=estimate.policy, q=q, shares=shares, by_action=view == "q")
