"""Opening a saved run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import find_algorithm
from rltui.algorithms.records import NO_ACTION
from rltui.algorithms.user import code_of
from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.runs.engine import Checkpoint
from rltui.runs.run import Run
from rltui.runs.saved.container import Damaged, Unpacker
from rltui.runs.saved.fitting import Mould, checked_transitions, restore_checked
from rltui.runs.saved.items import unpack_items
from rltui.runs.saved.versions import versions
from rltui.runs.saved.writing import left_out_remarks
from rltui.runs.timeline import Change, Move, Timeline
from rltui.settings import SETTINGS
from rltui.settings.setting import Settings
from rltui.worlds.checks import one_line
from rltui.worlds.opening import parse_world
from rltui.worlds.world import World


def load_run(path: str | Path, algorithm: Algorithm | None = None) -> Run:
    """`algorithm` is needed for a run of a user's own, whose code is not in the file."""
    return Saved(path).restore(algorithm)[0]


class Saved:
    """What a file says of its run, before any algorithm is built."""

    def __init__(self, path: str | Path) -> None:
        self.path = expanded(path)
        self._file = Unpacker(self.path)
        self._header = header = self._file.header
        self._worlds: dict[int, World] = {}
        with self._file.checking():
            self.algorithm_name = one_line(header["algorithm"])
            self.yours = bool(header["yours"])  # `algorithm_name` is then the file that it came from.
            self.steps, self.episodes = int(header["now"]["steps"]), int(header["now"]["episodes"])
            self.notes: dict[str, Any] = dict(header["notes"])

    @property
    def world(self) -> World:
        with self._file.checking():
            return self._world(self._header["now"]["world"])

    def restore(self, algorithm: Algorithm | None = None) -> tuple[Run, tuple[str, ...]]:
        """The run, and remarks on whatever is not as it was saved."""
        algorithm = self._algorithm(algorithm)
        with self._file.checking():
            then, left_out = self._header["versions"], self._header["left_out"]
            changed = [name for name, version in versions(algorithm).items() if then.get(name) != version]
            run, lost = self._continued(algorithm) if changed or left_out else (self._resumed(algorithm), [])
            run.distances = [(int(step), float(distance)) for step, distance in self._header["distances"]]
            remarks = [
                *left_out_remarks(left_out),
                *(f"{name} no longer fits, and starts afresh" for name in lost),
            ]
        if changed or left_out:
            cause = f"saved under another version of {' and '.join(changed)}: " if changed else ""
            remarks.append(f"{cause}the run goes on from step {self.steps:,}, but cannot go back before it")
        return run, tuple(map(one_line, remarks))

    def _algorithm(self, named: Algorithm | None) -> Algorithm:
        name = self.algorithm_name
        if self.yours:
            if named is None or code_of(named) is None:
                raise RltuiError(
                    f"{self.path} is a run of {name}, which runs only if you name it: add --algo {name}"
                )
            return named
        if named is not None and named.name != name:
            cure = "leave out --algo to go on with it, or `rltui export` its world to start afresh"
            raise RltuiError(f"{self.path} is a run of {name}, not {named.name}; {cure}")
        try:
            return find_algorithm(name)
        except RltuiError:
            raise RltuiError(
                f"{self.path} is a run of {name}, which this rltui lacks; upgrade rltui"
            ) from None

    def _resumed(self, algorithm: Algorithm) -> Run:
        """With its whole past."""
        moments = [*self._header["checkpoints"], self._header["now"]]
        checkpoints = [self._checkpoint(moment, algorithm) for moment in moments]
        events = [self._event(event, algorithm) for event in self._header["events"]]
        run, mould = self._fresh(checkpoints[0], algorithm)
        engine, played = run.engine, [int(moment["played"]) for moment in moments]
        for event in events:
            if isinstance(event, Move):
                sound = 0 <= event.action < engine.mdp.width > event.next_action >= NO_ACTION
            elif (
                sound := run.keeps_learning(event.world, event.settings)
            ) and event.settings != engine.settings:
                engine.configure(event.world, event.settings)
                mould.learn(engine)
            if not sound:
                raise ValueError(f"the event at step {event.step} does not fit the run")
        for order in (
            [event.step for event in events],
            [kept.steps for kept in checkpoints],
            [0, *played, len(events)],
        ):
            if order != sorted(order):
                raise ValueError("its past is out of order")
        for index, checkpoint in enumerate(checkpoints):
            if not run.keeps_learning(checkpoint.world, checkpoint.settings):
                raise ValueError(f"the world at step {checkpoint.steps} does not fit the run")
            items, misfits = mould.fit(checkpoint.memory, exactly=True)
            if misfits:
                raise ValueError(f"{misfits[0]} has the wrong shape or type")
            checkpoints[index] = replace(checkpoint, memory=items)
            restore_checked(engine, checkpoints[index])
        run.timeline = Timeline(list(zip(checkpoints[:-1], played, strict=False)), events, played[-1])
        return run

    def _continued(self, algorithm: Algorithm) -> tuple[Run, list[str]]:
        """With what was learned but no past, which a replay might not repeat. Also what had to be dropped."""
        now = self._checkpoint(self._header["now"], algorithm)
        run, mould = self._fresh(now, algorithm)
        items, misfits = mould.fit(now.memory, exactly=False)
        restore_checked(run.engine, replace(now, memory=run.engine.memory.items | items))
        run.timeline = Timeline([(run.engine.capture(), 0)])
        return run, misfits

    def _fresh(self, checkpoint: Checkpoint, algorithm: Algorithm) -> tuple[Run, Mould]:
        bins = max(2, len(checkpoint.memory["curves"]))
        world, settings = checkpoint.world, checkpoint.settings
        run = Run(world, algorithm, {**settings, "offline": ""} if "offline" in settings else settings, bins)
        if settings.get("offline"):  # Its transitions are in this file: the CSV may be gone.
            items = run.engine.memory.items
            del items["agent"]
            items["transitions"] = checked_transitions(run.engine, checkpoint.memory["transitions"])
            run.engine.configure(world, settings)
        return run, Mould(run.engine)

    def _checkpoint(self, moment: dict[str, Any], algorithm: Algorithm) -> Checkpoint:
        world, settings = self._world(moment["world"]), self._settings(moment["settings"], algorithm)
        memory = unpack_items(moment["memory"], self._file)
        return Checkpoint(
            int(moment["steps"]), int(moment["episodes"]), world, settings, memory, moment["rng"]
        )

    def _event(self, event: dict[str, Any], algorithm: Algorithm) -> Change | Move:
        if "action" in event:
            return Move(int(event["step"]), int(event["action"]), int(event["next_action"]))
        world, settings = self._world(event["world"]), self._settings(event["settings"], algorithm)
        return Change(int(event["step"]), int(event["episode"]), world, settings)

    def _settings(self, saved: dict[str, Any], algorithm: Algorithm) -> Settings:
        """A setting that has been added since takes its default, and one that is gone is passed over."""
        settings = algorithm.configure()
        try:
            settings |= {name: SETTINGS[name].parse(saved[name]) for name in settings if name in saved}
            if algorithm.check:
                algorithm.check(settings)
        except RltuiError as error:
            raise Damaged(self.path, error) from None
        return settings

    def _world(self, part: int) -> World:
        if part not in self._worlds:
            try:
                self._worlds[part] = parse_world(self._file.text(part))
            except RltuiError as error:
                raise Damaged(self.path, error) from None
        return self._worlds[part]
