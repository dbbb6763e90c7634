"""`stability`, and the results that it returns."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from moodkit.analysis import stability as analysis
from moodkit.errors import InputError
from moodkit.models.mood_bias import MoodBias
from moodkit.report import stability_figures
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.verbs.arguments import whole
from moodkit.verbs.fitting import Fit
from moodkit.verbs.opening import opened
from moodkit.verbs.result import Folder, Result
from moodkit.wording import headcount, listed, who

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SLOWEST = 1e-4


class Stability(Result):
    """Mood under a constant reward: `stability` has the verdict, with `trajectory`, `field` and `bifurcation`."""

    kind = "stability analysis"

    def title(self) -> str:
        settings = ", ".join(f"{name} = {value:g}" for name, value in self.run["parameters"].items())
        return f"Stability of mood at {settings}, reward = {self.run['reward']:g}"

    def overview(self) -> Section:
        row, bias = self.stability.iloc[0], self.bifurcation.columns[0]
        local = (
            f"The fixed point (value {row['fixed_value']:g}, mood 0) is {'stable' if row['stable'] else 'UNSTABLE'}."
        )
        if row["blows_up"]:
            later = "From a value of 0, mood BLOWS UP, so it has no period or amplitude."
        elif row["irregular"]:
            later = f"From a value of 0, mood swings irregularly within ±{row['amplitude']:.3g}; the period is a mean."
        elif row["amplitude"]:
            later = (
                f"From a value of 0, mood swings by ±{row['amplitude']:.3g} every {row['period']:.1f} steps for ever."
            )
        else:
            swings = f", in swings of {row['linear_period']:.1f} steps" * bool(row["linear_period"] > 0)
            halving = math.log(0.5) / math.log(np.clip(row["radius"], 1e-9, 1 - 1e-15))
            later = f"Mood settles{swings}; near the end its size halves every {halving:,.1f} steps."
        names = {
            "": "Oscillation sets in at",
            "_continuous": "In continuous time it would at",
            "_flip": "Mood flips on each step beyond",
        }
        limits = [
            f"{words} {bias} = {row[f'critical_{bias}{end}']:.7g}."
            for end, words in names.items()
            if math.isfinite(row[f"critical_{bias}{end}"])
        ]
        roots = " and ".join(
            f"{complex(row[f'eigenvalue_{k}_real'], row[f'eigenvalue_{k}_imaginary']):.5g}" for k in (1, 2)
        )
        parts = [
            f"{local} {later}",
            " ".join(limits) or "No bias makes it unstable.",
            f"One step has the eigenvalues {roots}.",
        ]
        return Section("Verdict", parts, "good" if row["stable"] and row["amplitude"] == 0 else "bad")

    def sections(self) -> list[Section]:
        portrait = "From a value of 0. Arrows show the direction of one step, and the circle is the fixed point."
        return [
            Section("Course", [Picture(self.plot(), portrait)]),
            Section(
                "Thresholds", [Picture(self.plot_thresholds(), "Where the map is white, the fixed point is stable.")]
            ),
        ]

    def plot(self) -> "Figure":
        """The trajectory and the phase portrait."""
        return stability_figures.course(self.tables, self.run)

    def plot_thresholds(self) -> "Figure":
        """The bifurcation diagram and the stability map."""
        return stability_figures.thresholds(self.tables, self.run)


class PeopleStability(Result):
    """In `stability`, each fitted person's probability of an unstable mood."""

    kind = "stability analysis of people"

    def title(self) -> str:
        return f"Stability of mood in a fit of {self.run['model']}"

    def overview(self) -> Section:
        table = self.stability
        likely = table[table["p_unstable"] > 0.5].sort_values("p_unstable", ascending=False)
        text = (
            f"Under a constant reward of {self.run['reward']:g}, mood is probably unstable for {len(likely):,} of "
            f"{headcount(table)}{': ' * bool(len(likely))}{listed(who(likely))}. "
            f"The mean probability is {table['p_unstable'].mean():.3f}. --reward sets another reward."
        )
        return Section("Verdict", [text, *self.run["notes"]])

    def sections(self) -> list[Section]:
        caption = "Each person's median gain and its 95% interval. Mood oscillates where it passes the critical gain."
        return [Section("People", [Picture(self.plot(), caption), Table(self.stability, "Every person", folded=True)])]

    def plot(self) -> "Figure":
        """Where each person lies on the stability map."""
        return stability_figures.people(self.stability)


def stability(
    fit: Fit | Folder | None = None,
    *,
    f: float | None = None,
    k: float | None = None,
    reward: float | None = None,
    eta_value: float | None = None,
    eta_mood: float | None = None,
    bounded: bool = True,
    steps: int = 500,
) -> Any:
    """Whether `mood-bias` settles under a constant reward: for these parameters, or for each person of a fit.

    Args:
        f, k: the multiplicative bias, or the additive one.
        reward: by default the paper's 10 or, for a fit, the median size of its outcomes other than 0.
        eta_value, eta_mood: by default the paper's 0.1.
        steps: the length of the trajectory.
    """
    if reward is not None and not abs(reward) < 1e100:
        raise InputError(f"The reward must be a finite number, not {reward}.")
    if fit is not None:
        if not bounded or any(value is not None for value in (f, k, eta_value, eta_mood)):
            raise InputError("A fit has its own parameters. Give only the reward with it.")
        return _of_people(opened(fit, Fit), reward)
    if (f is None) == (k is None):
        raise InputError("Give the bias as either f or k, or give a fit of mood-bias.")
    given = {
        "f": f,
        "k": k,
        "eta_value": 0.1 if eta_value is None else eta_value,
        "eta_mood": 0.1 if eta_mood is None else eta_mood,
    }
    p, reward = (
        {name: float(value) for name, value in given.items() if value is not None},
        10.0 if reward is None else reward,
    )
    for name, value in p.items():
        low, high = {"f": (1e-100, 1e100), "k": (-1e100, 1e100)}.get(name, (SLOWEST, 1))
        if not low <= value <= high:
            raise InputError(f"{name} must lie from {low:g} to {high:g}, not at {value:g}.")
    model = MoodBias(bias="multiplicative" if k is None else "additive", bounded=bounded)
    path = analysis.trajectory(model, p, reward, whole("steps", steps, 1, 10**6))
    tables = {"stability": analysis.verdict(model, p, reward), "trajectory": path}
    tables |= {"field": analysis.field(model, p, reward, path), "bifurcation": analysis.bifurcation(model, p, reward)}
    return Stability(
        tables, record.about_run(Stability.kind) | {"model": str(model), "parameters": p, "reward": reward}
    )


def _of_people(fit: Fit, reward: float | None) -> PeopleStability:
    model = fit.rebuilt_model() if fit.run["model"].partition(":")[0] == MoodBias.name else None
    if not isinstance(model, MoodBias) or model.mood_ != "full" or fit.posterior is None:
        raise InputError(f"Only mood-bias with its bias can be unstable, and this is a fit of {fit.run['model']}.")
    sizes = fit.trials["outcome"].abs()
    reward = float(sizes[sizes > 0].median() if (sizes > 0).any() else 0) if reward is None else reward
    run: dict[str, Any] = record.about_run(PeopleStability.kind) | {"model": fit.run["model"], "reward": reward}
    run["notes"] = ["The fit did NOT converge, so do not rely on these probabilities."] * (not fit.converged)
    if fit.run["method"] not in ("sample", "importance"):
        run["notes"].append("The fit's draws are approximate; those of sample and importance are exact.")
    return PeopleStability({"stability": analysis.of_people(model, fit.posterior, fit.trials, reward)}, run)
