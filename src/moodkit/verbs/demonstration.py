"""`demo`: simulate a small study and fit it."""

from moodkit.verbs.arguments import claimed
from moodkit.verbs.fitting import FILES, Fit, fit
from moodkit.verbs.result import Folder
from moodkit.verbs.simulating import simulate

PEOPLE = 30


def demo(*, seed: int = 0, out: Folder | None = None, progress: bool = True) -> Fit:
    """Fit `rutledge` to simulated people. The fit also has their true parameters, as `truth`."""
    claimed(out, Fit.kind, [*FILES, "truth"], {})
    people = simulate("lottery", "rutledge", PEOPLE, seed=seed)
    result = fit(people.study, "rutledge", seed=seed, progress=progress)
    result.tables["truth"] = people.truth
    result.run["notes"].append("These people are simulated; their true parameters are in the table 'truth'.")
    if out is not None:
        result.save(out)
    return result
