"""The simulations of Eldar & Niv (2015)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from moodkit.analysis import dynamics, stability
from moodkit.data.scale import Scale
from moodkit.engine.cohort import draw_people
from moodkit.engine.problem import bind
from moodkit.engine.simulation import play
from moodkit.inference.methods import Settings, importance
from moodkit.models.mood_bias import MoodBias
from moodkit.papers.findings import Findings, above
from moodkit.results import estimates
from moodkit.tasks.slots import Slots

CITATION = MoodBias.citation
RATES, REWARD, STEPS = {"eta_value": 0.1, "eta_mood": 0.1}, 10.0, 500
PLAYERS, FITTED = 10_000, 56
RUNS, STATES = 200, 5
SETTLES, OSCILLATES = "settles", "oscillates for ever"


def reproduce(findings: Findings) -> None:
    findings.progress("Following mood under a constant reward", 0)
    _thresholds(findings)
    _constant(findings)
    _variants(findings)
    _other_worlds(findings)
    findings.progress("Playing the slot machines", 0.1)
    _slots(findings)
    _people(findings)


def _thresholds(findings: Findings) -> None:
    p = RATES | {"f": 1.2}
    row = stability.verdict(MoodBias(), p, REWARD).iloc[0]
    claim = "exp((eta_value + eta_mood) / (reward * eta_mood)) = 1.221403"
    for condition, name in {"exact": "critical_f", "continuous": "critical_f_continuous"}.items():
        findings.add("threshold", condition, "critical_f", row[name], claim, abs(row[name] - np.exp(0.2)) < 1e-6)
    findings.add(
        "threshold",
        "period-2",
        "critical_f",
        row["critical_f_flip"],
        "none: mood settles for any f up to 1",
        not row["critical_f_flip"] > 0,
    )
    findings.keep("bifurcation", stability.bifurcation(MoodBias(), p, REWARD).assign(critical_f=row["critical_f"]))


def _follow(findings: Findings, experiment: str, model: MoodBias, bias: float, claim: str) -> None:
    p, condition = RATES | {stability.bias_name(model): bias}, f"{stability.bias_name(model)}={bias:g}"
    later = dynamics.long_run(model, p, REWARD)
    if later["blows_up"]:
        findings.add(experiment, condition, "blows_up", 1, claim, False)
        return
    agrees = (later["amplitude"] > 0) == (claim == OSCILLATES)
    findings.add(experiment, condition, "amplitude", later["amplitude"], claim, agrees)
    if later["amplitude"]:
        findings.add(experiment, condition, "period", later["period"])
    findings.keep("courses", stability.trajectory(model, p, REWARD, STEPS), experiment=experiment, condition=condition)


def _constant(findings: Findings) -> None:
    for f in (0.8, 1, 1.2, 1.25, 1.3, 1.5, 2):
        _follow(findings, "constant-reward", MoodBias(), f, OSCILLATES if f >= 1.2 else SETTLES)
    last = stability.trajectory(MoodBias(), RATES | {"f": 1.2}, REWARD, STEPS).iloc[-1]
    for name in ("value", "mood"):
        findings.add("constant-reward", "f=1.2", f"{name}_at_step_{STEPS}", last[name])


def _variants(findings: Findings) -> None:
    additive, unbounded = MoodBias(bias="additive"), MoodBias(bounded=False)
    findings.add(
        "additive", "exact", "critical_k", stability.verdict(additive, RATES | {"k": 0}, REWARD)["critical_k"][0]
    )
    for k, claim in ((1, SETTLES), (2.5, OSCILLATES)):
        _follow(findings, "additive", additive, k, claim)
    for f, claim in ((1.1, SETTLES), (1.3, OSCILLATES)):
        _follow(findings, "unbounded", unbounded, f, claim)
    biases = np.arange(100, 131) / 100
    finite = np.isfinite(dynamics.under_constant(unbounded, RATES | {"f": biases}, REWARD, 5000)["mood"]).all(axis=0)
    findings.add("unbounded", "from-value-0", "smallest_f_that_blows_up", biases[~finite].min())


def _other_worlds(findings: Findings) -> None:
    """The paper's supplement is not at hand, so these settings are reconstructed."""
    rng, model, steps = np.random.default_rng([findings.seed, 0]), MoodBias(), 4 * STEPS
    state = rng.integers(STATES, size=(steps, 1, RUNS))
    random = np.linspace(8, 12, STATES)[state] + rng.standard_normal(state.shape)
    change = np.where(np.arange(steps) < STEPS, REWARD, REWARD + 1)[:, None, None]
    swings = {}
    for f in (1, 1.3):
        p, condition = RATES | {"f": f}, f"f={f:g}"
        several = dynamics.experience(model, p, random, state)["mood"]
        swings[f] = several[steps // 2 :].std(axis=0)
        claim: tuple[Any, ...] = ("larger than without the bias", above(swings[f], swings[1])) * (f > 1)
        findings.add("several-states", condition, "late_sd_of_mood", swings[f], *claim)
        once = dynamics.experience(model, p, change, start=(REWARD, 0.0))["mood"]
        before, after = np.ptp(once[:STEPS]) / 2, round(np.ptp(once[-STEPS:]) / 2, 9)
        findings.add(
            "one-change", condition, "amplitude_before", before, "0: a predicted outcome moves nothing", before == 0
        )
        findings.add(
            "one-change", condition, "amplitude_after", after, OSCILLATES if f > 1 else SETTLES, (after > 0) == (f > 1)
        )
        for experiment, mood in {"several-states": several, "one-change": once}.items():
            course = pd.DataFrame({"step": np.arange(1, steps + 1), "mood": mood[:, 0]})
            findings.keep("courses", course, experiment=experiment, condition=condition)


def _slots(findings: Findings) -> None:
    rng = np.random.default_rng([findings.seed, 1])
    schedules = Slots(games=2, test=0).schedules(rng, PLAYERS)
    labels = np.array([[one.shown[f"option_{k}"] for k in (1, 2)] for one in schedules])
    outcomes = np.array([[taken["outcome"] for taken in one.consequences] for one in schedules]).T
    # The wheel has the empty label, which sorts first. Then each machine of game 1 meets its twin, without feedback.
    options = pd.factorize(labels.ravel(), sort=True)[0].reshape(labels.shape).T - 1
    twins = np.broadcast_to((np.arange(3)[:, None] + [0, 3])[..., None], (3, 2, PLAYERS))
    options, outcomes = np.concatenate([options, twins]), np.concatenate([outcomes, np.full(twins.shape, np.nan)])
    noise = rng.gumbel(size=options.shape)
    for f in (0.5, 1, 2, 4):
        lead = dynamics.experience(MoodBias(), RATES | {"f": f, "beta": 20}, outcomes, options, noise)["lead"]
        won, lost = expit(lead[-3:]).mean(axis=0).reshape(-1, 2).T
        words = "higher than" if f > 1 else "lower than" if f < 1 else "the same as"
        agrees = above(won, lost) - above(lost, won) == np.sign(f - 1)
        findings.add("slots", f"f={f:g}", "p_game_2_after_win", won, f"{words} after a loss", agrees)
        findings.add("slots", f"f={f:g}", "p_game_2_after_loss", lost)


def _people(findings: Findings) -> None:
    """The paper's own participants are not public, so simulated ones are fitted as they were."""
    rng, model = np.random.default_rng([findings.seed, 2]), MoodBias(published=True)
    played = play(rng, Slots(), model, FITTED, Scale(), partial(draw_people, rng, FITTED, {}))
    problem = bind(played.study, model)
    found = importance(problem.likelihood, Settings(findings.seed, progress=findings.progress))
    labelled = estimates.label(problem, found)
    posterior = estimates.posterior(problem, labelled)
    log_f = [np.log(played.layout.values(played.x)["f", ""]), np.log(labelled.people["f", ""]).mean(axis=(0, 1))]
    findings.add("simulated-people", "slots", "recovery_of_log_f", np.corrcoef(log_f)[0, 1])
    for reward in (Slots().reward, REWARD):
        people = stability.of_people(model, posterior, played.study.trials, reward)
        findings.add("simulated-people", f"reward={reward:g}", "p_unstable", people["p_unstable"].to_numpy())
    findings.keep("people", people)
