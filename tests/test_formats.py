"""Every format and raw export gives the same study as a clean file."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import matio
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
import scipy.io
from pandas.testing import assert_frame_equal

import moodkit as mk
from moodkit.analysis import suspicions
from moodkit.engine.problem import bind

CLEAN = pd.DataFrame(
    {
        "participant": ["007"] * 3 + ["p2"] * 3,
        "trial": [1, 2, 3] * 2,
        "choice": list("ABABBA"),
        "outcome": [0.5, -1, 2, 1, 0, -0.25],
        "rating": [20, np.nan, 75, np.nan, 40, 100],
    }
)
RECIPES = dict(
    re.findall(r"### (\w+).*?```toml\n(.*?)```", (Path(__file__).parents[1] / "docs/exports.md").read_text(), re.S)
)
PRIVATE = {"ip": "203.0.113.9", "PROLIFIC_PID": "5f00aa11"}


def understood(data, **options):
    return mk.check(mk.read(data, **{"scale": (0, 100)} | options), "rl-affect").trials


def assert_clean(data, **options):
    assert_frame_equal(understood(data, **options), understood(CLEAN))


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["wave 2"]}).to_excel(book, sheet_name="About")
        CLEAN.to_excel(book, sheet_name="Trials", startrow=2)
        book.sheets["Trials"]["A1"] = "Mood study"


WRITERS = {
    "book.xlsx": workbook,
    "t.parquet": CLEAN.to_parquet,
    "t.jsonl": lambda path: CLEAN.to_json(path, orient="records", lines=True),
    **{
        f"{way}.json": lambda path, way=way: CLEAN.to_json(path, orient=way)
        for way in ("records", "columns", "index", "split")
    },
    "t.sav": lambda path: pyreadstat.write_sav(CLEAN, path),
    "t.rds": lambda path: rdata.write_rds(path, CLEAN.astype({"participant": object, "choice": object})),
    "table.mat": lambda path: matio.save_to_mat(
        path, {"T": CLEAN.astype({"participant": "string", "choice": "string"})}
    ),
    "struct.mat": lambda path: scipy.io.savemat(path, {"S": {name: CLEAN[name].to_numpy() for name in CLEAN}}),
    "array.mat": lambda path: scipy.io.savemat(path, {"S": CLEAN.to_records(index=False)}),
    "write.csv": lambda path: CLEAN.set_axis(range(1, 7)).to_csv(path, na_rep="NA", quoting=2),
    "write.table.txt": lambda path: CLEAN.set_axis(list("123456")).to_csv(
        path, sep=" ", na_rep="NA", index_label=False
    ),
    "joined.csv": lambda path: path.write_text(CLEAN[:3].to_csv(index=False) + CLEAN[3:].to_csv(index=False)),
    "totals.csv": lambda path: path.write_text(
        CLEAN.to_csv(index=False) + "\nTotal,,,2.25,235\nMade on 3 May, by the lab\n"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_clean(tmp_path / name)


def test_a_frame_with_a_repeated_index_and_choices_as_words():
    assert_clean(CLEAN.set_axis([0, 1, 2] * 2))
    numbers = CLEAN.assign(option_1=0, option_2=1, choice=[1, 0] * 3)
    for words in (["Yes", "no"], [True, False]):
        codes = (
            bind(mk.read(rows, scale=(0, 100)), mk.RlAffect()).rows.columns["chosen"]
            for rows in (numbers, numbers.assign(choice=words * 3))
        )
        np.testing.assert_equal(*codes)


def test_folders_patterns_and_bids(tmp_path):
    for name, rows in CLEAN.groupby("participant"):
        own, bids = rows.drop(columns="participant"), tmp_path / "bids" / f"sub-{name}" / "ses-pre" / "beh"
        bids.mkdir(parents=True)
        own.to_csv(tmp_path / f"{name}.csv", sep=",;"[name == "p2"], decimal=".,"[name == "p2"], index=False)
        own.to_csv(bids / f"sub-{name}_ses-pre_task-mood_beh.tsv", sep="\t", na_rep="n/a", index=False)
        (bids / f"sub-{name}_ses-pre_task-mood_beh.json").write_text('{"rating": {"Units": "points"}}')
    (tmp_path / "aborted.csv").write_text("")
    assert_clean(tmp_path)
    assert_clean(tmp_path / "*.csv")
    assert "aborted.csv" in mk.read(tmp_path, scale=(0, 100)).notes[0]
    assert_frame_equal(understood(tmp_path / "bids"), understood(CLEAN.assign(session="pre")))


def test_ratings_in_a_second_file():
    events, ratings = CLEAN.drop(columns="rating"), CLEAN[["participant", "trial", "rating"]].dropna()[::-1]
    assert_clean([ratings.rename(columns={"rating": "happy"}), events], columns={"rating": "happy"})
    assert understood([events, ratings.replace({"trial": {1: 0}})])["trial"][0] == 0
    with pytest.raises(mk.InputError, match="no trial has this participant"):
        understood([events, ratings.replace({"trial": {1: 9}})])


def psychopy(folder):
    for k, (name, rows) in enumerate(CLEAN.groupby("participant")):
        screens = [
            {"welcome.started": 1.5},
            {"practice.thisN": 0, "key_resp.keys": "left", "cents": 5, "mood_slider.response": 1},
        ]
        for row in rows.itertuples():
            own = {"key_resp.keys": ["left", "right"][row.choice == "B"], "cents": 100 * row.outcome}
            screens.append({"trials.thisN": row.trial - 1, **own, "mood_slider.response": row.rating})
        table = pd.DataFrame([*screens, {"thanks.started": 99}]).assign(participant=name, **PRIVATE)
        table = table.join(pd.DataFrame(0.5, table.index, [f"text_{k}_{j}.started" for j in range(300)]))
        (folder / f"{name}_mood_2026-05-01.csv").write_text(table.to_csv(index=False).replace("\n", ",\n"), "utf-8-sig")
    return folder


def screens_of(name, rows):
    yield {"trial_type": "survey-text", "response": {"Q0": "Ann Other"}, "subject": name, **PRIVATE}
    practice = pd.DataFrame({"choice": ["A"], "outcome": 9, "rating": 1, "practice": True})
    for row in pd.concat([practice, rows.assign(practice=False)]).itertuples():
        yield {
            "trial_type": "html-button-response",
            "task": "choice",
            "response": int(row.choice == "B"),
            "practice": row.practice,
        }
        yield {"trial_type": "html-keyboard-response", "task": "feedback", "response": None, "points": row.outcome}
        yield from [{"trial_type": "html-slider-response", "response": row.rating}] * (row.rating > 0)


def jspsych(folder):
    documents = [
        [one | {"trial_index": k} for k, one in enumerate(screens_of(*person))]
        for person in CLEAN.groupby("participant")
    ]
    (folder / "jatos_results.txt").write_text("".join(map(json.dumps, documents)))
    return folder / "jatos_results.txt"


def gorilla(folder):
    events = []
    for row in pd.concat([CLEAN[:1].assign(trial=0), CLEAN]).itertuples():
        own = {
            "Participant Private ID": row.participant,
            "display": "task" if row.trial else "practice",
            "points": row.outcome,
        }
        zones = [("fixation", ""), ("response_button_text", row.choice)]
        zones += [("response_slider_endValue", value) for value in (50, row.rating) if row.rating > 0]
        events += [own | {"Zone Type": zone, "Response": value, "response": "x", **PRIVATE} for zone, value in zones]
    text = pd.DataFrame(events).rename_axis("Event Index").to_csv()
    (folder / "data_exp_1-v1_task-abcd.csv").write_text(text + "END OF FILE\n")
    return folder


@pytest.mark.parametrize(("tool", "export"), [("PsychoPy", psychopy), ("jsPsych", jspsych), ("Gorilla", gorilla)])
def test_the_manual_s_recipes(tmp_path, tool, export):
    (tmp_path / "recipe.toml").write_text(RECIPES[tool], "utf-8-sig", newline="\r\n")
    found = mk.check(mk.read(export(tmp_path), recipe=tmp_path / "recipe.toml"), "rl-affect")
    assert_frame_equal(found.trials, understood(CLEAN))
    assert "not a trial" in set(found.skipped["reason"])
    saved = {path.name: path.read_text("utf-8") for path in found.save(tmp_path / "out").iterdir()}
    assert saved["recipe-used.toml"] == RECIPES[tool]
    assert not any(
        secret in text for text in saved.values() for secret in (*PRIVATE.values(), "Ann Other", str(tmp_path))
    )


def test_simple_exports_need_only_columns(tmp_path):
    found = understood(
        psychopy(tmp_path), columns={"outcome": "cents", "rating": "mood_slider.response", "choice": "key_resp.keys"}
    )
    assert_frame_equal(
        found[["trial", "outcome", "rating"]],
        understood(CLEAN).eval("outcome = 100 * outcome")[["trial", "outcome", "rating"]],
    )
    with pytest.raises(mk.InputError, match=r"ratings are on screens of several kinds.*--recipe"):
        mk.read(jspsych(tmp_path), columns={"participant": "subject", "outcome": "points", "rating": "response"})


def test_an_unanswered_psychopy_trial_stays():
    rows = pd.DataFrame({"trials.thisN": [0, 1, 2], "keys": ["A", "None", "B"], "outcome": [1, None, 0], "rating": 50})
    rows, columns = rows.assign(participant="None", drug="None"), {"choice": "keys"}
    trials = understood(rows, columns=columns)
    assert list(trials["choice"]) == ["A", "", "B"]
    assert set(trials["participant"]) == {"None"}
    assert set(mk.read(rows, scale=(0, 100), columns=columns).trials["drug"]) == {"None"}


def test_an_opening_rating_and_a_value_inside_json(tmp_path):
    rows = pd.DataFrame(
        {"kind": ["ask", "play", "play", "ask"], "outcome": [9, 1, 2, 9], "answer": ['{"Q0":2}', "", "", '{"Q0":4}']}
    )
    rows.to_csv(tmp_path / "p7_monday.csv", index=False)
    recipe = '[columns]\nparticipant = { from = "file", before = "_" }\n'
    recipe += 'rating = { from = "answer.Q0", where = { kind = "ASK" } }'
    (tmp_path / "recipe.toml").write_text(recipe)
    trials = mk.read(tmp_path / "p7_monday.csv", recipe=tmp_path / "recipe.toml", scale="0:4:1").trials
    np.testing.assert_equal(
        trials[["trial", "outcome", "rating"]].to_numpy(float), [[0, np.nan, 0.5], [1, 1, np.nan], [2, 2, 1]]
    )
    assert set(trials["participant"]) == {"p7"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("[columns]", "[colums]"), "Did you mean 'columns'"),
        (('"0:100"', "0:100"), "not valid TOML"),
        ((', take = "last"', ""), "second value for the same trial"),
        (("display", "dispaly"), "no column 'dispaly'"),
        (("response_button_text", "button"), "No row meets the recipe"),
        (('choice = "Response"', 'choice = { from = "Response", recode = { A = 1 } }'), "does not recode 'B'"),
    ],
)
def test_a_wrong_recipe_names_the_cause(tmp_path, change, message):
    (tmp_path / "recipe.toml").write_text(RECIPES["Gorilla"].replace(*change))
    with pytest.raises(mk.InputError, match=message):
        mk.read(gorilla(tmp_path), recipe=tmp_path / "recipe.toml")


def test_hbayesdm(tmp_path):
    lines = [
        "subjID gain loss cert type gamble outcome happy RT_happy",
        "1 0 80 40 -1 0 -40 1 700",
        "1 90 50 0 0 1 -50 1 700",
    ]
    (tmp_path / "rdt.txt").write_text("\n".join([*lines, "1 70 0 30 1 1 70 1 650"]).replace(" ", "\t"))
    trials = mk.check(mk.read(tmp_path / "rdt.txt", format="hbayesdm", scale=(-3, 5)), "rutledge").trials
    expected = [[0, np.nan, np.nan, 0.5], [1, -40, -80, np.nan], [2, 0, -50, 0.5], [3, 30, 0, np.nan]]
    np.testing.assert_equal(trials[["trial", "certain", "gamble_loss", "rating"]].to_numpy(), expected)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda each: each.transform(lambda ratings: ratings), []),
        (lambda each: each.shift(1), [suspicions.SHIFTED_LATE]),
        (lambda each: each.shift(-1), [suspicions.SHIFTED_EARLY]),
        (lambda each: each.ffill(), [suspicions.COPIED]),
        (lambda each: each.transform(pd.Series.interpolate).round(2), [suspicions.INTERPOLATED]),
    ],
)
def test_tampered_ratings_are_pointed_out_by_check_and_fit(people, change, expected):
    trials = people.trials.assign(rating=change(people.trials.groupby("participant")["rating"]))
    assert mk.check(trials, "rutledge").run["notes"] == expected
    if expected == [suspicions.SHIFTED_LATE]:
        assert mk.fit(trials, "rutledge", method="ml", progress=False).run["notes"] == expected


def test_one_long_session_pads_nobody_else():
    lengths = [20_000] + [30] * 300
    trials = pd.DataFrame({"participant": np.repeat(np.arange(301), lengths), "outcome": 1.0, "rating": 0.5})
    blocks = bind(mk.read(trials), mk.Leaky()).likelihood.bind(np.arange(301)).blocks
    assert sum(block["trials"]["outcome"].size for _, _, block in blocks) < 7 * sum(lengths)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    WRITERS["t.sav"](tmp_path / "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(mk.InputError, match=r"moodkit\[spss\]"):
        mk.read(tmp_path / "t.sav")


CAPPED = """
import pathlib, resource, sys
import moodkit as mk
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        mk.read(path)
    except mk.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a memory cap")
def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    (tmp_path / "deep.json").write_text('[{"a":' * 100_000)
    (tmp_path / "nested.json").write_text('{"a":' * 30 + "1" + "}" * 30)
    (tmp_path / "sparse.json").write_text(json.dumps([{f"k{k}": 1} for k in range(50_000)]))
    (tmp_path / "wide.csv").write_text("participant,rating" + "," * 4000 + "\n" * 1_000_000)
    (tmp_path / "packed.rds").write_bytes(gzip.compress(bytes(2**24)) * 70)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, tmp_path], text=True).splitlines()
    assert [bool(re.search("limit", line)) for line in lines] == [True] * 7
