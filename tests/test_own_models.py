from pathlib import Path

import pytest

import moodkit as mk
from moodkit.inference.methods import METHODS

TUTORIAL = Path(__file__).parents[1] / "examples" / "blain_rutledge.py"
SOURCE = """
import math
import jax
import jax.numpy as jnp
import numpy as np
import moodkit as mk

class Own(mk.Model):
    labelled = True

    def columns(self, available):
        return [mk.Column("outcome", "the reward")]

    def parameters(self, size):
        return [mk.baseline(), mk.weight("w", "effect of a reward"), mk.rate("alpha", "learning rate")]

    def start(self, p, trial):
        return {"mood": p.baseline, "_q": trial.table()}

    def choose(self, p, state, trial):
        return [mk.lookup(state["_q"], option) for option in trial.options]

    def update(self, p, state, trial):
        rpe = trial.outcome - mk.lookup(state["_q"], trial.choice)
        return {"mood": p.baseline + p.w * rpe, "_q": mk.add_at(state["_q"], trial.choice, p.alpha * rpe)}
"""
TASK = "bandit:arms=2,trials=30"


def written(tmp_path, old="", new=""):
    assert old in SOURCE
    (tmp_path / "own.py").write_text(SOURCE.replace(old, new))
    return f"{tmp_path / 'own.py'}:Own"


def test_the_tutorial_is_short_quoted_whole_and_sound():
    source = TUTORIAL.read_text()
    assert len(source.splitlines()) < 40
    assert source in (TUTORIAL.parents[1] / "docs" / "own-models.md").read_text()
    assert mk.check_model(f"{TUTORIAL}:BlainRutledge").passed


def test_a_model_from_a_file_has_every_method_and_report(tmp_path):
    model = written(tmp_path) + ":persistence=false"
    trials = mk.simulate(TASK, model, 4).trials.assign(onset=lambda rows: rows["trial"] * 5)
    for method in METHODS:
        fit = mk.fit(trials, model, method=method, max_draws=20, draws=1000, progress=False)
        assert set(fit.parameters["parameter"]) == {"baseline", "w", "alpha", "w_time", "noise"}
    saved = fit.save(tmp_path / "fit")
    assert str(tmp_path) not in (saved / "run.json").read_text()
    with pytest.raises(mk.InputError, match=r"--model file\.py:Own"):
        mk.regressors(saved, group=True)
    assert set(mk.regressors(saved, group=True, model=model).events["trial_type"]) == {"event", "mood"}
    assert list(mk.check_model(model, task=TASK).tests["result"].unique()) == ["passed"]


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("p.w * rpe", "(p.w if rpe > 0 else 0)", r"jnp\.where(?s:.*)own\.py, line 25"),
        ("p.w * rpe", "np.tanh(p.w * rpe)", "Write jnp.exp for np.exp"),
        ("p.w * rpe", "math.tanh(p.w)", "math module"),
        ('mk.lookup(state["_q"], trial.choice)', 'state["_q"][trial.choice]', "mk.lookup"),
        ("rpe = trial", 'state["_q"][0] = 1; rpe = trial', "in place"),
        ("+ p.w * rpe,", '+ p.w * rpe, "rpe": rpe,', "same entries"),
        ("p.w * rpe", "p.weight * rpe", "Declare that parameter"),
        ("trial.outcome", "trial.reward", "Declare it in the model's `columns`"),
        ("p.alpha * rpe", "p.w * p.alpha * rpe", "all questions share"),
        ("def start", "def begin", "must define(?s:.*)start"),
        ('"_q"', '"q"', "Name it '_q'"),
        ("import math", "import maths", "cannot be run. own.py, line 2"),
        ("class Own", "class Owl", "Did you mean 'Owl'"),
    ],
)
def test_mistakes_are_explained_before_a_fit(tmp_path, old, new, advice):
    with pytest.raises(mk.InputError, match=advice):
        mk.fit(mk.simulate(TASK, "leaky", 2).study, written(tmp_path, old, new), progress=False)


@pytest.mark.parametrize(
    ("new", "advice"),
    [
        ("p.w * jnp.log(trial.outcome)", "NaN or infinite"),
        ("p.w * jnp.sqrt(p.alpha * trial.outcome)", "gradient is NaN"),
        ("p.w * (rpe - jnp.mean(rpe))", "without an axis"),
        ("p.w * rpe + np.random.normal()", "random numbers"),
        ("rpe * (p.w > 0)", "along w is always 0"),
        ("p.w * jax.lax.stop_gradient(rpe)", "does not for alpha"),
    ],
)
def test_the_check_finds_mistakes_that_raise_no_error(tmp_path, new, advice):
    found = mk.check_model(written(tmp_path, "p.w * rpe", new), task=TASK)
    assert not found.passed
    assert advice in " ".join(found.tests["advice"])


def test_the_command_fails_on_a_faulty_model(tmp_path, command):
    done = command("check-model", written(tmp_path, "p.w * rpe", "max(rpe, 0)"))
    assert done.returncode == 2
    assert "jnp.maximum" in done.stderr
    assert "Traceback" not in done.stderr
