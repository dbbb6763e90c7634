import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import moodkit as mk

COLUMNS = {
    "parameters": "participant session question parameter estimate sd lower upper rhat ess",
    "group": "question parameter statistic estimate sd lower upper rhat ess",
    "quality": "participant session question n_ratings r2 log_likelihood log_evidence status pseudo_r2",
}


def test_demo_writes_everything(command, tmp_path):
    done = command("demo")
    assert done.returncode == 0, done.stderr
    assert "Converged" in done.stdout
    for name, columns in COLUMNS.items():
        assert list(pd.read_csv(tmp_path / "results" / f"{name}.csv")) == columns.split()
    assert {"predicted", "mood", "rpe"} <= set(mk.load(tmp_path / "results").trials)


def test_simulate_check_and_fit_follow_each_other(command, tmp_path):
    settings = ("--n", 4, "--scale", "0:100", "--parameter", "gamma=0.6:0.2")
    assert command("simulate", "--task", "lottery", "--model", "rutledge", *settings).returncode == 0
    assert "suit: rutledge" in command("check", "results/trials.csv", "--scale", "0:100").stdout
    capped = command("fit", "results-2/trials.csv", "--model", "rutledge", "--max-draws", 10, "--out", "fit")
    assert capped.returncode == 3
    assert not mk.load(tmp_path / "fit").converged


@pytest.mark.parametrize("arguments", ["fit absent.csv --model rutledge", "fit absent.csv", "models nothing"])
def test_bad_input_exits_with_2_and_no_traceback(command, tmp_path, arguments):
    done = command(*arguments.split())
    assert done.returncode == 2
    assert "Error" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_named_cache_folder_keeps_quickly_compiled_code(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    script = "import moodkit as mk; mk.simulate('lottery', 'rutledge', 2, seed=0)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(tmp_path.iterdir())


def test_models_and_tasks_are_listed(command):
    assert "rates=dual|single" in command("models").stdout
    assert "rating_every=2.5" in repr(mk.list_tasks())
    assert "delta" in repr(mk.list_models("leaky:reciprocal=true"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_fit_resumes(tmp_path, people, how):
    people.trials.to_csv(tmp_path / "trials.csv", index=False)
    eager = """
import signal
from moodkit.cli.app import main
from moodkit.inference import checkpoint
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
checkpoint.SECONDS_BETWEEN = 0
main()
"""
    with subprocess.Popen(
        [sys.executable, "-c", eager, "fit", "trials.csv", "--model", "rutledge"], cwd=tmp_path
    ) as run:
        while run.poll() is None and not list(tmp_path.glob("results/*.npz")):
            time.sleep(0.02)
        run.send_signal(getattr(signal, how))
    assert run.returncode in (130, -signal.SIGKILL)
    result = mk.fit(tmp_path / "trials.csv", "rutledge", out=tmp_path / "results", progress=False)
    assert result.converged
    assert result.run["sampler"]["resumed"]
    assert not list(tmp_path.glob("results/checkpoint*"))


def test_importing_changes_no_settings_and_help_does_not_load_jax():
    script = """
import os, sys, moodkit.cli.app
assert "jax" not in sys.modules and "pandas" not in sys.modules
import jax, moodkit
before = dict(jax.config.values), dict(os.environ)
[getattr(moodkit, name) for name in moodkit.__all__]
assert before == (dict(jax.config.values), dict(os.environ))
assert "matplotlib" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
