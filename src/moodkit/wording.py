"""Phrases that several reports share."""

from collections.abc import Sequence

import pandas as pd

KEYS = ["participant", "session"]
MOST_NAMED = 12


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headcount(table: pd.DataFrame) -> str:
    people, sessions = table["participant"].nunique(), len(table[KEYS].drop_duplicates())
    return counted(people, "participant") + (f" ({counted(sessions, 'session')})" if sessions > people else "")


def who(table: pd.DataFrame, keys: Sequence[str] = KEYS) -> list[str]:
    return [" / ".join(filter(None, row)) for row in table[list(keys)].to_numpy()]


def listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else "")


def left_out(table: pd.DataFrame, verb: str) -> list[str]:
    """A sentence for each `status` other than ok."""
    return [
        f"The ratings of {headcount(rows)} {verb} left out ({reason}): {listed(who(rows, [*KEYS, 'question']))}."
        for reason, rows in table[table["status"] != "ok"].groupby("status")
    ]


def named(table: pd.DataFrame) -> pd.Series:
    """Each row's `question.parameter`, or just the parameter."""
    return table["parameter"].mask(table["question"] != "", table["question"] + "." + table["parameter"])


def names_of(key: tuple[str, str]) -> tuple[str, str]:
    """What a user may call a (parameter, question): `question.parameter`, or the parameter for all its questions."""
    return f"{key[1]}.{key[0]}", key[0]
