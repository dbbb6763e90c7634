"""The tables of a recovery study. Each figure is a mean over the repeats."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from moodkit.comparison.selection import select
from moodkit.planning.conditions import Condition
from moodkit.planning.recovery import Recovered

FACTORS = list(asdict(Condition()))
KEPT_PEOPLE = 200


def tables(found: Sequence[Recovered], labels: Sequence[str]) -> dict[str, pd.DataFrame]:
    conditions = list(dict.fromkeys(one.experiment.condition for one in found))
    factors = pd.DataFrame(map(asdict, conditions)).astype(
        dict.fromkeys(("trials", "rating_every", "reliability"), float)
    )

    def averaged(parts: list[pd.DataFrame], keys: list[str]) -> pd.DataFrame:
        numbers = [conditions.index(one.experiment.condition) + 1 for one in found]
        table = pd.concat(parts, keys=numbers, names=["condition"]).reset_index("condition")
        table = table.groupby([*keys, "condition"], sort=False).mean().reset_index()
        table = table[[*parts[0], "condition"]].sort_values("condition", kind="stable")
        return table.join(factors.set_axis(factors.index + 1), on="condition")

    first = {one.label: one.estimates for one in found if one.experiment is found[0].experiment}
    examples = pd.concat(first, names=["model"]).reset_index("model").query("person < @KEPT_PEOPLE")
    recovery, tradeoffs = zip(*map(_parameters, found), strict=True)
    return {
        "recovery": averaged(list(recovery), ["model", "parameter", "question"]),
        "confusion": averaged([_confusion(one, labels) for one in found], ["generating", "fitted"]),
        "tradeoffs": averaged(list(tradeoffs), ["model", "parameter", "estimated"]),
        "estimates": examples.drop(columns="derived"),
    }


@np.errstate(all="ignore")
def _parameters(one: Recovered) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = one.estimates
    column, keys = pd.MultiIndex.from_frame(rows[["parameter", "question", "derived"]]).factorize()
    wide = np.full((4, one.experiment.n, len(keys)), np.nan)
    wide[:, rows["person"], column] = rows[["truth", "estimate", "lower", "upper"]].to_numpy().T
    (truth, estimate, lower, upper), count = wide, len(keys)
    ranks = pd.DataFrame(np.hstack([truth, estimate, estimate - truth])).rank().corr().to_numpy()
    cross, errors, n = ranks[:count, count : 2 * count], ranks[2 * count :, 2 * count :], np.isfinite(estimate).sum(0)
    names, questions, derived = (keys.get_level_values(level) for level in range(3))
    recovery = pd.DataFrame({"model": one.label, "parameter": names, "correlation": cross.diagonal()})
    recovery["bias"] = np.nansum(estimate - truth, axis=0) / n
    recovery["coverage"] = ((lower <= truth) & (truth <= upper)).sum(axis=0) / n
    recovery = recovery.assign(error=np.sqrt(np.nansum((estimate - truth) ** 2, axis=0) / n), n=n, question=questions)
    named = np.array([f"{question}.{name}".lstrip(".") for name, question in zip(names, questions, strict=True)])
    true, other = np.nonzero(np.outer(~np.array(derived, bool), ~np.array(derived, bool)))
    tradeoffs = pd.DataFrame({"model": one.label, "parameter": named[true], "estimated": named[other]})
    return recovery, tradeoffs.assign(correlation=cross[true, other], error_correlation=errors[true, other])


def _confusion(one: Recovered, labels: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame({"generating": one.label, "fitted": labels})
    evidence = one.evidence[np.isfinite(one.evidence).all(axis=1)]
    if len(labels) == 1 or not len(evidence):
        certain = 1.0 if len(labels) == 1 else np.nan
        return table.assign(exceedance=certain, frequency=certain, best_for=certain)
    chosen, best = select(evidence), np.bincount(evidence.argmax(axis=1), minlength=len(labels)) / len(evidence)
    return table.assign(exceedance=chosen.exceedance, frequency=chosen.frequency, best_for=best)
