"""A script's environment as a world that rltui can learn in."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from gymnasium.wrappers import TimeLimit

from rltui.check.checking import wait_for_first_step
from rltui.check.known_worlds import control_world, modelled_world
from rltui.check.process import Script, ScriptProcess
from rltui.check.remote_env import RemoteEnv
from rltui.check.report import Report
from rltui.errors import RltuiError
from rltui.formats.gym_import import read_gym
from rltui.worlds.world import World

SECONDS = 15.0


@contextmanager
def world_of(script: Script, report: Report) -> Iterator[World]:
    """A compiled world with the same dynamics, if there is one. Otherwise the script is started again."""
    env = report.record.env
    limit = _step_limit(report)
    if world := control_world(env) or modelled_world(report.record):
        yield world.with_rules({"max_steps": limit or world.step_limit}).for_rollouts()
        return
    with ScriptProcess(replace(script, keep_files=False)) as process:
        wait_for_first_step(process, SECONDS)
        address = process.env_address()
        if not address or process.read(0, 0).env.problem != env.problem:
            raise RltuiError("rltui cannot step this script's environment by itself")
        with closing(RemoteEnv(address, env.name)) as remote:
            world = read_gym(TimeLimit(remote, limit) if limit else remote)[0]
            yield world.for_rollouts()


def _step_limit(report: Report) -> int:
    """The length at which the script cuts its episodes short, or else the environment's limit, or 0."""
    episodes = report.episodes
    lengths = episodes.lengths[episodes.number[episodes.ends]]
    if len(lengths) and not episodes.terminated[episodes.ends[lengths.argmax()]]:
        return int(lengths.max())
    return report.record.env.step_limit
