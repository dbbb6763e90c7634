"""A fit's latent signals as BIDS events."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from moodkit.data.study import KEYS, Study
from moodkit.engine.prediction import Replay
from moodkit.engine.problem import bind
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.results.trials import saved_study

EVENT = "event"
LONGEST_LABEL = 48


def group_signals(tables: Mapping[str, pd.DataFrame], model: Model) -> pd.DataFrame:
    """Everyone's trials under the group's typical values or, without a group, people's mean on the fitted scale."""
    problem, keys = bind(saved_study(tables["trials"]), model), ["parameter", "question"]
    typical = tables["group"].query("statistic == 'typical'")
    estimates = (typical if len(typical) else tables["parameters"]).groupby(keys)["estimate"]
    x = []
    for slot in problem.layout.slots:
        if slot.parameter.deviation and len(typical):
            x.append(0.0)
        elif slot.key in estimates.groups:
            x.append(slot.parameter.position(estimates.get_group(slot.key).to_numpy()).mean())
        else:
            raise InputError(f"The fit has no estimate of '{slot.parameter.name}'. Is this the model that was fitted?")
    signals = Replay(problem).signals(np.tile(x, (len(problem.fitted), 1)), each_question=True)
    return pd.DataFrame(signals, problem.row_numbers).reindex(range(len(tables["trials"])))


def events_table(trials: pd.DataFrame, signals: pd.DataFrame, duration: float | None, task: str) -> pd.DataFrame:
    """A row for each event and, mean-centred within its file, for each signal at that event."""
    study = saved_study(trials)
    onset, lasting = (
        study.numbers("onset"),
        study.numbers("duration") if "duration" in trials else np.zeros(len(trials)),
    )
    timed = ~np.isnan(onset) & signals.notna().any(axis=1).to_numpy()
    if not timed.any():
        raise InputError("No fitted trial has an onset.")
    lasting = lasting if duration is None else np.full(len(trials), duration)
    study.refuse(timed & ~(lasting >= 0), "duration", "an event needs a duration of 0 seconds or more")
    table = trials[[*KEYS, "trial"]].assign(onset=onset, duration=lasting, file=_file_names(study, task))[timed]
    backwards = table.groupby("file")["onset"].diff().reindex(trials.index) < 0
    study.refuse(backwards, "onset", "time runs backwards. If a new scan began here, fit with a column 'run'")

    values = signals[timed].assign(**{EVENT: 1.0})[[EVENT, *signals]]
    events = table.join(values.melt(var_name="trial_type", value_name="signal", ignore_index=False)).dropna()
    centre = events.groupby(["file", "trial_type"])["signal"].transform("mean").where(events["trial_type"] != EVENT, 0)
    events["modulation"] = events["signal"] - centre
    # A signal that never changes would be a column of zeros in the design.
    varies = events["modulation"].abs().groupby([events["file"], events["trial_type"]]).transform("max") > 1e-12
    return events.loc[
        varies.to_numpy(), ["file", *KEYS, "onset", "duration", "trial_type", "modulation", "signal", "trial"]
    ]


def _file_names(study: Study, task: str) -> np.ndarray:
    run = study.labels("run") if "run" in study.trials else np.full(len(study.trials), "", object)
    names = _entity("sub", study.trials["participant"]) + _entity("ses", study.trials["session"]) + f"task-{task}_"
    return (names + _entity("run", pd.Series(run)) + "events.tsv").to_numpy()


def _entity(key: str, names: pd.Series) -> pd.Series:
    """BIDS labels are letters and digits. Names that would then be alike, in any letter case, get a code each."""
    distinct = pd.Series(names.unique())
    labels = distinct.map(lambda name: re.sub(f"^{key}-|[^A-Za-z0-9]", "", name)[:LONGEST_LABEL])
    unclear = labels.str.lower().duplicated(keep=False) | (labels == "")
    labels += distinct.map(lambda name: "x" + hashlib.sha256(name.encode()).hexdigest()[:8]).where(unclear, "")
    return names.map(dict(zip(distinct, (f"{key}-" + labels + "_").where(distinct != "", ""), strict=True)))


def sidecar(run: Mapping[str, Any]) -> dict[str, Any]:
    source = f"the model {run['model']}, with {run['whose']} parameters"
    return {
        "trial_type": {"Description": f"'{EVENT}' is the event itself; the others are signals of {source}."},
        "modulation": {"Description": "The signal less its mean in this file; 1 for the event itself."},
        "signal": {"Description": "The signal in the model's own units."},
        "trial": {"Description": "The trial's number in the fitted data."},
    }
