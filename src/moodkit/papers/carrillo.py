"""The simulations of Carrillo et al. (2026): Figures 2 to 5, and S1, S3 and S4."""

from typing import Any

import pandas as pd

from moodkit.models.leaky import Leaky
from moodkit.models.registry import get_model
from moodkit.models.spaces import SPACES
from moodkit.papers.findings import Findings
from moodkit.planning import summaries
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.people import Source
from moodkit.planning.recovery import Contenders, recover_all
from moodkit.tasks.registry import get_task

CITATION = (
    f"{Leaky.citation} Its ranges and its two sequences are not in the text, so they are reconstructed. The "
    "experiments on the number of ratings have its estimated noise."
)
PEOPLE, SEQUENCES, EMPIRICAL = 200, 2, 0.72
MODELS = {label: get_model(label).changed(published=True) for label in SPACES["carrillo"].models}
CLEAR_CHANGE = 0.01
"""A smaller difference between two conditions could be luck."""
SELECTED = "leaky:reciprocal=true"
TASKS = {"binary": "riven", "continuous": "lottery:trials=75,rating_every=1"}
STAKE = 75
"""The usual size of the lottery's outcomes."""
RANGES = {
    outcomes: {"baseline": (-0.5, 0.5), "gamma": (0.1, 0.8), "w_time": (-0.005, 0.005), "asymmetry": (0.5, 2.0)}
    | {"w_outcome": (0.02 / size, 0.3 / size), "w_expected": (-0.3 / size, -0.02 / size)}
    | {"delta": (-0.5 * size, 0.5 * size)}
    for outcomes, size in (("binary", 1), ("continuous", STAKE))
}
NOISELESS, NOISY = Condition(75, 1, reliability=1.0), Condition(75, 1, reliability=EMPIRICAL)


def _sparse(trials: int, gap: int, **others: Any) -> Condition:
    return Condition(trials, gap, reliability=EMPIRICAL, **others)


SPARSE, FILLED = _sparse(75, 4), _sparse(75, 4, interpolated=True)
LONG, SCATTERED = _sparse(300, 4), _sparse(75, 4, placement="random")
CONDITIONS = {
    "binary": [
        *(NOISELESS, NOISY, SPARSE, FILLED, SCATTERED, LONG),
        *(Condition(75, 1, reliability=level) for level in (0.85, 0.5, 0.3, 0.15)),
        *(_sparse(trials, 2, interpolated=filled) for trials in (75, 150) for filled in (False, True)),
        *(_sparse(300, 4, interpolated=True), _sparse(300, 4, placement="random")),
    ],
    "continuous": [NOISELESS, NOISY, SPARSE, FILLED, SCATTERED],
}


def reproduce(findings: Findings) -> None:
    for outcomes, conditions in CONDITIONS.items():
        task, n = get_task(TASKS[outcomes]), findings.n or PEOPLE
        experiments = [Experiment(task, one, n, findings.seed, k) for one in conditions for k in range(SEQUENCES)]
        contenders = Contenders(MODELS, dict.fromkeys(MODELS, Source(RANGES[outcomes])))
        tables = summaries.tables(
            recover_all(experiments, contenders, findings.workers, findings.progress), list(MODELS)
        )
        for name in ("recovery", "confusion", "tradeoffs"):
            findings.keep(name, tables[name], outcomes=outcomes)
        recovery, confusion = (
            {one: tables[name].query("condition == @k") for k, one in enumerate(conditions, 1)}
            for name in ("recovery", "confusion")
        )
        _noise(findings, outcomes, recovery, confusion)
        _schedules(findings, outcomes, recovery, confusion)


def _own(confusion: pd.DataFrame) -> pd.Series:
    return confusion.query("generating == fitted").set_index("generating")["exceedance"]


def _noise(findings: Findings, outcomes: str, recovery: dict, confusion: dict) -> None:
    for name, condition in {"noiseless": NOISELESS, f"reliability {EMPIRICAL}": NOISY}.items():
        own, r = _own(confusion[condition]), recovery[condition].groupby("parameter")["correlation"]
        asymmetric, weights = own.index.str.contains("asymmetry"), r.min().filter(regex="^w_|baseline").min()
        most, least = own[asymmetric].max(), own[~asymmetric].min()
        bound, floor, weak = (0.86, 0.86, 0.65) if condition is NOISELESS else (0.67, 0.51, 0.4)
        claims = {
            "highest_exceedance_with_asymmetry": (most, "asymmetry is not identifiable", most < 0.5),
            "lowest_exceedance_without_asymmetry": (least, "above 0.99", least > 0.99),
            "lowest_r_of_weights": (weights, f"above {bound}", weights > bound),
            "lowest_r_of_gamma": (r.min()["gamma"], f"at least {floor}", r.min()["gamma"] >= floor),
            "highest_r_of_delta": (r.max()["delta"], f"delta is weak: at most {weak}", r.max()["delta"] <= weak),
            "highest_r_of_asymmetry": (r.max()["asymmetry"], f"at most {weak}", r.max()["asymmetry"] <= weak),
        }
        for measure, claim in claims.items():
            findings.add(outcomes, name, measure, round(claim[0], 4), *claim[1:])
        for row in recovery[condition].query("model == @SELECTED").itertuples():
            findings.add(outcomes, f"{name}, {SELECTED}", f"r_of_{row.parameter}", row.correlation)


def _complexity(confusion: pd.DataFrame) -> float:
    """How many more parameters the chosen model has than the true one."""
    size = {label: len(model.parameters(lambda *names: 1.0)) for label, model in MODELS.items()}
    surplus = confusion["fitted"].map(size) - confusion["generating"].map(size)
    return float(surplus @ confusion["exceedance"] / len(MODELS))


def _schedules(findings: Findings, outcomes: str, recovery: dict, confusion: dict) -> None:
    measures = {
        "mean_r": {one: rows["correlation"].mean() for one, rows in recovery.items()},
        "mean_exceedance": {one: _own(rows).mean() for one, rows in confusion.items()},
        "surplus_parameters": {one: _complexity(rows) for one, rows in confusion.items()},
    }
    contrasts = [
        ("every 4th trial against every trial", "mean_r", SPARSE, NOISY, -1, "fewer ratings harm recovery"),
        ("interpolated against not", "mean_r", FILLED, SPARSE, -1, "interpolation harms recovery"),
        ("interpolated against not", "mean_exceedance", FILLED, SPARSE, -1, "interpolation harms identification"),
        ("interpolated against not", "surplus_parameters", FILLED, SPARSE, 1, "interpolation favours complex models"),
        ("even against random", "mean_r", SPARSE, SCATTERED, 1, "even spacing beats random"),
        ("even against random", "mean_exceedance", SPARSE, SCATTERED, 1, "even spacing beats random"),
        ("75 ratings in 300 trials against 75", "mean_r", LONG, NOISY, 1, "spreading ratings out helps"),
    ]
    for name, measure, first, second, sign, claim in contrasts:
        if first in recovery:
            change = measures[measure][first] - measures[measure][second]
            findings.add(outcomes, name, f"change_in_{measure}", change, claim, sign * change > CLEAR_CHANGE)
