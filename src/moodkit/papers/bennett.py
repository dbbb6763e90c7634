"""The simulations of Bennett, Davidson & Niv (2022)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from moodkit.agents import summary
from moodkit.agents.registry import run
from moodkit.agents.running import Plan
from moodkit.agents.worlds import WORLDS, Gridworld
from moodkit.models.actor_critic import ESTIMATORS, actor_update, estimate_advantage, over_policy, weighted_mean
from moodkit.models.advantage import Advantage
from moodkit.papers import mellers
from moodkit.papers.findings import Findings, above

CITATION = Advantage.citation
RUNS = 5000
CONDITIONS = {name: f"learning={name}" for name in ("plain", "momentum", "mood", "mood-22")}
CONDITIONS["plain-0.25"] = "learning=plain,eta=0.25"
CHANCES = np.array([0.2, 0.4, 0.6, 0.8])
FOUR_ARMS = f"bernoulli-bandit:means={'+'.join(map(str, CHANCES))},feedback=full"
APPENDIX_A = "actor-critic:learning=plain,eta=0.3,initial_value=0.5,estimators=td+pwqd+pwrd"
RAVINE = {"small-step": (0.02, 0.0), "large-step": (0.098, 0.0), "momentum": (0.098, 0.45)}
CURVATURE, START = np.array([1.0, 20.0]), np.array([-9.0, 2.0])


def reproduce(findings: Findings, means: pd.DataFrame | None = None) -> None:
    for done, world in enumerate(("gaussian-bandit", "bernoulli-bandit", "gridworld")):
        findings.progress(f"Running agents in {world}", done / 4)
        _momentum(findings, world)
    findings.progress("Comparing the estimators", 3 / 4)
    _estimators(findings)
    _contexts(findings)
    _successors(findings)
    _ravine(findings)
    _mellers(findings, means)


def _momentum(findings: Findings, world: str) -> None:
    budget, scores = WORLDS[world].budget, {}
    plan = Plan(RUNS, budget.get("steps"), budget.get("episodes"), ("reward",), findings.seed)
    for condition, options in CONDITIONS.items():
        reward = run(f"actor-critic:{options}", world, plan)[1]["reward"]
        scores[condition] = reward.mean(axis=0, dtype=float)
        curve = summary.curves({"reward": reward}, "episode" if plan.episodes else "step")
        findings.keep("learning", curve, experiment=world, condition=condition)
    between = "better than plain, worse than momentum"
    claims: dict[str, tuple[str, Any]] = {"momentum": ("better than plain", above(scores["momentum"], scores["plain"]))}
    for name in ("mood", "mood-22"):
        claims[name] = between, above(scores[name], scores["plain"]) and above(scores["momentum"], scores[name])
    for condition, score in scores.items():
        findings.add(
            world, condition, "mean_return" if plan.episodes else "mean_reward", score, *claims.get(condition, ())
        )
    gain = {name: score.mean() - scores["plain"].mean() for name, score in scores.items()}
    for name in ("mood", "plain-0.25"):
        findings.add(world, name, "share_of_momentum_gain", gain[name] / gain["momentum"])


def _estimators(findings: Findings) -> None:
    def estimates(options: str, *names: str) -> tuple[dict, np.ndarray, np.ndarray]:
        plan = Plan(RUNS, 300, None, (*names, "policy", "action"), findings.seed)
        found = run(APPENDIX_A + options, FOUR_ARMS, plan)[1]
        policy, action = found.pop("policy"), found.pop("action")
        truth = CHANCES[action] - np.einsum("a,sar->sr", CHANCES, policy)
        return found, truth, np.take_along_axis(policy, action[:, None], 1)[:, 0]

    found, truth, chance = estimates(",weights=1+0+0", *ESTIMATORS)
    for weights in ("equal", "precision"):
        combined, own_truth, _ = estimates(f",weights={weights}", "advantage")
        found[f"{weights}-weighted"] = combined["advantage"] - own_truth + truth
    squares = {name: ((values - truth - (values - truth).mean()) ** 2).mean(axis=0) for name, values in found.items()}
    for name, values in found.items():
        bias = (values - truth).mean(axis=0)
        small: tuple[Any, ...] = ("small beside the variance", bias.mean() ** 2 < 0.01 * squares[name].mean())
        findings.add("estimators", name, "bias", bias, *small * (name in ESTIMATORS))
        rival = {"pwqd": "td", "pwrd": "td", "precision-weighted": "equal-weighted"}.get(name)
        claim: tuple[Any, ...] = (f"below that of {rival}", above(squares[rival], squares[name])) if rival else ()
        findings.add("estimators", name, "variance", squares[name], *claim)
    edges, bins = np.linspace(-1.2, 1.2, 61), (chance * 20).astype(int).clip(max=19).ravel()
    for name in ESTIMATORS:
        size = np.abs(found[name])
        rare, usual = (_mean_where(size, kept) for kept in (chance < 0.2, chance > 0.8))
        funnel: tuple[Any, ...] = ("larger than for usual actions", above(rare, usual)) * (name != "td")
        findings.add("estimators", name, "mean_size_pi_under_0.2", rare, *funnel)
        findings.add("estimators", name, "mean_size_pi_over_0.8", usual)
        density = np.histogram(found[name] - truth, edges, density=True)[0]
        findings.keep(
            "errors", pd.DataFrame({"error": (edges[1:] + edges[:-1]) / 2, "density": density}), condition=name
        )
        funnels = pd.DataFrame({"pi": chance.ravel(), "size": size.ravel()}).groupby(bins).mean().astype(float)
        findings.keep("funnels", funnels, condition=name)


def _mean_where(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """An entry for each run, whose mean is the pooled one, and whose scatter gives its error."""
    pooled = values[kept].mean(dtype=float)
    return pooled + ((values - pooled) * kept).sum(axis=0) / kept.sum(axis=0).mean()


def _felt(
    weights: Mapping[str, float], reward: float, q: float = 0.5, chance: float = 0.5, forgone: Any = None
) -> float:
    """The advantage of the first of two actions that are both worth `q`."""
    policy, taken, paid = np.array([chance, 1 - chance]), np.array([True, False]), np.array([reward, forgone or 0])
    arguments: tuple[Any, ...] = policy, taken, np.array(reward), 0, np.array(q), np.full(2, q), paid
    used = {name: np.array(weight) for name, weight in weights.items() if name != "pwrd" or forgone is not None}
    return float(weighted_mean(estimate_advantage(*arguments), used))


def _contexts(findings: Findings) -> None:
    """Table 1. Each effect is the difference that a context makes to how the same outcome feels."""
    go_by_default, no_go_by_default = softmax([1.5, 0])
    contrasts: dict[str, tuple[dict, dict]] = {
        "expectation": ({"reward": 5, "q": 2}, {"reward": 5, "q": 8}),
        "surprise": ({"reward": 1, "q": 0.2}, {"reward": 1, "q": 0.8}),
        "counterfactual": ({"reward": 0.5, "forgone": 0}, {"reward": 0.5, "forgone": 1}),
        "action_typicality": ({"reward": 1, "chance": 0.2}, {"reward": 1, "chance": 0.8}),
        # Where losses loom, doing nothing is the default: a loss hurts less after it than after an action.
        "action_inaction": (
            {"reward": -1, "q": -0.5, "chance": go_by_default},
            {"reward": -1, "q": -0.5, "chance": no_go_by_default},
        ),
    }
    for model, weights in {"prediction-error": {"td": 1.0}, "advantage": dict.fromkeys(ESTIMATORS, 1.0)}.items():
        for effect, (first, second) in contrasts.items():
            size = round(_felt(weights, **first) - _felt(weights, **second), 6)
            explains = model == "advantage" or effect in ("expectation", "surprise")
            findings.add("context", model, effect, size, "present" if explains else "absent", (size > 0) == explains)


def _successors(findings: Findings) -> None:
    """Eq. 11 against PWRD, for a random walker in the gridworld who knows the true values."""
    world, discount = Gridworld(), Gridworld.settings["discount"]
    states, actions = np.arange(world.n_states), np.arange(world.n_actions)
    policy = world.legal(states) / world.legal(states).sum(axis=0)
    successor, reward = world.step(None, None, 0, np.tile(states, (len(actions), 1)), actions[:, None])[:2]
    moves = (policy[..., None] * (successor[..., None] == states)).sum(axis=0)
    value = np.linalg.solve(np.eye(len(states)) - discount * moves, (policy * reward).sum(axis=0))
    q = reward + discount * value[successor]
    for name, paid, claim in (("eq-11", q, "0"), ("pwrd", reward, "above 0 where successors differ")):
        estimates = np.array([over_policy(policy, actions[:, None] == a, paid[a], paid) for a in actions])
        error = round(np.sqrt((policy * (estimates - (q - value)) ** 2).sum(axis=0).mean()), 5)
        findings.add("successor-values", name, "rms_error", error, claim, (error == 0) == (name == "eq-11"))


def _ravine(findings: Findings) -> None:
    """Figure 4: fifteen steps down a quadratic cost. The cost and the rates are reconstructed."""
    costs, reversals = {}, {}
    for condition, (eta, momentum) in RAVINE.items():
        path: list[Any] = [START]
        step: Any = 0
        one: Any = 1.0
        for _ in range(15):
            step = actor_update("momentum", eta, 1 - momentum, one, -CURVATURE * path[-1], 0 * one, step)[0]
            path.append(path[-1] + step)
        findings.keep("ravine", pd.DataFrame(path, columns=["theta_1", "theta_2"]), condition=condition)
        costs[condition], reversals[condition] = (
            0.5 * CURVATURE @ path[-1] ** 2,
            np.abs(np.diff(path, axis=0)[-5:, 1]).mean(),
        )
    for condition, cost in costs.items():
        findings.add(
            "ravine",
            condition,
            "final_cost",
            cost,
            *("the lowest", cost == min(costs.values())) * (condition == "momentum"),
        )
    for condition, swing in reversals.items():
        claim = ("the largest", swing == max(reversals.values())) * (condition == "large-step")
        findings.add("ravine", condition, "late_swing_across_ravine", swing, *claim)


def _mellers(findings: Findings, means: pd.DataFrame | None) -> None:
    cases = mellers.regressors().query("abs(obtained) == 8 and abs(unobtained) == 32 and abs(other) == 32")
    latent = cases.set_index(mellers.CASE)["latent"]
    for (obtained, unobtained, other), value in latent.items():
        claim = ("lower than when the other paid -32", value < latent[obtained, unobtained, -32]) * (other > 0)
        findings.add(
            "mellers", f"obtained={obtained:g},unobtained={unobtained:g},other={other:g}", "mean_latent", value, *claim
        )
    findings.keep("mellers", cases)
    if means is None:
        findings.add("mellers", "human-means", "rmse", np.nan, "2.93; not checked, as the means exist only in a figure")
        return
    fitted, predicted = mellers.fit_means(means)
    paper = {f"w_{name}": weight for name, weight in mellers.WEIGHTS.items()} | {"rmse": 2.93}
    for name, value in fitted.items():
        findings.add("mellers", "your-means", name, value, str(paper.get(name, "")))
    findings.keep("mellers_fit", means.assign(predicted=predicted))
