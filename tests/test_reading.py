import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import moodkit as mk

CLEAN = "participant,trial,outcome,rating\nZoë,1,0.5,0.25\nZoë,2,-1.5,\n007,1,2,1\n007,2,0,0.75\n"
SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "capitals and spaces": CLEAN.replace("participant,trial", " Participant , TRIAL").encode(),
    "a title": ("Mood study, wave 2\n\n" + CLEAN).encode(),
    "empty rows": CLEAN.replace("\n007,1", "\n\n,,,\n007,1").encode() + b"\n\n",
    "a closing note": (CLEAN + "Exported on Monday\n").encode(),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308").encode(),
    "a title in Chinese": ("览沪掂巨\n" + CLEAN).encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "Western European": CLEAN.encode("cp1252"),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "NA": CLEAN.replace("-1.5,", "-1.5,NA").encode(),
    "another order": ("\n".join([CLEAN.split()[0], *CLEAN.split()[:0:-1]])).encode(),
}
REFUSED = {
    "row 3, column 'outcome': 'lots' is not a number": CLEAN.replace("-1.5", "lots"),
    "row 5, column 'outcome': the value is infinite": CLEAN.replace("2,0,", "2,inf,"),
    "row 4, column 'participant': the cell is empty": CLEAN.replace("007,1", ",1"),
    "already has a trial 1, on row 2": CLEAN.replace("Zoë,2", "Zoë,1"),
    "run from 0.25 to 80, .* --scale 0:100": CLEAN.replace("2,1\n", "2,80\n"),
    "no column 'rating'.*Did you mean 'ratings'": CLEAN.replace("rating", "ratings"),
    "two columns named 'rating'": CLEAN.replace("outcome", "Rating"),
    "could mark decimals or thousands": CLEAN.replace(",", ";").replace("0.5", "1,500").replace("-1.5", "3"),
    "row 2: there are more cells": CLEAN.replace("0.25", "0,25"),
    "row 3, column 'rating': the ratings run from -99": CLEAN.replace("-1.5,", "-1.5,-99"),
    "has no trials": CLEAN.split()[0],
    "is empty": "\n\n",
    "is not a text table": "PK\3\4\0\0\0",
}


def understood(folder, content, **options):
    (folder / "trials.csv").write_bytes(content)
    return mk.check(mk.read(folder / "trials.csv", **options), "leaky").trials


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, way):
    assert_frame_equal(understood(tmp_path, SAVED_AS[way]), understood(tmp_path, CLEAN.encode()))


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_names_its_file_and_cause(tmp_path, message):
    with pytest.raises(mk.InputError, match=rf"trials\.csv.*{message}"):
        understood(tmp_path, REFUSED[message].encode())


@given(st.lists(st.text("07NAa=+-@'\",;é $<", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True))
def test_identifiers_survive_saving_and_reading(tmp_path_factory, names):
    names = [name for name in names if not name.startswith("'")] or ["NA"]
    frame = pd.DataFrame({"participant": names, "rating": 0.5})
    folder = mk.check(frame).save(tmp_path_factory.mktemp("names"))
    assert set(mk.load(folder).trials["participant"]) == set(names)
    assert set(mk.read(folder / "trials.csv").trials["participant"]) == set(names)


def test_identifiers_that_all_look_like_numbers_stay_text(tmp_path):
    (tmp_path / "trials.csv").write_text("participant,rating\n007,0.5\n7,0.5\n7,\n")
    assert list(mk.read(tmp_path / "trials.csv").trials["participant"]) == ["007", "7", "7"]


@pytest.mark.parametrize("first", ["p1", "007"])
@pytest.mark.parametrize("ending", ["", "Total,,3\n", "8,9999999,0.5,\n"])
def test_a_large_file_reads_like_a_small_one(tmp_path, first, ending):
    """Pandas reads it in parts, of which the later ones have only identifiers that look like numbers."""
    names = np.repeat([first, "07", "7", "8"], 150_000)
    rows = pd.DataFrame({"participant": names, "trial": np.arange(len(names)), "rating": 0.5})
    (tmp_path / "trials.csv").write_text(rows.to_csv(index=False) + ending, "utf-8-sig")
    counts = mk.read(tmp_path / "trials.csv").trials["participant"].value_counts().to_dict()
    assert counts == dict.fromkeys(names, 150_000) | {"8": 150_000 + ending.startswith("8")}


def test_a_renamed_column_wins_over_one_with_our_name():
    frame = pd.DataFrame({"participant": "a", "rating": [9, 9], "happy": [20, 70]})
    assert list(mk.read(frame, scale=(0, 100), columns={"rating": "Happy"}).trials["rating"]) == [0.2, 0.7]
    assert list(frame["rating"]) == [9, 9]


def test_ratings_given_before_a_trial_belong_to_the_one_before():
    frame = pd.DataFrame({"participant": "a", "outcome": [1, 2, 3], "rating": [0.1, np.nan, 0.3]})
    trials = mk.read(frame, rating_before=True).trials
    assert list(trials["trial"]) == [0, 1, 2, 3]
    np.testing.assert_equal(trials["rating"].to_numpy(), [0.1, np.nan, 0.3, np.nan])


def test_a_stepped_scale_refuses_ratings_between_its_steps():
    frame = pd.DataFrame({"participant": "a", "rating": [1, 5, 2.5]})
    with pytest.raises(mk.InputError, match=r"row 3.*between the steps"):
        mk.read(frame, scale="1:5:1")


def test_a_folder_of_files_without_participants_names_them_by_file(tmp_path):
    for name in ("p10", "p2"):
        (tmp_path / f"{name}.csv").write_text("outcome,rating\n1,0.5\n")
    assert list(mk.read(tmp_path).sessions["participant"]) == ["p2", "p10"]


def test_extra_columns_are_written_only_when_asked_for():
    frame = pd.DataFrame({"participant": "a", "outcome": [1, 2], "rating": 0.5, "email": "x", "site": "y"})
    columns = set(mk.check(mk.read(frame, keep=["site"])).trials)
    assert "site" in columns
    assert "email" not in columns
