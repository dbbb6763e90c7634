"""The layout of hBayesDM's risky decision task."""

from dataclasses import replace

import numpy as np
import pandas as pd

from moodkit.data.table import Table

LANDMARKS = ("subjid", "gain", "loss", "cert", "type", "gamble", "outcome", "happy", "rt_happy")
TYPES = np.array(["loss", "mixed", "gain"], object)


def from_hbayesdm(table: Table) -> Table:
    """Amounts have no sign. A rating precedes its trial, and is repeated with its time until the next."""
    person, kind = table.labels("subjID", verbatim=True), table.numbers("type")
    table.refuse(~np.isin(kind, (-1, 0, 1)), "type", "this is -1 for a loss, 0 for a mixed trial or 1 for a gain")
    answer = pd.DataFrame({"rating": table.numbers("happy"), "time": table.numbers("RT_happy")})
    repeated = (answer == answer.groupby(person).shift()).all(axis=1).to_numpy()
    columns = {
        "participant": person,
        "trial_type": TYPES[kind.astype(int) + 1],
        "certain": np.where(kind < 0, -1, 1) * np.abs(table.numbers("cert")) + 0.0,
        "gamble_win": table.numbers("gain"),
        "gamble_loss": 0.0 - np.abs(table.numbers("loss")),
        "chose_gamble": table.numbers("gamble"),
        "outcome": table.numbers("outcome"),
        "rating": np.where(repeated, np.nan, answer["rating"]),
    }
    others = table.rows.loc[:, ~table.rows.columns.isin([*LANDMARKS, *columns])]
    rows = pd.concat([pd.DataFrame(columns, table.rows.index), others], axis=1)
    return replace(table, rows=rows, headings=list(rows), layout=f"{table.layout}, as hBayesDM has it")
