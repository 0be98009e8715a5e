"""A script's environment as a world that rltui can learn in."""

from collections.abc import Iterator
from contextlib import contextmanager

from rltui.check.known_worlds import control_world, modelled_world
from rltui.check.process import Script
from rltui.check.remote_env import env_of
from rltui.check.report import Report
from rltui.worlds.world import World


@contextmanager
def world_of(script: Script, report: Report) -> Iterator[World]:
    """A compiled world with the same dynamics, if there is one. Otherwise the script is started again."""
    env = report.record.env
    limit = _step_limit(report)
    if world := control_world(env) or modelled_world(report.record):
        yield world.with_rules({"max_steps": limit or world.step_limit}).for_rollouts()
        return
    with env_of(script, env.name) as remote:
        yield remote.world(limit)


def _step_limit(report: Report) -> int:
    """The length at which the script cuts its episodes short, or else the environment's limit, or 0."""
    episodes = report.episodes
    lengths = episodes.lengths[episodes.number[episodes.ends]]
    if len(lengths) and not episodes.terminated[episodes.ends[lengths.argmax()]]:
        return int(lengths.max())
    return report.record.env.step_limit
