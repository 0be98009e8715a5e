"""A Dask cluster on this machine that goes wrong."""

from pathlib import Path

import pytest

import rltui
from rltui.errors import RltuiError

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        yield cluster


def test_other_source_is_refused_and_a_lost_worker_loses_no_finished_run(cluster, monkeypatch):
    def compare(**options):
        return rltui.compare(
            "gridworld", "sarsa", episodes=50, scheduler=cluster.scheduler_address, **options
        )

    with monkeypatch.context() as patch:  # The worker has a process of its own, which this does not reach.
        patch.setattr("rltui.experiments.cluster._PACKAGE", Path(rltui.__file__).parent / "jit")
        with pytest.raises(RltuiError, match=r"worker .* from the same source"):
            compare(runs=2)

    with pytest.raises(RltuiError, match="lost its scheduler or a worker") as lost:
        compare(runs=10**6, progress=lambda found: found.done and cluster.scale(0))
    kept = lost.value.partial.results[0].runs["steps"]
    assert kept[0] == rltui.train("gridworld", "sarsa", episodes=50).steps
