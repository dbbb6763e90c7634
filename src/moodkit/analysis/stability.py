"""The tables of a stability analysis."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from moodkit.analysis import dynamics
from moodkit.data.study import KEYS
from moodkit.models.contract import Values
from moodkit.models.mood_bias import MoodBias
from moodkit.results.draws import sessions_of

if TYPE_CHECKING:
    from xarray import DataTree

BIFURCATION_POINTS, BIFURCATION_STEPS = 120, 8000
ARROWS = 15


def bias_name(model: MoodBias) -> str:
    return "k" if model.bias == "additive" else "f"


@np.errstate(all="ignore")
def bias_at(model: MoodBias, gain: Any, reward: float) -> Any:
    """The f or k that has this gain; NaN if none has."""
    if model.bias == "additive":
        return gain * model.unit
    f = np.exp(np.divide(gain * model.unit, reward))
    return np.where((f > 0) & np.isfinite(f), f, np.nan)


def verdict(model: MoodBias, p: Mapping[str, float], reward: float) -> pd.DataFrame:
    a, b, gain = p["eta_value"], p["eta_mood"], model.gain(Values(**p), reward)
    critical = {name: float(bias_at(model, value, reward)) for name, value in dynamics.critical_gains(a, b).items()}
    roots, later, bias = dynamics.eigenvalues(a, b, gain), dynamics.long_run(model, p, reward), bias_name(model)
    row: dict[str, Any] = {"critical_f": np.nan, "critical_f_continuous": np.nan}
    row |= {"stable": bool(dynamics.is_stable(a, b, gain)), **later}
    row |= {f"critical_{bias}": critical["exact"], f"critical_{bias}_continuous": critical["continuous"]}
    row |= {f"critical_{bias}_flip": critical["flip"], "fixed_value": reward, "fixed_mood": 0.0, "gain": gain}
    row |= {"radius": abs(roots[0]), "linear_period": 2 * np.pi / np.angle(roots[0]) if roots[0].imag else np.nan}
    for number, root in enumerate(roots, 1):
        row |= {f"eigenvalue_{number}_real": root.real, f"eigenvalue_{number}_imaginary": root.imag}
    return pd.DataFrame([row])


def trajectory(model: MoodBias, p: Mapping[str, float], reward: float, steps: int) -> pd.DataFrame:
    """It ends early if mood blows up."""
    course = dynamics.under_constant(model, p, reward, steps)
    table = pd.DataFrame(
        {"step": np.arange(1, steps + 1)} | {name: course[name][:, 0] for name in ("value", "h", "mood")}
    )
    return table[np.isfinite(table["mood"]).cummin()]


def field(model: MoodBias, p: Mapping[str, float], reward: float, path: pd.DataFrame) -> pd.DataFrame:
    """One step from each point of a grid around the trajectory."""
    near = path[path["h"].abs() < 10 * max(abs(reward), model.unit)]
    reach = [1.1 * max(values.abs().max() if len(near) else 0, 1e-3) for values in (near["value"] - reward, near["h"])]
    value, h = (grid.ravel() for grid in np.meshgrid(*(np.linspace(-r, r, ARROWS) for r in reach)))
    after = dynamics.under_constant(model, p, reward, 1, (value + reward, h))
    changes = {"value_change": after["value"][0] - value - reward, "h_change": after["h"][0] - h}
    return pd.DataFrame({"value": value + reward, "h": h} | changes)


def bifurcation(model: MoodBias, p: Mapping[str, float], reward: float) -> pd.DataFrame:
    """The range that mood ends up in, as the bias varies. It is empty where mood blows up."""
    gain, critical = model.gain(Values(**p), reward), dynamics.critical_gains(p["eta_value"], p["eta_mood"])["exact"]
    gains = np.linspace(min(-0.5 * critical, 1.2 * gain), max(2.5 * critical, 1.2 * gain), BIFURCATION_POINTS)
    bias = bias_at(model, gains, reward)
    bias = np.geomspace(0.1, 10, BIFURCATION_POINTS) if np.isnan(bias).any() else bias
    mood = dynamics.under_constant(model, {**p, bias_name(model): bias}, reward, BIFURCATION_STEPS)["mood"]
    late = mood[BIFURCATION_STEPS // 2 :].round(9)
    return pd.DataFrame({bias_name(model): bias, "lowest": late.min(axis=0), "highest": late.max(axis=0)})


@np.errstate(all="ignore")
def of_people(model: MoodBias, posterior: "DataTree", trials: pd.DataFrame, reward: float) -> pd.DataFrame:
    """Over each person's draws: the chance that their fixed point is unstable, and where they lie on the map."""
    draws = posterior["posterior"]
    people = sessions_of(posterior)

    def values(name: str) -> Any:
        held = model.fixed.get(name)
        if isinstance(held, str):
            return people.join(trials.groupby(KEYS)[held].first(), on=KEYS)[held].to_numpy()[None]
        return draws[name].to_numpy().reshape(-1, len(people)).astype(float) if held is None else np.full((1, 1), held)

    p = {name: values(name) for name in ("eta_value", "eta_mood", bias_name(model))}
    a, b, gain = np.broadcast_arrays(
        p["eta_value"], p["eta_mood"], model.gain(Values(**p), reward), np.ones(len(people))
    )[:3]
    critical = dynamics.critical_gains(a, b)
    oscillating, flipping = (gain >= critical["exact"]).mean(axis=0), (gain <= critical["flip"]).mean(axis=0)
    table = people.assign(p_unstable=oscillating + flipping, p_oscillating=oscillating, p_flipping=flipping)
    table[["gain", "gain_lower", "gain_upper"]] = np.quantile(gain, [0.5, 0.025, 0.975], axis=0).T
    return table.assign(
        critical_gain=np.median(critical["exact"], axis=0), flip_gain=np.median(critical["flip"], axis=0)
    )
