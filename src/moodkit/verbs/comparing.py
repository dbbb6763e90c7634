"""`compare`, and the result that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moodkit.comparison import tables
from moodkit.comparison.ground import common_ground
from moodkit.comparison.inputs import read_evidence, read_groups
from moodkit.comparison.outcome import conclude
from moodkit.data.reading import Source
from moodkit.data.sheet import read_sheet
from moodkit.data.study import KEYS, Study
from moodkit.engine.workers import Workers, connected
from moodkit.errors import InputError, suggest
from moodkit.inference.methods import Settings
from moodkit.report import comparison_page
from moodkit.report.page import Section
from moodkit.results import record
from moodkit.verbs.arguments import as_study, claimed, screen_of, whole
from moodkit.verbs.contest import Contest, Entry, Validation
from moodkit.verbs.fitting import Fit
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import Folder, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLES = "comparison evidence evidence_se session_evidence people bayes_factors families groups cross_validation"


class Comparison(Result):
    """`comparison` ranks the models, from the `evidence` of each person; see also `people` and `bayes_factors`."""

    kind = "comparison"

    @property
    def winner(self) -> str:
        """The most frequent model. The printed result says how sure that is."""
        return str(self.run["winner"])

    def title(self) -> str:
        return f"Comparison of {len(self.comparison)} models"

    def overview(self) -> Section:
        return comparison_page.verdict(self.tables, self.run)

    def sections(self) -> list[Section]:
        return comparison_page.sections(self.tables, self.run)

    def plot(self) -> "Figure":
        """Each model's frequency and exceedance probability."""
        return comparison_page.frequencies(self.tables)

    def plot_people(self) -> "Figure":
        """Everyone's Bayes factors for the winner."""
        return comparison_page.by_person(self.tables, self.run)


def compare(
    study: Study | Source | Sequence[Fit] | None = None,
    models: Entry | Sequence[Entry] = (),
    *,
    space: str | None = None,
    fits: Sequence[Fit | Folder] = (),
    evidence: Source | None = None,
    cv: str | Sequence[str] = (),
    later: float = 0.25,
    refits: int = 3,
    families: Mapping[str, Sequence[str]] | None = None,
    control: str | None = None,
    participants: Source | None = None,
    group: str | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    max_draws: int = Settings.max_draws,
    min_sd: float = 0.0,
    scheduler: Any = None,
    out: Folder | None = None,
    progress: bool = True,
) -> Comparison:
    """Say which model explains these people, how surely, and for whom.

    Args:
        study: the data for `models` and `space`. A list of fits may stand in its place.
        space: `carrillo`, `carrillo-identifiable`, `dercon` or `eldar-niv`, with any options for all its models.
        fits: fits or their folders. Each brings its model and its data.
        evidence: instead of all those, a table of `participant` and each model's log evidence.
        cv: also cross-validate, leaving out a `rating`, the `later` part of each session or a `person`.
        later: the share of a session that `later` leaves out.
        refits: how many ratings or people with a bad Pareto k get a real fit without them, for each model.
        families: each family's models. The rest are the family `others`.
        control: the model that the winner should beat in every person.
        group: a column of `participants`, or of `evidence`, whose groups are compared.
        columns: our name for a column of those two tables, mapped to its name there.
        scheduler: the address of a Dask scheduler, or a Dask client. Each model's evidence goes to a worker.
        max_draws, min_sd, out: as for `fit`.
    """
    seed, schemes = whole("seed", seed, 0), list(dict.fromkeys([cv] if isinstance(cv, str) else cv))
    plan = Validation(schemes, later, refits, seed, max_draws, min_sd)
    entries = list(models) if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    fits = [fits] if isinstance(fits, str | Path | Fit) else list(fits)
    if isinstance(study, list | tuple) and all(isinstance(one, Fit) for one in study):
        study, fits = None, [*(study or ()), *fits]
    run: dict[str, Any] = record.about_run(Comparison.kind) | {"seed": seed, "scored": None}
    sheets = {
        name: read_sheet(source, KEYS, columns)
        for name, source in {"evidence": evidence, "participants": participants}.items()
        if source is not None
    }
    grouping = read_groups(sheets.get("participants", sheets.get("evidence")), group, "participants" in sheets)
    if "evidence" in sheets:
        if study is not None or entries or space or fits or schemes:
            raise InputError(
                "A table of evidence stands alone: nothing shows that it scores the same observations as other data."
            )
        given, notes = read_evidence(sheets["evidence"], group)
        labels, contest = list(given), Contest(notes=notes)
    else:
        contest = Contest.of(None if study is None else as_study(study), entries, fits, space)  # type: ignore[arg-type]
        labels = list(contest.models)
    partitions = contest.partitions | ({"yours": _families(families, labels)} if families else {})
    run["control"] = _label(control, labels) if control else contest.control
    sources = {name: checksum for one in contest.studies.values() for name, checksum in one.checksums.items()}
    sources |= {sheet.name: sheet.checksum for sheet in sheets.values()}
    run["recipe"] = next((one.provenance.recipe for one in contest.studies.values()), "")
    run["inputs"] = record.about_inputs(sources)
    workers = Workers(None, claimed(out, Comparison.kind, TABLES.split(), sources))
    errors = scores = None
    if contest.models:
        ground = common_ground(contest.models, contest.studies, screen_of(min_sd))
        run |= {
            "scored": ground.scored,
            "models": {label: record.about_model(one.layout) for label, one in ground.problems.items()},
        }
        with (
            connected(scheduler, workers.folder) as workers,
            progress_bar(progress, [*contest.notes, *ground.notes]) as update,
        ):
            contest.notes += ground.notes
            given, errors = contest.evidence(ground, seed, workers, update)
            if schemes:
                scores, run["cross_validation"] = contest.cross_validate(ground, plan, update), asdict(plan)
    run |= {"notes": list(dict.fromkeys(contest.notes)), "converged": contest.converged}
    found = conclude(given, errors, partitions, grouping, run)
    if scores is not None:
        found["cross_validation"] = tables.predictive(scores)
        headline = tables.headline(found["cross_validation"]).set_index("model")[["elpd", "elpd_se"]]
        found["comparison"][["elpd", "elpd_se"]] = headline.reindex(labels).to_numpy()
    return Comparison(found, run).saved(workers)


def _label(given: Any, labels: list[str]) -> str:
    for label in labels:
        if label.lower() == str(given).strip().lower():
            return label
    raise InputError(f"'{given}' is not among the models. {suggest(str(given), labels)}")


def _families(families: Mapping[str, Sequence[str]], labels: list[str]) -> list[str]:
    family: dict[str, str] = {}
    for name, members in families.items():
        for label in (_label(member, labels) for member in ([members] if isinstance(members, str) else members)):
            if family.setdefault(label, str(name)) != str(name):
                raise InputError(f"'{label}' cannot be in both the families '{family[label]}' and '{name}'.")
    found = [family.get(label, "others") for label in labels]
    if len(set(found)) < 2:
        raise InputError("All the models are in one family, so there is nothing to compare it with.")
    return found
