"""A comparison's tables and findings, from each session's evidence."""

from typing import Any

import numpy as np
import pandas as pd

from moodkit.comparison import selection, tables
from moodkit.comparison.evidence import TRUSTED_ERROR
from moodkit.errors import InputError
from moodkit.wording import counted, listed, who

MOST_UNTRUSTED = 0.05


def conclude(
    by_session: pd.DataFrame,
    errors: pd.DataFrame | None,
    partitions: dict[str, list[str]],
    grouping: pd.Series | None,
    run: dict[str, Any],
) -> dict[str, pd.DataFrame]:
    """The tables by name. The winner, the tests and further notes go into `run`."""
    why = "" if errors is None else " (the integration failed)"
    for label, failed in by_session.isna().items():
        if failed.any():
            names = listed(who(by_session.index[failed].to_frame()))
            run["notes"].append(f"'{label}' has no evidence for {names}{why}, so no model is scored on them.")
    complete = by_session.dropna()
    if complete.empty:
        raise InputError("Nobody has evidence under every model. " + " ".join(run["notes"][-3:]))
    evidence = complete.groupby("participant", sort=False).sum()
    person_errors = (
        None if errors is None else np.sqrt((errors.loc[complete.index] ** 2).groupby("participant", sort=False).sum())
    )
    found = selection.select(evidence.to_numpy())
    run |= {"winner": evidence.columns[found.alpha.argmax()], "risk": float(found.risk)}
    everyone = evidence.combine_first(
        by_session.groupby("participant", sort=False).sum(skipna=False).drop(evidence.index)
    )
    result = {
        "comparison": tables.ranking(evidence, found, person_errors),
        "evidence": everyone.loc[by_session.index.unique("participant"), evidence.columns].reset_index(),
        "people": tables.people(evidence, found),
        "bayes_factors": tables.bayes_factors(evidence, run["winner"], run["seed"]),
    }
    if errors is not None and person_errors is not None:
        result["evidence_se"] = person_errors.reset_index()
        if (rough := (errors > TRUSTED_ERROR).any(axis=1) & errors.notna().all(axis=1)).any():
            run["notes"].append(
                f"The evidence has an error over {TRUSTED_ERROR} for {listed(who(errors.index[rough].to_frame()))}."
            )
        run["converged"] &= bool((errors <= TRUSTED_ERROR).mean(axis=None) >= 1 - MOST_UNTRUSTED)
    if partitions:
        result["families"] = tables.families(evidence, partitions)
    parts = [*_groups(evidence, grouping, run), *_sessions(complete, run)]
    if (by_session.index.get_level_values("session") != "").any():
        result["session_evidence"] = by_session.reset_index()
    return result | ({"groups": pd.concat(parts)} if parts else {})


def _groups(evidence: pd.DataFrame, grouping: pd.Series | None, run: dict[str, Any]) -> list[pd.DataFrame]:
    if grouping is None:
        return []
    levels = grouping.reindex(evidence.index).fillna("")
    if (levels == "").any():
        run["notes"].append(f"No '{grouping.name}' is known for {listed(list(levels.index[levels == '']))}.")
    parts = {str(level): rows for level, rows in evidence.groupby(levels) if level}
    if len(parts) < 2 or len(parts) > max(len(evidence) / 2, 2):
        run["notes"].append(
            f"'{grouping.name}' makes {counted(len(parts), 'group')} of these people, which cannot be compared."
        )
        return []
    same = selection.same_in_groups([rows.to_numpy() for rows in parts.values()])
    run["between_groups"] = {"by": grouping.name, "probability_same": same}
    return [tables.within(str(grouping.name), parts)]


def _sessions(evidence: pd.DataFrame, run: dict[str, Any]) -> list[pd.DataFrame]:
    parts = {str(session): rows.droplevel("session") for session, rows in evidence.groupby("session", sort=False)}
    if len(parts) < 2:
        return []
    same, count = tables.between_sessions(parts)
    if np.isnan(same):
        reason = "there are too many combinations of models" if count else "nobody has all of them"
        run["notes"].append(f"There is no test between the {len(parts)} sessions, because {reason}.")
        return [tables.within("session", parts)] * bool(count)
    run["between_sessions"] = {"exceedance_same": same, "n": count}
    return [tables.within("session", parts)]
