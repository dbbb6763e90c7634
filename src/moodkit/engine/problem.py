"""A model bound to a study: who can be fitted, and their likelihood."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from moodkit.data.study import Study
from moodkit.engine.encoding import Encoded, encode
from moodkit.engine.layout import Layout
from moodkit.engine.likelihood import Likelihood
from moodkit.engine.packing import Rows, pack
from moodkit.engine.replay import Program
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.overrides import allowed, ends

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
    ends: np.ndarray
    """The scale's two ends, as the response layer sees them."""
    screen: "Screen | None"

    def __reduce__(self) -> tuple:
        """A cluster's workers bind it anew."""
        return bind, (self.study, self.layout.model, self.screen, self.layout)


@dataclass(frozen=True)
class Screen:
    """Which series of ratings are left out as unable to inform the model."""

    min_sd: float = 0.0
    unaided: bool = False
    """There is no prior, so a series needs more ratings than parameters."""
    lacking: np.ndarray | None = None
    """For each session, another reason to leave it out, or ''."""


def bind(study: Study, model: Model, screen: Screen | None = None, layout: Layout | None = None) -> Problem:
    """Without a `layout`, parameters get their units from the sessions that are fitted."""
    model, notes = (layout.model, []) if layout else model.suited(study)
    if model.response != "none":
        study.require("rating")
    encoded = encode(study, model)
    encoded.notes[:0] = notes
    rating, question = study.trials["rating"].to_numpy(), study.asked
    kept = ~(model.skipped(encoded.columns) & ~encoded.baseline)
    status = np.full((len(study.sessions), len(study.questions)), OK, object)
    if screen:
        status = _screened(study, model, screen, kept, encoded)
        _screen_events(status, study.owner, encoded)
        if screen.lacking is not None:
            status = np.where(screen.lacking[:, None] == "", status, screen.lacking[:, None])
    usable = (status == OK).any(axis=1) & (np.bincount(study.owner, kept) > 0)
    if not usable.any():
        raise InputError(f"Nobody can be fitted: {'; '.join(sorted(set(status.ravel())))}.")
    kept &= usable[study.owner]

    scale_ends = np.array([0.0, 1.0])
    if model.response == "beta":
        n_participants = study.sessions["participant"][usable].nunique()
        rating, scale_ends = (model.beta_ratings(values, n_participants) for values in (rating, scale_ends))
    rating = np.where(status[study.owner, question] == OK, rating, np.nan)
    session = (np.cumsum(usable) - 1)[study.owner]
    rows = Rows(session, encoded.baseline, encoded.position, question, rating, encoded.columns).take(kept)
    size = partial(replace(encoded, columns=dict(rows.columns)).size, rows.session)
    layout = layout or Layout.of(model, size, study.questions)
    for parameter in layout.declared:
        if column := model.fixed_by_column.get(parameter.name):
            wrong = ~allowed(parameter, encoded.columns[f"fixed {parameter.name}"])
            study.refuse(wrong, column, "{} lies between {:g} and {:g}".format(parameter.name, *ends(parameter)))
    program = Program.of(layout, encoded.n_labels, study.scale.bin)
    likelihood = Likelihood(program, layout, pack(rows, len(study.questions)))
    fitted, row_numbers = np.flatnonzero(usable), np.flatnonzero(kept)
    return Problem(study, layout, encoded, status, fitted, rows, row_numbers, likelihood, scale_ends, screen)


def _screened(study: Study, model: Model, screen: Screen, kept: np.ndarray, encoded: Encoded) -> np.ndarray:
    own = sum(parameter.per_question for parameter in Layout.unitless(model, study.questions).parameters)
    if model.response != "none":
        return screen_ratings(study, kept, screen.min_sd, own + 1 if screen.unaided else 2)
    made = np.bincount(study.owner, kept & ~np.isnan(encoded.columns["chosen"]))
    return np.where(made[:, None].repeat(len(study.questions), 1), OK, "no choices").astype(object)


def screen_ratings(study: Study, kept: np.ndarray, min_sd: float = 0.0, fewest: int = 2) -> np.ndarray:
    """The status of each (session, question), going by the ratings on the `kept` rows."""
    status = np.full((len(study.sessions), len(study.questions)), OK, object)
    place = np.where(study.asked < 0, -1, study.owner * status.shape[1] + study.asked)
    series = study.trials["rating"][kept].groupby(place[kept])
    summary = series.agg(["count", "std", "min", "max"]).reindex(range(status.size))
    count, sd, lowest, highest = (column.reshape(status.shape) for column in summary.to_numpy().T)
    status[count < fewest] = f"maximum likelihood needs at least {fewest} ratings"
    status[sd < min_sd] = f"the SD of ratings is below {min_sd:g}"
    status[lowest == highest] = "ratings never vary"
    status[count == 1] = "only one rating"
    status[~(count > 0)] = "no ratings"
    return status


def _screen_events(status: np.ndarray, owner: np.ndarray, encoded: Encoded) -> None:
    for name, values in encoded.columns.items():
        wild = np.abs(values) > LARGEST_RATIO * encoded.size(owner, name)
        status[owner[wild]] = f"'{name}' holds a value over a million times its usual size"
