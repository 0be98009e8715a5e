"""A session at one moment, frozen for the screen."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.decay import decayed_values
from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.observer import Belief
from rltui.arrays import Bools, Floats, Ints, Records
from rltui.errors import RltuiError
from rltui.evaluation.diagnostics import Diagnosis, diagnose
from rltui.evaluation.reference import solved
from rltui.evaluation.reference.base import SMALL_WORLD, GreedyValue, Reference
from rltui.evaluation.reference.exact import Errors, ExactReference
from rltui.explain.greedy_words import GreedyWords, greedy_words
from rltui.explain.milestones import Mark
from rltui.explain.narration import narrate
from rltui.explain.network import MeasureHistory, NetworkUpdate
from rltui.explain.paths import Paths, compare_paths
from rltui.explain.practice.question import Question
from rltui.explain.state_report import StateReport
from rltui.run.curves import Curve
from rltui.run.engine import Engine
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from rltui.run.timeline import Change
from rltui.settings.setting import Settings
from rltui.tui.session.greedy_scorer import GreedyScorer
from rltui.tui.session.session import Session
from rltui.tui.session.visible import VisibleEstimates
from rltui.views.frame import Frame, listing_visited
from rltui.views.layouts import LatticeLayout, layout_of
from rltui.views.plane import plane_frame
from rltui.worlds.env import EnvFailed, Rendering
from rltui.worlds.mdp import Mdp
from rltui.worlds.spaces import StateKey
from rltui.worlds.world import World

RECENT_STEPS = 96
_STEPS_BETWEEN_ROLLOUTS = 50
_EPISODES_BETWEEN_ROLLOUTS = 10
_CONFIRMATIONS = 3  # Noise makes a sound policy dip now and then, so a running one gets several looks.


@dataclass(frozen=True)
class Snapshot:
    """All that the screen shows of a session. Nothing in it changes."""

    document: object
    earlier_run: int  # The `id` of the run that this one replaced, or 0.
    earlier_document: object
    later_document: object
    world: World
    mdp: Mdp | None
    algorithm: AlgorithmSpec
    settings: Settings
    decayed: dict[str, float]  # The present values of the settings that have decayed.
    steps: int
    episodes: int
    running: bool
    speed: float
    commands_done: int
    estimate: Estimate
    reference: Reference | None  # None while it is being solved.
    score: Errors | None
    greedy: GreedyValue | None  # This and the diagnoses are renewed only now and then, while running.
    greedy_step: int | None  # In a large world, the step that `greedy` is of, if that is another.
    greedy_words: GreedyWords
    diagnoses: Sequence[Diagnosis]
    visits: Ints
    recent: Records  # The latest steps, oldest first.
    agent_state: int | None  # Where the agent acts next; planners have no agent.
    narration: Explanation
    overlay: Overlay | None
    inspection: list[str]  # Of the selected state.
    plane: Frame | None  # Of a world without a model, if its states are numbers.
    rendering: Rendering
    sight: list[str]
    alike: Bools | None
    belief: Belief | None  # In a POMDP, unless the agent sees the state.
    curve: Curve
    earlier_curve: Curve | None
    rms_errors: list[tuple[int, float]]
    earlier_rms_errors: list[tuple[int, float]]
    changes: list[tuple[int, int]]  # The step and episode of each edit.
    extent: tuple[int, int]  # The first step that can be gone back to, and the furthest reached.
    marks: list[Mark]
    selected: StateKey | None
    history: StateReport | str  # Of a state that was selected; or why there is none, or "" until there is.
    paths: Paths | None  # None unless they are asked for.
    question: Question | None
    beside: "Snapshot | None"  # Of a second run.
    measures: MeasureHistory | None  # None for a run without a network.
    # The network's latest update, if it is asked for; or why there is none, or "" until there is.
    network_update: NetworkUpdate | str = ""

    @cached_property
    def frame(self) -> Frame:
        if self.plane:
            return self.plane
        agent = -1 if self.agent_state is None else self.agent_state
        layout = listing_visited(layout_of(self.world, self.steps), self.visits, agent)
        is_stepped = self.world.stepped and agent >= 0
        return Frame(
            layout,
            self.estimate,
            is_planner=self.algorithm.plans,
            visits=self.visits,
            unvisited=self.visits == 0 if is_stepped and isinstance(layout, LatticeLayout) else None,
            spread=self._spread(),
            exact=self.exact,
            wrong=self.score.wrong if self.score else None,
        )

    def _spread(self) -> Floats | None:
        """Only values that share weights spread an update."""
        if not self.overlay or self.estimate.weights is None:
            return None
        shares = np.zeros(len(self.estimate.values))
        shares[list(self.overlay.strengths)] = list(self.overlay.strengths.values())
        return shares

    @property
    def spec(self) -> RunSpec:
        return RunSpec(self.world, self.algorithm, self.settings)

    @property
    def exact(self) -> ExactReference | None:
        """The reference, if it has an exact answer."""
        return solved(self.reference)


class SnapshotBuilder:
    """Takes a session's snapshots, and spaces out the scores that are too slow for every one."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.visible = VisibleEstimates()
        self._beside: SnapshotBuilder | None = None
        self._last_paths: Paths | None = None
        self._greedy: GreedyValue | None = None
        self._words = GreedyWords()
        self._diagnoses: list[Diagnosis] = []
        self._scoring_due = 0.0
        self._times_diagnosed = 0
        self._scored: tuple[int, object] = 0, None
        self._episodes_scored = 0
        self._scorer = GreedyScorer(session.background.on_done)

    def _greedy_value(
        self, reference: Reference | None, estimate: Estimate, whole: bool
    ) -> tuple[GreedyValue | None, int]:
        """The latest value of the greedy policy, and the step that it is of. It is renewed if that is due."""
        session = self._session
        engine = session.engine
        if reference is None:  # These need the solver's kernels, and must not wait for them to compile.
            self._greedy = None
            self._diagnoses = []
            self._scoring_due = 0.0
        elif not session.running or (whole and time.monotonic() >= self._scoring_due):
            self._score(reference, estimate)
        greedy = self._greedy
        greedy_step = engine.steps
        if reference and _scored_in_background(engine):
            if whole:
                self._scorer.score(engine, reference, estimate, session.running)
            greedy, greedy_step = self._scorer.latest(engine, reference)
            if greedy:
                self._words = greedy_words(engine, estimate, reference, greedy.value)
        return greedy, greedy_step

    def _earlier_run(self) -> Run | None:
        """The one whose curves are drawn behind this run's."""
        session = self._session
        runs = (other for other, document in reversed(session.earlier) if document is session.document)
        earlier = next((other for other in runs if other.engine.steps), None)
        is_alike = earlier and earlier.engine.algorithm_spec.plans == session.engine.algorithm_spec.plans
        return earlier if is_alike else None

    def take(self, commands_done: int) -> Snapshot:
        session = self._session
        run = self._session.run
        engine = self._session.engine
        reference = session.reference()
        step = engine.last_step
        agent = engine.agent
        exact = session.exact() if reference else None
        estimate, score, whole = self.visible.take(engine, exact, session.running)
        if whole:
            session.note_error(estimate, score.rms_error if score else None)
        greedy, greedy_step = self._greedy_value(reference, estimate, whole)
        earlier = self._earlier_run()
        events = run.timeline.events[: run.timeline.played]
        observer = engine.observer
        overlay = None if step is None else engine.algorithm.overlay(step)
        examined = session.selected if session.history_cache.wants_history else None
        confirmed = not session.running or self._times_diagnosed >= _CONFIRMATIONS
        network = session.network
        snapshot = Snapshot(
            document=session.document,
            earlier_run=id(session.earlier[-1][0]) if session.earlier else 0,
            earlier_document=session.earlier[-1][1] if session.earlier else None,
            later_document=session.later[-1][1] if session.later else None,
            world=engine.world,
            mdp=engine.model,
            algorithm=engine.algorithm_spec,
            settings=engine.settings,
            decayed=decayed_values(
                engine.algorithm_spec.active_settings(engine.settings), engine.clock, engine.state.items
            ),
            steps=engine.steps,
            episodes=engine.episodes,
            running=session.running,
            speed=session.pace if session.running else session.speed,
            commands_done=commands_done,
            estimate=estimate,
            reference=reference,
            score=score,
            greedy=greedy,
            greedy_step=None if greedy_step == engine.steps else greedy_step,
            greedy_words=self._words if greedy else GreedyWords(),
            diagnoses=self._diagnoses if confirmed else (),
            visits=engine.visits.copy(),
            recent=engine.recent.latest(RECENT_STEPS),
            agent_state=None if agent is None else int(agent.env_state),
            narration=narrate(engine, reference),
            overlay=overlay and observer.overlay_on_true_states(overlay),
            inspection=self._inspection(),
            plane=plane_frame(
                engine,
                session.axes,
                through_agent=not session.running,
                reference=reference,
                overlay=overlay,
                selected=examined,
            ),
            rendering=engine.env.rendering(),
            sight=[] if agent is None else observer.picture(agent.state),
            alike=None if agent is None else observer.alike(agent.env_state),
            belief=observer.current_belief(),
            curve=engine.bins.detailed_curve(engine.episodes),
            earlier_curve=earlier.engine.bins.detailed_curve(earlier.engine.episodes) if earlier else None,
            rms_errors=[sample for sample in run.rms_errors if sample[0] <= engine.steps],
            earlier_rms_errors=list(earlier.rms_errors) if earlier else [],
            changes=[(event.step, event.episode) for event in events if isinstance(event, Change)],
            extent=(run.timeline.beginning, run.furthest),
            marks=session.history_cache.marks(run),
            selected=session.selected,
            history=session.history_cache.report,
            paths=self._paths(reference, estimate, whole),
            question=session.question,
            beside=self._take_beside(commands_done),
            measures=network.measure_history() if network else None,
        )
        return self._with_network_update(snapshot)

    def _with_network_update(self, snapshot: Snapshot) -> Snapshot:
        session = self._session
        network = session.network
        # A replay needs the loop, and must not wait for it to compile.
        if not (network and session.shows_network and session.background.compiled.is_set()):
            return snapshot
        update: NetworkUpdate | str | None
        try:
            update = network.network_update(snapshot.frame.state_keys)
        except RltuiError as error:
            update = str(error)
        return replace(snapshot, network_update=update or "")

    def _paths(self, reference: Reference | None, estimate: Estimate, whole: bool) -> Paths | None:
        if not (self._session.shows_paths and reference):
            self._last_paths = None
        elif whole or self._last_paths is None:
            self._last_paths = compare_paths(self._session.engine, estimate, reference)
        return self._last_paths

    def _take_beside(self, commands_done: int) -> Snapshot | None:
        other = self._session.beside
        if not (self._beside and self._beside._session is other):
            self._beside = SnapshotBuilder(other) if other else None
        return self._beside.take(commands_done) if self._beside else None

    def _inspection(self) -> list[str]:
        engine = self._session.engine
        state = self._session.selected
        if (
            not isinstance(state, int)
            or state >= len(engine.visits)
            or not engine.env.can_be_in(state, False)
        ):
            return []
        return engine.algorithm.inspect(engine.observer.agent_states()[state], engine.names)

    def _score(self, reference: Reference, estimate: Estimate) -> None:
        engine = self._session.engine
        began = time.monotonic()
        # The method is rebuilt whenever anything but the steps changes.
        # Rollouts would slow down every single step, and a few steps hardly change what they show.
        near = abs(self._scored[0] - engine.steps) <= (0 if engine.model else _STEPS_BETWEEN_ROLLOUTS)
        if self._scoring_due and near and self._scored[1] is engine.algorithm:
            return
        if self._would_cost_an_episode():
            return
        self._scored = engine.steps, engine.algorithm
        self._episodes_scored = engine.episodes
        affordable = not engine.algorithm_spec.is_prediction and not _scored_in_background(engine)
        self._greedy = None
        if affordable:
            with suppress(EnvFailed):  # The run's next step reports it.
                self._greedy = reference.greedy_value(engine, estimate, quick=True)
        if self._greedy:
            self._words = greedy_words(engine, estimate, reference, self._greedy.value)
        self._diagnoses = diagnose(engine, estimate, self._greedy, self._session.finished_at == engine.steps)
        self._times_diagnosed = self._times_diagnosed + 1 if self._diagnoses else 0
        self._scoring_due = began + max(0.5, 30 * (time.monotonic() - began))

    def _would_cost_an_episode(self) -> bool:
        """Rollouts end the episode of an environment that does not repeat, so they wait for a good moment."""
        session = self._session
        engine = session.engine
        if engine.model or engine.world.repeats or not engine.clock.episode_steps:
            return False
        if session.running:
            return abs(engine.episodes - self._episodes_scored) < _EPISODES_BETWEEN_ROLLOUTS
        return session.finished_at != engine.steps


def _scored_in_background(engine: Engine) -> bool:
    return (
        not engine.algorithm_spec.is_prediction
        and engine.model is not None
        and len(engine.visits) > SMALL_WORLD
    )
