"""Broekens' two uses of artificial affect. The excerpt gives the formula and the uses; the tasks are reconstructed."""

from typing import Any

import numpy as np

from moodkit.agents import summary
from moodkit.agents.registry import run
from moodkit.agents.running import Plan, Record
from moodkit.agents.worlds import SwitchMaze, TMaze
from moodkit.models.affect_control import AffectControl
from moodkit.models.artificial_affect import Windows, artificial_affect
from moodkit.papers.findings import Findings, above

CITATION = (
    f"{AffectControl.citation} Only the formula and its two uses were at hand, so the tasks are reconstructed, and "
    "the claims are the hypotheses that those uses imply."
)
RUNS, STEPS, PERIOD = 512, TMaze.budget["steps"], SwitchMaze().period
EXPLORATION = {
    "switch": ("switch-maze", 256, (12, 24, 48, 96, 256, 1024)),
    "switch-with-cost": ("switch-maze:step_cost=0.02", 256, (12, 24, 48, 96, 256, 1024)),
    "candy": ("candy-maze", 64, (3, 6, 12, 24, 48, 96)),
}
NO_AFFECT = "star=1,ltar=2"
"""The shortest windows, for agents on whom affect has no effect."""
SIMULATION = {"none": "none", "best": "best", "best-half": "half", "all": "all", "affect": "affect"}


def reproduce(findings: Findings) -> None:
    for done, (experiment, settings) in enumerate(EXPLORATION.items()):
        findings.progress(f"Running agents in {experiment}", done / 4)
        _exploration(findings, experiment, *settings)
    findings.progress("Running agents that imagine", 3 / 4)
    _simulation(findings)
    _habituation(findings)


def _run(findings: Findings, options: str, world: str, *signals: str) -> Record:
    return run(f"affect-control:{options}", world, Plan(RUNS, STEPS, None, ("reward", *signals), findings.seed))[1]


def _scores(world: str, reward: np.ndarray) -> dict[str, np.ndarray]:
    if world == "candy-maze":
        return {"reward_per_1000_steps": 1000 * reward.mean(axis=0, dtype=float)}
    goal = reward > 0.5
    later = goal.reshape(-1, PERIOD, goal.shape[1])[1:]
    waits = np.where(later.any(axis=1), later.argmax(axis=1) + 1, PERIOD)
    return {"goals_per_1000_steps": 1000 * goal.mean(axis=0), "steps_to_new_goal": waits.mean(axis=0)}


def _exploration(findings: Findings, experiment: str, world: str, beta_max: float, betas: tuple[int, ...]) -> None:
    conditions = {f"fixed-{beta}": f"beta={beta},{NO_AFFECT}" for beta in betas}
    conditions |= {name: f"exploration={name},beta_max={beta_max}" for name in ("affect", "inverse")}
    scores, curves = {}, {}
    for condition, options in conditions.items():
        found = _run(findings, options, world, *["mood"] * ("fixed" not in condition))
        scores[condition], curves[condition] = _scores(world, found["reward"]), summary.curves(found, "step")
    main = next(iter(scores["affect"]))
    best = max(list(conditions)[:-2], key=lambda condition: scores[condition][main].mean())
    for condition, measures in scores.items():
        for measure, values in measures.items():
            claim: tuple[Any, ...] = ()
            if condition in ("affect", "inverse"):
                pair = (values, scores[best][measure]) if condition == "affect" else (scores["affect"][measure], values)
                words = f"better than the best fixed beta ({best})" if condition == "affect" else "worse than affect"
                claim = words, above(*pair[:: 1 if measure == main else -1])
            findings.add(experiment, condition, measure, values, *claim)
    for condition in ("affect", "inverse", best):
        findings.keep("learning", _thinned(curves[condition]), experiment=experiment, condition=condition)


def _thinned(curve: Any) -> Any:
    return curve.filter(["step", "reward", "mood"]).groupby((curve["step"] - 1) // 60).mean()


def _simulation(findings: Findings) -> None:
    found = {
        condition: _run(
            findings,
            f"beta=48,simulation={option}," + NO_AFFECT * (option != "affect"),
            "switch-maze",
            *["imagined"] * (option != "none"),
        )
        for condition, option in SIMULATION.items()
    }
    goals = {name: _scores("switch-maze", record["reward"])["goals_per_1000_steps"] for name, record in found.items()}
    claims = {"all": ("better than none", above(goals["all"], goals["none"]))}
    claims["affect"] = "better than always imagining the best", above(goals["affect"], goals["best"])
    for condition, record in found.items():
        findings.add("simulation", condition, "goals_per_1000_steps", goals[condition], *claims.get(condition, ()))
        if "imagined" in record:
            findings.add("simulation", condition, "mean_k", record["imagined"].mean(axis=0, dtype=float))


def _habituation(findings: Findings) -> None:
    """Rewards that have become usual leave affect neutral."""
    windows, course = Windows.empty(50, 400, np.zeros(1)), []
    for reward in np.repeat([0.0, 1.0], [200, 800]):
        windows, affect = artificial_affect(windows, reward[None], 1)
        course.append(affect[0])
    findings.add("habituation", "reward-rises", "highest_affect", max(course), "above 0.5", max(course) > 0.5)
    findings.add("habituation", "reward-rises", "final_affect", course[-1], "0.5", course[-1] == 0.5)
