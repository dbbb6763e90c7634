"""Signs that ratings were shifted, copied or interpolated before they reached us."""

import numpy as np
import pandas as pd

from moodkit.data.study import Study
from moodkit.errors import InputError

LAGS = (4, 3, 2, 1, 0, -1, -2)
CLEAR, FEWEST, CLUSTERS = 4, 40, 10
SHIFTED_LATE = (
    "Ratings answer the previous trial's outcome and hardly the current one, so they look shifted by a trial. "
    "If each was given ahead of the trial on its row, add --rating-before."
)
SHIFTED_EARLY = (
    "Ratings answer the next trial's outcome, which people had not seen, so they look shifted by a trial. "
    "Check their rows, and any --rating-before."
)
COPIED = "Ratings look copied forward: a change is almost never followed by another. Leave unrated trials empty."
INTERPOLATED = "Ratings look interpolated: many lie on a line between their neighbours. Leave unrated trials empty."


def _scores(values: pd.Series, groups: np.ndarray) -> np.ndarray:
    each = values.groupby(groups)
    return ((values - each.transform("mean")) / each.transform("std").where(lambda sd: sd > 1e-12)).to_numpy()


def response(study: Study) -> pd.DataFrame:
    """Ratings regressed on the outcomes around them, both as z-scores within a session."""
    nothing = pd.DataFrame(np.zeros((0, 3)), columns=["lag", "estimate", "se"]).astype({"lag": int})
    try:
        feedback = study.feedback()
    except InputError:  # A model that needs the column will say what is wrong with it.
        feedback = None
    if feedback is None:
        return nothing
    outcome = pd.Series(np.nan_to_num(_scores(pd.Series(feedback), study.owner))).groupby(study.owner)
    rating = _scores(study.trials["rating"], study.owner * len(study.questions) + study.asked)
    rated = np.isfinite(rating)
    design, rating = (
        np.column_stack([outcome.shift(lag, fill_value=0).to_numpy()[rated] for lag in LAGS]),
        rating[rated],
    )
    if len(rating) < FEWEST or np.linalg.cond(products := design.T @ design) > 1e6:
        return nothing
    inverse = np.linalg.inv(products)
    estimate = inverse @ (rating @ design)
    pulls = design * (rating - design @ estimate)[:, None]
    if len(study.sessions) >= CLUSTERS:
        pulls = np.column_stack([np.bincount(study.owner[rated], column) for column in pulls.T])
    return pd.DataFrame({"lag": LAGS, "estimate": estimate, "se": np.linalg.norm(pulls @ inverse, axis=0)})


def _shifted(table: pd.DataFrame) -> list[str]:
    if table.empty:
        return []
    size, error = table.set_index("lag")["estimate"].abs(), table.set_index("lag")["se"]
    if size[-1] > CLEAR * error[-1] and size[-1] > 0.7 * max(size[0], size[1]):
        return [SHIFTED_EARLY]
    return [SHIFTED_LATE] * bool(size[1] - size[0] > CLEAR * np.hypot(error[0], error[1]) and size[0] < 0.3 * size[1])


def _filled_in(study: Study) -> list[str]:
    rating, ongoing = study.trials["rating"].to_numpy(), ~study.first & (np.diff(study.asked, prepend=-1) == 0)
    step = np.where(ongoing, np.diff(rating, prepend=np.nan), np.nan)
    known = np.isfinite(step[1:] + step[:-1])
    first, second = step[:-1][known], step[1:][known]
    moved = np.abs(first) > 1e-9
    if moved.sum() < FEWEST / 2:
        return []
    if (np.abs(second[moved]) > 1e-9).mean() < 0.3 * moved.mean():
        return [COPIED]
    # Interpolated ratings may have been rounded again.
    grain = np.diff(np.unique(rating[np.isfinite(rating)].round(9))).min()
    steep = np.abs(first) > 5 * grain
    return [INTERPOLATED] * bool(
        steep.sum() >= FEWEST
        and (np.abs(second - first)[steep] <= 1.5 * grain + 2e-3 * np.abs(first[steep])).mean() > 0.3
    )


def suspicions(study: Study) -> list[str]:
    return _filled_in(study) or _shifted(response(study))
