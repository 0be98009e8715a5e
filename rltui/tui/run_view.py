"""One run as a pane draws it: a snapshot, and what the user has chosen to look at."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from rltui.tui.session.snapshot import Snapshot
from rltui.views.frame import Frame, View
from rltui.views.layouts import GridLayout
from rltui.views.plane import latest_episode
from rltui.views.state_map import Marks, StateMap
from rltui.worlds.grid.spaces import GridStates
from rltui.worlds.spaces import NO_ACTION, Cell

PATH_STEPS = 12
Mode = Literal["watch", "edit", "drive"]


@dataclass(frozen=True)
class RunView:
    snapshot: Snapshot
    mode: Mode = "watch"
    view: View | None = None  # None: the world's first.
    selected: int | None = None
    cursor: Cell | None = None
    inspecting: bool = False  # The pictures follow the selected state, and not the agent.
    layer: int | None = None  # Of a grid. None: the agent's.
    stage: int | None = None  # The step whose map the editor shows. None: the present one.
    has_state_pane: bool = False  # Whether the screen has a pane for the selected state.

    @property
    def map_step(self) -> int:
        return self.snapshot.steps if self.stage is None else self.stage

    @property
    def agent_position(self) -> int:
        """The state in which the last step ended; by hand, that in which the next begins. -1 for none."""
        snapshot = self.snapshot
        if snapshot.agent_state is None:
            return -1
        if len(snapshot.recent) and (step := snapshot.recent[-1]).terminated and self.mode != "drive":
            ends = (int(step.next_env_state), int(step.env_state))
            return next(filter(snapshot.world.states.coordinates, ends), snapshot.agent_state)
        return snapshot.agent_state

    @property
    def acting_position(self) -> int:
        """The agent's state or, for a planner, the one that was backed up last. -1 for none."""
        return self.updated_state if self.snapshot.agent_state is None else self.agent_position

    @property
    def updated_state(self) -> int:
        """The state whose value the last step changed; -1 for none. A script may update the wrong one."""
        if not len(self.snapshot.recent):
            return -1
        step = self.snapshot.recent[-1]
        sees_states = self.snapshot.alike is None and self.snapshot.world.states.finite
        return int(step.state if sees_states else step.env_state)

    def can_follow(self, speed: float = 100) -> bool:
        """Whether the run is slow enough for a picture to keep the agent in sight."""
        return not self.snapshot.running or self.snapshot.speed <= speed

    def layer_shown(self, states: GridStates) -> int:
        agents = max(self.acting_position, 0) // states.cell_count
        return (agents if self.layer is None else self.layer) % states.layers

    @cached_property
    def frame(self) -> Frame:
        """The snapshot's, with the part of the world on show that the user has chosen."""
        frame = self.snapshot.frame
        layout = frame.layout
        if isinstance(layout, GridLayout):
            layout = replace(layout, step=self.map_step, layer=self.layer_shown(layout.world.states))
        elif self.selected is not None:
            layout = layout.around(self.selected)
        else:
            layout = layout.around(self.acting_position if self.can_follow() or layout.follows_agent else -1)
        return replace(frame, layout=layout)

    def state_map(self, view: View) -> StateMap:
        """With the agent, the latest update and the selection marked."""
        frame = self.frame
        world = self.snapshot.world
        if world.last_change(self.map_step) != world.last_change(self.snapshot.steps):
            return StateMap(
                frame.layout, marks=Marks(cursor=self.cursor)
            )  # The run has no values for that map.
        is_map = world.states.map_shape is not None
        marks = Marks(
            agent=self.agent_position if is_map else self.acting_position,
            selected=-1 if self.selected is None else self.selected,
            cursor=self.cursor,
            alike=self.snapshot.alike,
            routes=self._routes(),
        )
        return replace(frame.state_map(view), marks=marks if view is View.EXACT else self._with_update(marks))

    def _with_update(self, marks: Marks) -> Marks:
        recent = self.snapshot.recent[-PATH_STEPS:]
        if not len(recent):
            return marks
        overlay = self.snapshot.overlay
        marks = replace(marks, updated=self.updated_state, overlay=overlay.strengths if overlay else {})
        step = recent[-1]
        if step["action"] == NO_ACTION:
            return marks
        path = frozenset(latest_episode(recent)["env_state"].tolist())
        return replace(marks, path=path, action=int(step["action"]), source=int(step["next_env_state"]))

    def _routes(self) -> dict[Cell, str]:
        paths = self.snapshot.paths
        if paths is None:
            return {}
        coordinates = self.snapshot.world.states.coordinates
        greedy = set(filter(None, map(coordinates, paths.greedy)))
        best = set(filter(None, map(coordinates, paths.best)))
        return (
            dict.fromkeys(greedy, "greedy")
            | dict.fromkeys(best, "best")
            | dict.fromkeys(greedy & best, "both")
        )
