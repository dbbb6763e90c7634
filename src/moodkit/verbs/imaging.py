"""`regressors`, and the result that it returns."""

import json
import math
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from moodkit.analysis import events
from moodkit.data.study import KEYS
from moodkit.engine.mistakes import explained
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.registry import get_model
from moodkit.report import study_figures
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.results.store import Writers
from moodkit.verbs.fitting import Fit
from moodkit.verbs.opening import opened
from moodkit.verbs.result import Folder, Result
from moodkit.wording import counted, headcount

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EARLIER_SIGNALS = ("mood", "value", "rpe", "cr", "ev", "perceived")
"""All that a fit can hold if its record does not list them."""


class Regressors(Result):
    """In `events`, every row of the BIDS files, with the `file` that it is saved in."""

    kind = "regressors"

    def title(self) -> str:
        return f"Regressors from {self.run['model']}"

    def overview(self) -> Section:
        files = f"{counted(self.events['file'].nunique(), 'events file')} for {headcount(self.events)}"
        signals = self.events[self.events["trial_type"] != events.EVENT]
        wide = signals.pivot(index=["file", "trial"], columns="trial_type", values="modulation")
        table = Table(wide.corr().round(2).reset_index(), "Correlations of the signals, before convolution.")
        return Section("Events", [f"{files}, from {self.run['whose']} parameters.", *self.run["notes"], table])

    def sections(self) -> list[Section]:
        return [Section("Signals", [Picture(self.plot(), f"The signals in {self.events['file'][0]}.")])]

    def plot(self) -> "Figure":
        """The signals in the first file."""
        first = self.events[self.events["file"] == self.events["file"][0]]
        return study_figures.signals(first[first["trial_type"] != events.EVENT])

    def files(self) -> Writers:
        def write(rows: pd.DataFrame, path: Path) -> None:
            rows.drop(columns=["file", *KEYS]).to_csv(path, sep="\t", index=False, lineterminator="\n")

        described = json.dumps(events.sidecar(self.run), indent=2)
        found: dict[str, Any] = {str(name): partial(write, rows) for name, rows in self.events.groupby("file")}
        return found | {f"task-{self.run['label']}_events.json": lambda path: path.write_text(described)}


def regressors(
    fit: Fit | Folder,
    *,
    group: bool = False,
    label: str = "mood",
    duration: float | None = None,
    model: str | Model | None = None,
) -> Regressors:
    """A fit's mood, values and prediction errors as BIDS events. The fitted data need a column `onset`, in seconds.

    Args:
        group: use the group's parameters for everyone, not each person's own.
        label: the task's label in the files' names.
        duration: of every event in seconds. By default the column `duration`, or 0.
        model: for `group`, if the model is your own: a saved fit holds no code.
    """
    fit = opened(fit, Fit)
    if "onset" not in fit.trials:
        raise InputError("The fitted data have no column 'onset'. Fit again with one, or with --column onset=NAME.")
    if not re.fullmatch("[A-Za-z0-9]{1,48}", label):
        raise InputError(f"A BIDS label has only letters and digits, unlike '{label}'.")
    if duration is not None and not 0 <= duration < math.inf:
        raise InputError(f"A duration is 0 seconds or more, not {duration}.")
    names = fit.run.get("signals") or [name for name in EARLIER_SIGNALS if name in fit.trials]
    signals = fit.trials[names]
    if group:
        model = fit.rebuilt_model([] if model is None else [get_model(model)])
        with explained(model):
            signals = events.group_signals(fit.tables, model)[names]
    fitted = pd.MultiIndex.from_frame(fit.trials[KEYS]).isin(pd.MultiIndex.from_frame(fit.parameters[KEYS]))
    signals = signals[fitted].reindex(fit.trials.index)
    run = record.about_run(Regressors.kind) | {name: fit.run[name] for name in ("model", "method")}
    run |= {"whose": "the group's" if group else "each person's", "label": label}
    run["notes"] = ["The fit did NOT converge, so do not rely on these signals."] * (not fit.converged)
    return Regressors({"events": events.events_table(fit.trials, signals, duration, label)}, run)
