"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import distributed
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import moodkit as mk
from moodkit.engine.workers import KEPT, Workers
from moodkit.inference import teams
from moodkit.models.registry import get_model
from moodkit.planning import recovery

pytestmark = pytest.mark.xdist_group("cluster")
LEAKY = "leaky:published=true"
GRID = {"reliability": list(np.linspace(0.5, 0.9, 12)), "seed": 3, "progress": False}
OWN = """
import moodkit as mk
class Faint(mk.Leaky):
    def mood(self, p, state):
        return {} * state["_level"]
"""


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def assert_same(first, second):
    for name, table in first.tables.items():
        assert_frame_equal(table, second.tables[name], check_exact=True)


@contextmanager
def a_worker_killed_midway(client):
    client.wait_for_workers(2, timeout=60)
    pids, killed = client.run(os.getpid), []

    def kill_a_busy_worker():
        for _ in range(2000):
            if busy := [worker for worker, keys in client.processing().items() if keys]:
                os.kill(pids[busy[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
                return killed.append(busy[0])
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    yield
    killer.join()
    assert killed


def test_a_fit_and_a_comparison_equal_the_local_ones_though_a_worker_is_killed(client, tmp_path):
    (tmp_path / "own.py").write_text(OWN.format(0.5))
    study, models = mk.simulate("riven", LEAKY, 6).study, [LEAKY, f"{tmp_path / 'own.py'}:Faint:published=true"]
    fit = partial(mk.fit, study, LEAKY, chains=8, max_draws=20, progress=False)
    with a_worker_killed_midway(client):
        spread = fit(scheduler=client)
    assert spread.posterior["posterior"].sizes["chain"] == 8
    assert_same(spread, fit())
    compare = partial(mk.compare, study, models, progress=False)
    with a_worker_killed_midway(client):
        spread = compare(scheduler=client.scheduler.address)
    assert_same(spread, compare())


def test_a_grid_equals_the_local_one_though_a_worker_is_killed(client):
    with a_worker_killed_midway(client):
        spread = mk.recover("riven", LEAKY, 20, scheduler=client.scheduler.address, **GRID)
    assert_same(spread, mk.recover("riven", LEAKY, 20, **GRID))


def test_teams_run_longer_until_they_agree(monkeypatch):
    real, asked = teams._pooled, []

    def disagreeing_at_first(problem, settings, *others):
        asked.append(found := real(problem, settings, *others))
        return replace(found, converged=found.converged and len(asked) > 1)

    monkeypatch.setattr(teams, "_pooled", disagreeing_at_first)
    model = "leaky:published=true,memory=last"
    fit = mk.fit(mk.simulate("riven", model, 12).study, model, chains=8, progress=False)
    assert fit.converged
    assert fit.run["sampler"]["iterations"] >= 2 * asked[0].details["iterations"]


def test_a_stopped_grid_resumes(tmp_path, monkeypatch):
    real, ran = recovery._piece, []

    def _piece(experiment, *others):
        if experiment.condition.reliability > limit:
            raise KeyboardInterrupt
        ran.append(experiment)
        return real(experiment, *others)

    monkeypatch.setattr(recovery, "_piece", _piece)
    limit = 0.8
    with pytest.raises(KeyboardInterrupt):
        mk.recover("riven", LEAKY, 20, out=tmp_path, **GRID)
    next((tmp_path / KEPT).iterdir()).write_bytes(b"damaged")
    limit, before = 1, len(ran)
    resumed = mk.recover("riven", LEAKY, 20, out=tmp_path, **GRID)
    assert (before, len(ran)) == (9, 13)
    assert not (tmp_path / KEPT).exists()
    assert_same(resumed, mk.recover("riven", LEAKY, 20, **GRID))


def test_a_piece_is_not_reused_once_a_model_is_edited(tmp_path):
    def mood(model):
        return {"mood": np.array(model.mood(None, {"_level": 1.0}))}

    for factor in (0.5, 0.25):
        (tmp_path / "own.py").write_text(OWN.format(factor))
        piece = partial(mood, get_model(f"{tmp_path / 'own.py'}:Faint"))
        assert Workers(None, tmp_path).run([piece], lambda count: None)[0]["mood"] == factor
