"""A model bound to a study: who can be fitted, and their likelihood."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from moodkit.data.study import Study
from moodkit.engine.encoding import Encoded, encode
from moodkit.engine.layout import Layout
from moodkit.engine.likelihood import Likelihood
from moodkit.engine.packing import Rows, pack
from moodkit.engine.replay import Program
from moodkit.errors import InputError
from moodkit.models.contract import Model

OK = "ok"
LARGEST_RATIO = 1e6


@dataclass
class Problem:
    study: Study
    layout: Layout
    encoded: Encoded
    status: np.ndarray
    """(session, question): `ok`, or why those ratings are left out."""
    fitted: np.ndarray
    """The study's sessions that are fitted. The likelihood numbers them from 0."""
    rows: Rows
    row_numbers: np.ndarray
    """Where each of `rows` is in the study."""
    likelihood: Likelihood

    def single_precision(self) -> Likelihood:
        return replace(self.likelihood, dtype=np.float32)


def bind(study: Study, model: Model, min_sd: float = 0.0, *, screen: bool = True) -> Problem:
    """With `screen`, leave out ratings that cannot inform the model."""
    encoded = encode(study, model)
    rating = study.trials["rating"].to_numpy()
    question = pd.Index(study.questions).get_indexer(pd.Index(study.trials["question"]))
    if study.questions == ("",):
        question = np.where(np.isnan(rating), -1, 0)
    kept = ~(model.skipped(encoded.columns) & ~encoded.baseline)
    status = np.full((len(study.sessions), len(study.questions)), OK, object)
    if screen:
        _screen_ratings(status, study.owner[kept], question[kept], rating[kept], min_sd)
        _screen_events(status, study.owner, encoded)
    usable = (status == OK).any(axis=1) & (np.bincount(study.owner, kept) > 0)
    if not usable.any():
        raise InputError(f"Nobody can be fitted: {'; '.join(sorted(set(status.ravel())))}.")
    kept &= usable[study.owner]

    if model.response == "beta":
        rating = model.beta_ratings(rating, study.sessions["participant"][usable].nunique())
    rating = np.where(status[study.owner, question] == OK, rating, np.nan)
    session = (np.cumsum(usable) - 1)[study.owner]
    rows = Rows(session, encoded.baseline, encoded.position, question, rating, encoded.columns).take(kept)
    layout = Layout.of(model, partial(replace(encoded, columns=rows.columns).size, rows.session), study.questions)
    program = Program.of(layout, encoded.n_labels, study.scale.bin)
    likelihood = Likelihood(program, layout, pack(rows, len(study.questions)))
    return Problem(study, layout, encoded, status, np.flatnonzero(usable), rows, np.flatnonzero(kept), likelihood)


def _screen_ratings(
    status: np.ndarray, owner: np.ndarray, question: np.ndarray, rating: np.ndarray, min_sd: float
) -> None:
    series = pd.Series(rating).groupby(np.where(question < 0, -1, owner * status.shape[1] + question))
    summary = series.agg(["count", "std", "min", "max"]).reindex(range(status.size))
    count, sd, lowest, highest = (column.reshape(status.shape) for column in summary.to_numpy().T)
    status[sd < min_sd] = f"the SD of ratings is below {min_sd:g}"
    status[lowest == highest] = "ratings never vary"
    status[count == 1] = "only one rating"
    status[~(count > 0)] = "no ratings"


def _screen_events(status: np.ndarray, owner: np.ndarray, encoded: Encoded) -> None:
    for name, values in encoded.columns.items():
        wild = np.abs(values) > LARGEST_RATIO * encoded.size(owner, name)
        status[owner[wild]] = f"'{name}' holds a value over a million times its usual size"
