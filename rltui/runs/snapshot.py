"""A session at one moment, frozen for the screen."""

import time
from dataclasses import dataclass

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.estimate import Estimate, Overlay
from rltui.arrays import Bools, Ints, Records
from rltui.runs.curves import Curve
from rltui.runs.diagnoses import Diagnosis, diagnose
from rltui.runs.interaction import Interaction
from rltui.runs.narration import narrate
from rltui.runs.oracle import SMALL_WORLD, Answer
from rltui.runs.rollouts import GreedyValue, greedy_value
from rltui.runs.run import Run
from rltui.runs.session import Session
from rltui.runs.timeline import Change
from rltui.runs.truth import Score, Truth
from rltui.settings.setting import Settings
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

RECENT_STEPS = 96


@dataclass(frozen=True)
class Review:
    """The findings that cost too much to repeat for every frame."""

    greedy: GreedyValue | None = None
    diagnoses: tuple[Diagnosis, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    world: World
    mdp: Mdp
    algorithm: Algorithm
    settings: Settings
    steps: int
    episodes: int
    running: bool
    speed: float
    commands_done: int
    estimate: Estimate
    answer: Answer | None  # None while it is being worked out.
    score: Score | None
    review: Review
    visits: Ints
    recent: Records  # The latest steps, oldest first.
    place: int | None  # Where the agent acts next; planners have no agent.
    narration: list[str]
    overlay: Overlay | None
    inspection: list[str]  # Of the selected state.
    sight: list[str]
    alike: Bools | None
    curve: Curve
    earlier_curve: Curve | None
    distances: list[tuple[int, float]]
    earlier_distances: list[tuple[int, float]]
    changes: list[tuple[int, int]]  # The step and episode of each edit.

    @property
    def truth(self) -> Truth | None:
        return self.answer.truth if self.answer else None


class Camera:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._review, self._review_due = Review(), 0.0
        self._reviewed: tuple[int, object] = 0, None
        self._unscored: list[tuple[Mdp, Run, int, Estimate]] = []

    def take(self, commands_done: int) -> Snapshot:
        session, run, engine = self._session, self._session.run, self._session.engine
        estimate, answer, step = engine.estimate(), session.answer(), engine.last_step
        truth = answer.truth if answer else None
        score = truth.score(estimate) if truth else None
        self._note_distances(estimate, truth, score)
        if answer is None:  # A review needs the solver's kernels, and must not wait for them to compile.
            self._review, self._review_due = Review(), 0.0
        elif not session.running or time.monotonic() >= self._review_due:
            self._renew_review(estimate)
        agent = engine.source.agent if isinstance(engine.source, Interaction) else None
        earlier = next((other for other in reversed(session.earlier) if other.engine.steps), None)
        if earlier and earlier.engine.algorithm.plans != engine.algorithm.plans:
            earlier = None
        events = run.timeline.events[: run.timeline.played]
        senses, overlay = engine.senses, None if step is None else engine.method.overlay(step)
        return Snapshot(
            world=engine.world,
            mdp=engine.mdp,
            algorithm=engine.algorithm,
            settings=engine.settings,
            steps=engine.steps,
            episodes=engine.episodes,
            running=session.running,
            speed=session.pace if session.running else session.speed,
            commands_done=commands_done,
            estimate=estimate,
            answer=answer,
            score=score,
            review=self._review,
            visits=engine.visits.copy(),
            recent=engine.recent.latest(RECENT_STEPS),
            place=None if agent is None else int(agent["place"]),
            narration=narrate(engine, truth),
            overlay=overlay and senses.overlay_on_true_states(overlay),
            inspection=self._inspection(),
            sight=[] if agent is None else senses.picture(agent["state"]),
            alike=None if agent is None else senses.alike(agent["place"]),
            curve=engine.curve(),
            earlier_curve=earlier.engine.curve() if earlier else None,
            distances=[sample for sample in run.distances if sample[0] <= engine.steps],
            earlier_distances=list(earlier.distances) if earlier else [],
            changes=[(event.step, event.episode) for event in events if isinstance(event, Change)],
        )

    def _note_distances(self, estimate: Estimate, truth: Truth | None, score: Score | None) -> None:
        """What is learned before the truth is known is scored once it is."""
        run, engine = self._session.run, self._session.engine
        if truth and score:
            for mdp, owner, steps, earlier in self._unscored:
                if mdp is engine.mdp and owner is run:
                    run.note_distance(steps, truth.score(earlier).rms_error)
            self._unscored.clear()
            run.note_distance(engine.steps, score.rms_error)
        elif (len(self._unscored) + 1) * len(engine.visits) < SMALL_WORLD:
            self._unscored.append((engine.mdp, run, engine.steps, estimate))

    def _inspection(self) -> list[str]:
        engine, state = self._session.engine, self._session.selected
        if state is None or state >= len(engine.visits) or engine.mdp.terminal[state]:
            return []
        return engine.method.inspect(engine.senses.learner_states()[state], engine.senses.names(engine.world))

    def _renew_review(self, estimate: Estimate) -> None:
        engine, began = self._session.engine, time.monotonic()
        moment = engine.steps, engine.method  # The method is rebuilt whenever anything else changes.
        if self._review_due and self._reviewed[0] == moment[0] and self._reviewed[1] is moment[1]:
            return
        self._reviewed = moment
        scored = engine.algorithm.aim != "policy" and len(engine.visits) <= SMALL_WORLD
        self._review = Review(
            greedy_value(engine, estimate) if scored else None, tuple(diagnose(engine, estimate))
        )
        self._review_due = began + max(0.5, 30 * (time.monotonic() - began))
