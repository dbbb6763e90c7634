"""From a table of evidence, with a row for each session and a column for each model, to the tables of a comparison."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from moodkit.comparison import selection
from moodkit.comparison.ground import RATINGS

MOST_TUPLES = 5_000_000
"""People times tuples of models, in the test between sessions."""


def shares(alpha: np.ndarray) -> dict[str, np.ndarray]:
    lower, upper = betaincinv(alpha, alpha.sum() - alpha, [[0.025], [0.975]])
    return {"frequency": alpha / alpha.sum(), "frequency_lower": lower, "frequency_upper": upper}


def ranking(evidence: pd.DataFrame, found: selection.Selection, errors: pd.DataFrame | None) -> pd.DataFrame:
    table = pd.DataFrame({"model": evidence.columns, "log_evidence": evidence.sum().to_numpy(), "frequency": 0.0})
    table = table.assign(exceedance=found.exceedance, protected_exceedance=found.protected, elpd=np.nan, elpd_se=np.nan)
    total_error = np.nan if errors is None else np.sqrt((errors**2).sum().to_numpy())
    best_for = np.bincount(evidence.to_numpy().argmax(axis=1)[_margins(evidence) > 0], minlength=len(table))
    return table.assign(**shares(found.alpha), log_evidence_se=total_error, best_for=best_for)


def _margins(evidence: pd.DataFrame) -> np.ndarray:
    return np.diff(np.sort(evidence)[:, -2:])[:, 0]


def people(evidence: pd.DataFrame, found: selection.Selection) -> pd.DataFrame:
    """`best` goes by a person's own evidence, and `likeliest` also by how frequent each model is."""
    table = pd.DataFrame(
        {"best": evidence.idxmax(axis=1).where(_margins(evidence) > 0, ""), "margin": _margins(evidence)}
    )
    likeliest = evidence.columns[found.membership.argmax(axis=1)]
    return table.assign(likeliest=likeliest, probability=found.membership.max(axis=1)).reset_index()


def bayes_factors(evidence: pd.DataFrame, winner: str, seed: int) -> pd.DataFrame:
    """The winner's log Bayes factor over each rival: its mean over people with a BCa interval, and who it favours."""
    from scipy.stats import bootstrap  # It takes half a second to import.

    factors = -evidence.drop(columns=winner).sub(evidence[winner], axis=0)
    table = pd.DataFrame({"mean": factors.mean(), "lower": np.nan, "upper": np.nan, "median": factors.median()})
    for rival, values in factors.items() if len(factors) > 2 else ():
        if np.ptp(values) < 1e-9:
            table.loc[rival, ["lower", "upper"]] = values.mean()
            continue
        settings = {"n_resamples": 9999 if len(values) < 500 else 1999, "batch": 10**6 // len(values) + 1}
        with warnings.catch_warnings(action="ignore"):
            found = bootstrap([values.to_numpy()], np.mean, method="BCa", rng=np.random.default_rng(seed), **settings)
        table.loc[rival, ["lower", "upper"]] = list(found.confidence_interval)
    table = table.assign(share_favouring=(factors > 0).mean(), share_strongly=(factors > 3).mean())
    return table.rename_axis("rival").reset_index().assign(model=winner)[["model", "rival", *table]]


def families(evidence: pd.DataFrame, partitions: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Each partition names every model's family."""
    parts = []
    for partition, names in partitions.items():
        codes, distinct = pd.factorize(np.array(names))
        alpha = selection.among_families(evidence.to_numpy(), codes)
        table = pd.DataFrame({"partition": partition, "family": distinct, "n_models": np.bincount(codes)})
        parts.append(table.assign(**shares(alpha), exceedance=selection.exceedance(alpha)))
    return pd.concat(parts)


def within(by: str, parts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The selection inside each group or session."""
    tables = []
    for level, evidence in parts.items():
        found = selection.select(evidence.to_numpy())
        table = pd.DataFrame({"by": by, "level": level, "n": len(evidence), "model": evidence.columns})
        tables.append(table.assign(**shares(found.alpha), protected_exceedance=found.protected))
    return pd.concat(tables)


def between_sessions(parts: Mapping[str, pd.DataFrame]) -> tuple[float, int]:
    """Over the people who have every session, and their number. NaN if there are none, or too many tuples."""
    joined = pd.concat(parts, axis=1, join="inner")
    if not 0 < len(joined) * next(iter(parts.values())).shape[1] ** len(parts) <= MOST_TUPLES:
        return np.nan, len(joined)
    return selection.same_in_sessions([joined[session].to_numpy() for session in parts]), len(joined)


def predictive(scores: pd.DataFrame) -> pd.DataFrame:
    """From rows of `left_out, model, participant, session, scored, elpd, n, unreliable`. Errors are across people."""
    tables = []
    for (left_out, scored), rows in scores.groupby(["left_out", "scored"], sort=False):
        models = rows["model"].unique()
        rows = rows[np.isfinite(rows["elpd"])]
        rows = rows[rows.groupby(["participant", "session"])["elpd"].transform("count") == len(models)]
        elpd = rows.pivot_table("elpd", "participant", "model", "sum").reindex(columns=models)
        gaps = elpd.sub(elpd[elpd.sum().idxmax()], axis=0)
        table = pd.DataFrame({"left_out": left_out, "scored": scored, "model": models}, models)
        for name, values in {"elpd": elpd, "difference": gaps}.items():
            table[name], table[f"{name}_se"] = values.sum(min_count=1), np.sqrt(len(values)) * values.std()
        tables.append(table.join(rows.groupby("model")[["n", "unreliable"]].sum().astype(int)).assign(people=len(elpd)))
    return pd.concat(tables)


def headline(cross_validation: pd.DataFrame) -> pd.DataFrame:
    """The first scheme's rows for ratings or, if there are none, for choices."""
    first = cross_validation[cross_validation["left_out"] == cross_validation["left_out"].iloc[0]]
    return first[first["scored"] == RATINGS] if RATINGS in set(first["scored"]) else first
