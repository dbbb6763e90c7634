"""`check`, and the result that it returns."""

from typing import TYPE_CHECKING, Any

import numpy as np

from moodkit.analysis.describe import describe
from moodkit.analysis.suspicions import response, suspicions
from moodkit.data.reading import Source
from moodkit.data.study import KEYS, Study
from moodkit.engine.encoding import Encoded, encode
from moodkit.engine.mistakes import explained
from moodkit.engine.problem import screen_ratings
from moodkit.errors import InputError
from moodkit.models.contract import Model, option_columns
from moodkit.models.registry import MODELS, get_model
from moodkit.report import study_figures
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.results.trials import understood
from moodkit.verbs.arguments import as_study
from moodkit.verbs.result import Result
from moodkit.wording import counted, headcount, left_out, listed, who

if TYPE_CHECKING:
    from matplotlib.figure import Figure


FLAT = 0.02


class Check(Result):
    """A study as it was understood: `trials`, and in `summary` each person's ratings; see also `skipped`."""

    kind = "check"

    def title(self) -> str:
        return "Check of the data"

    def overview(self) -> Section:
        summary, suited = self.summary, self.run["models"]
        size = f"{headcount(summary)}, {len(self.trials):,} rows and {summary['n_ratings'].sum():,} ratings were read."
        models = (
            f"These columns suit: {', '.join(suited)}." if suited else "No built-in model has all its columns here."
        )
        ignored = [f"Not used or written: {', '.join(self.run['ignored'])}."] if self.run["ignored"] else []
        renamed = [f"'{theirs}' is {ours}" for ours, theirs in self.run["columns"].items()]
        parts = [size, *self._files(), *[f"Columns: {', '.join(renamed)}."] * bool(renamed), models, *ignored]
        return Section("What was read", [*parts, *left_out(summary, "would be"), *self._flat(), *self.run["notes"]])

    def _files(self) -> list[str]:
        if "sources" not in self.tables:
            return []
        kinds = [
            f"{counted(count, 'source')} as {kind}" for kind, count in self.sources["read_as"].value_counts().items()
        ]
        reasons = [f"{count:,} ({reason})" for reason, count in self.skipped["reason"].value_counts().items()]
        skipped = f"Rows that were skipped: {', '.join(reasons)}." if reasons else "No row was skipped."
        return [f"Read {listed(kinds)}. {skipped}" if kinds else skipped]

    def _flat(self) -> list[str]:
        rows = self.summary.query("status == 'ok' and sd < @FLAT")
        text = f"The ratings of {headcount(rows)} hardly vary (SD below {FLAT}); --min-sd {FLAT} would leave them out"
        return [f"{text}: {listed(who(rows, [*KEYS, 'question']))}."] * bool(len(rows))

    def sections(self) -> list[Section]:
        people = Table(
            self.summary,
            "Each person's ratings, on 0-1. Trend is their correlation with the trial number.",
            len(self.summary) > 60,
        )
        found = [Section("Ratings", [Picture(self.plot(), study_figures.CAPTION), people])]
        if len(self.tables.get("response", ())):
            caption = "Ratings should answer the current outcome, less so earlier ones, and not those still to come."
            found.insert(0, Section("Timing", [Picture(study_figures.response(self.response), caption)]))
        if "sources" in self.tables:
            skipped = [Table(self.skipped, "Every row that was skipped", folded=True)] * bool(len(self.skipped))
            found.append(
                Section("Sources", [Table(self.sources, "How each was read", len(self.sources) > 10), *skipped])
            )
        return found

    def plot(self) -> "Figure":
        """The ratings' distribution and course."""
        return study_figures.overview(self.trials, self.summary)


def check(study: Study | Source, model: str | Model | None = None) -> Check:
    """Check the columns of `model`, or of every built-in model whose columns are there, and describe the ratings."""
    study = as_study(study)
    candidates = [kind() for kind in MODELS.values()]
    models = [get_model(model)] if model else [one for one in candidates if _could_fit(study, one)]
    if study.unrated and not any(one.ratings_optional or one.response == "none" for one in models):
        study.require("rating")
    readings, notes = _readings(study, models)
    numeric = [name for encoded in readings.values() for name in encoded.inputs]
    usual = [name for name in ("block", "time", *option_columns(set(study.trials)), "choice") if name in study.trials]
    trials = understood(study, numeric, [*usual, *(name for encoded in readings.values() for name in encoded.used)])
    status = screen_ratings(study, np.ones(len(trials), bool))
    run: dict[str, Any] = record.about_run(Check.kind) | record.about_study(study)
    ignored = [name for name in study.trials if name not in trials and name not in study.renamed.values()]
    run |= {"models": list(readings), "ignored": ignored, "notes": notes + suspicions(study)}
    tables = {"trials": trials, "summary": describe(study).assign(status=status.ravel()), "response": response(study)}
    return Check(tables | {"sources": study.provenance.files, "skipped": study.provenance.skipped}, run)


def _could_fit(study: Study, model: Model) -> bool:
    available = set(study.trials)
    if "choice" in available and "option_1" not in available and len(set(study.labels("choice")) - {""}) == 2:
        available |= {"option_1", "option_2"}
    return not model.missing(available) and (model.ratings_optional or not study.unrated)


def _readings(study: Study, models: list[Model]) -> tuple[dict[str, Encoded], list[str]]:
    readings, notes = {}, list(study.notes)
    for model in models:
        with explained(model):
            try:
                readings[str(model)] = encode(study, model)
            except InputError as error:
                # Once one model has read the options and choices, what another objects to is its own affair.
                if not (model.labelled and any("choice" in encoded.columns for encoded in readings.values())):
                    raise
                notes.append(f"'{model}' does not suit. {error}")
    notes += [note for encoded in readings.values() for note in encoded.notes]
    return readings, list(dict.fromkeys(notes))
