"""Bennett, Davidson & Niv's account of feelings about gambles in Mellers et al. (1999)."""

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.special import expit

from moodkit.data.reading import Source
from moodkit.data.sheet import read_sheet
from moodkit.errors import InputError
from moodkit.models.actor_critic import over_policy
from moodkit.tasks.gambles import Gambles

CASE = ["obtained", "unobtained", "other"]
WEIGHTS = {"d_trial": 0.33, "d_outcome": 0.45, "pwrd": 0.22}
SCALE = 50


def regressors() -> pd.DataFrame:
    """The three signals' means for each case, under an even policy."""
    choices = pd.concat(map(pd.DataFrame, Gambles().schedule(np.random.default_rng(0), 0).consequences))
    value, paid = choices["expected"].groupby(level=0).transform("mean"), choices[["outcome", "forgone"]].to_numpy().T
    pwrd = over_policy(np.full((2, 1), 0.5), np.array([[True], [False]]), paid[0], paid)  # type: ignore[arg-type]
    signals = {"d_trial": value, "d_outcome": choices["outcome"] - value, "pwrd": np.asarray(pwrd, float)}
    cases = choices.rename(columns={"outcome": "obtained", "forgone": "other"}).assign(**signals)
    means = cases.groupby(CASE)[list(WEIGHTS)].mean()
    return means.assign(latent=means @ pd.Series(WEIGHTS)).reset_index()


def read_means(source: Source) -> pd.DataFrame:
    """A user's table of `obtained`, `unobtained`, `other` and the `mean` rating on -50 to 50."""
    given = read_sheet(source, [*CASE, "mean"])
    means = pd.DataFrame({name: given.numbers(name) for name in (*CASE, "mean")}).merge(regressors(), how="left")
    given.refuse(means["latent"].isna(), CASE[0], "the task has no such case")
    given.refuse(~means["mean"].between(-SCALE, SCALE), "mean", f"a mean lies from -{SCALE} to {SCALE}")
    given.refuse(means.duplicated(CASE), CASE[0], "this case came before")
    if np.linalg.matrix_rank(means[list(WEIGHTS)].assign(constant=1.0)) < 4 or len(means) < 5:
        raise InputError(f"{given.name} needs five or more cases, which differ in {', '.join(CASE)}.")
    return means


def fit_means(means: pd.DataFrame) -> tuple[dict[str, float], np.ndarray]:
    """The weights, the link's slope and intercept, and the RMSE; and the fitted means."""
    signals = means[list(WEIGHTS)].to_numpy()

    def predicted(p: np.ndarray) -> np.ndarray:
        return SCALE * (2 * expit(p[0] + signals @ p[1:]) - 1)

    bounds = [-np.inf, 0, 0, 0], np.inf
    best = least_squares(lambda p: predicted(p) - means["mean"], [0, 0.03, 0.03, 0.03], bounds=bounds, x_scale="jac")
    slope = best.x[1:].sum()
    found = {f"w_{name}": share for name, share in zip(WEIGHTS, best.x[1:] / slope, strict=True)}
    return found | {"slope": slope, "intercept": best.x[0], "rmse": np.sqrt(np.mean(best.fun**2))}, predicted(best.x)
