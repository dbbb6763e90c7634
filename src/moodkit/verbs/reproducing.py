"""`reproduce`, and the result that it returns."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from moodkit.data.reading import Source
from moodkit.engine.workers import connected
from moodkit.errors import InputError, suggest
from moodkit.papers import bennett, broekens, carrillo, dercon, eldar_niv, figures, mellers, recovery_figures
from moodkit.papers.findings import Findings
from moodkit.report.page import Picture, Section, Table
from moodkit.results import record
from moodkit.results.store import Writers
from moodkit.verbs.arguments import claimed, whole
from moodkit.verbs.progress import progress_bar
from moodkit.verbs.result import Folder, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAPERS: dict[str, tuple[Any, Any]] = {
    "bennett": (bennett, figures.bennett),
    "eldar-niv": (eldar_niv, figures.eldar_niv),
    "broekens": (broekens, figures.broekens),
    "carrillo": (carrillo, recovery_figures.carrillo),
    "dercon": (dercon, recovery_figures.dercon),
}
RECOVERIES = ("carrillo", "dercon")


class Reproduction(Result):
    """In `results`, what was measured beside what the paper says. The other tables hold what the figures show."""

    kind = "reproduction"

    def title(self) -> str:
        return f"Reproduction of {self.run['paper']}"

    def overview(self) -> Section:
        claims = self.results[self.results["agrees"] != ""]
        failed = Table(claims[claims["agrees"] == "false"].drop(columns="agrees"), "The claims that do not hold.")
        held = f"{len(claims) - len(failed.rows)} of {len(claims)} claims hold."
        return Section("Verdict", [held, self.run["citation"], *[failed] * bool(len(failed.rows))])

    def sections(self) -> list[Section]:
        return [Section("Results", [Table(self.results)]), Section("Figures", list(self._pictures.values()))]

    @cached_property
    def _pictures(self) -> dict[str, Picture]:
        return PAPERS[self.run["paper"]][1](self.tables)

    def plot(self, name: str | None = None) -> "Figure":
        """The figure of this name, as it is saved; by default the first."""
        pictures = PAPERS[self.run["paper"]][1](self.tables)
        if name is not None and name not in pictures:
            raise InputError(f"There is no figure '{name}'. {suggest(name, pictures)}")
        return pictures[name or next(iter(pictures))].figure

    def files(self) -> Writers:
        return {f"{name}.png": partial(_write, picture) for name, picture in self._pictures.items()}


def _write(picture: Picture, path: Any) -> None:
    path.write_bytes(picture.png)


def reproduce(
    paper: str,
    *,
    seed: int = 0,
    mellers_means: Source | None = None,
    n: int | None = None,
    scheduler: Any = None,
    out: Folder | None = None,
    progress: bool = True,
) -> Reproduction:
    """Run a paper's simulations at full size, and set each of its claims beside what was measured.

    Args:
        paper: `bennett`, `eldar-niv`, `broekens`, `carrillo` or `dercon`.
        mellers_means: for `bennett`, a table of `obtained`, `unobtained`, `other` and `mean`, to fit the weights to.
        n: for `carrillo` and `dercon`, the people of each model, if not as many as in the paper.
        scheduler, out: as for `recover`.
    """
    paper = str(paper).strip().lower()
    if paper not in PAPERS:
        raise InputError(f"There is no paper '{paper}'. {suggest(paper, PAPERS)}")
    if mellers_means is not None and paper != "bennett":
        raise InputError("Only 'bennett' can be fitted to a table of means.")
    extra = [] if mellers_means is None else [mellers.read_means(mellers_means)]
    if (n is not None or scheduler is not None) and paper not in RECOVERIES:
        raise InputError(f"Only {' and '.join(RECOVERIES)} take a number of people or a scheduler.")
    n, folder = n if n is None else whole("n", n, 5), claimed(out, Reproduction.kind, ["results"], {})
    with connected(scheduler, folder) as workers, progress_bar(progress) as update:
        findings = Findings(whole("seed", seed, 0), update, workers, n)
        PAPERS[paper][0].reproduce(findings, *extra)
    run = record.about_run(Reproduction.kind) | {"paper": paper, "citation": PAPERS[paper][0].CITATION, "seed": seed}
    return Reproduction({"results": findings.results, **findings.tables}, run | {"n": n}).saved(workers)
