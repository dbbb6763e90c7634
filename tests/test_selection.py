import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import stats

import moodkit as mk
from moodkit.comparison.selection import exceedance, select

L = -np.array(
    [
        [100, 103, 105],
        [98, 99.5, 104],
        [110, 114, 111],
        [95, 94, 99],
        [120, 125, 123],
        [105, 107, 102],
        [88, 92, 93],
        [101, 103.5, 104],
    ]
)
SWAPPED = L[:, [1, 0, 2]]


def table(evidence=L, first=0, **more):
    names = {"participant": [f"{number:03}" for number in range(first, first + len(evidence))]}
    return pd.DataFrame(names | dict(zip(["Mood A", "b:x=1,y=2", "=c"], evidence.T, strict=True)) | more)


def test_the_known_values_come_from_the_command(command, tmp_path):
    table().to_csv(tmp_path / "evidence.csv", index=False)
    done = command("compare", "--evidence", "evidence.csv", "--control", "=c")
    assert done.returncode == 0, done.stderr
    assert "'Mood A' probably wins" in done.stdout
    assert "in 88% of people" in done.stdout
    result = mk.load(tmp_path / "results")
    found = result.comparison
    assert " ".join(found.columns[:7]) == "model log_evidence frequency exceedance protected_exceedance elpd elpd_se"
    assert_allclose(9 * found["frequency"], [7.675941, 0.356988, 0.967070], atol=1e-6)
    assert_allclose(found["exceedance"], [0.994717, 0.000740, 0.004543], atol=1e-6)
    assert_allclose(
        [result.run["risk"], *found["protected_exceedance"]], [0.165730, 0.885106, 0.055861, 0.059033], atol=1e-6
    )
    assert result.evidence.equals(table().astype({"participant": "str"}))
    assert mk.compare(evidence=tmp_path / "results" / "evidence.csv").comparison.equals(found)


@pytest.mark.parametrize(("other", "groups", "sessions"), [(L, 0.864375, 0.999290), (SWAPPED, 0.006661, 0.013206)])
def test_groups_and_sessions_give_the_known_values(other, groups, sessions):
    found = mk.compare(evidence=pd.concat([table(Arm="x"), table(other, 8, Arm="y")]), group="arm")
    assert found.run["between_groups"]["probability_same"] == pytest.approx(groups, abs=1e-6)
    found = mk.compare(evidence=pd.concat([table(session=1), table(other, session=2), table(L[:1], 8, session=1)]))
    assert found.run["between_sessions"] == {"exceedance_same": pytest.approx(sessions, abs=1e-6), "n": 8}
    assert_allclose(found.evidence.iloc[:8, 1:], L + other)
    assert "keep their model" in found.report()


@given(
    arrays(float, (6, 3), elements=st.integers(-30, 30)),
    arrays(float, (6, 1), elements=st.sampled_from([-1e4, 0, 1e4])),
)
def test_a_constant_added_to_a_person_changes_nothing(evidence, shift):
    plain, shifted = select(evidence), select(evidence + shift)
    assert_allclose([*shifted.alpha, *shifted.protected], [*plain.alpha, *plain.protected], atol=1e-12)


@pytest.mark.parametrize("shape", [(1, 2), (20, 3), (1400, 10), (3, 200)])
def test_equal_evidence_gives_equal_chances(shape):
    found = select(np.full(shape, -123.4))
    assert_allclose([found.frequency, found.exceedance, found.protected], 1 / shape[1], atol=1e-12)


@given(st.floats(0.5, 3000), st.floats(0.5, 3000))
def test_two_models_match_the_beta_distribution(first, second):
    for alpha in ([first, second], [first, first + np.sqrt(first)]):
        assert exceedance(np.array(alpha))[0] == pytest.approx(stats.beta.sf(0.5, *alpha), abs=1e-10)


def test_a_family_gains_nothing_from_its_size():
    found = mk.compare(evidence=table(np.zeros((1, 3))), families={"two": ["mood a", "=c"]}).families
    assert list(found["family"]) == ["two", "others"]
    decisive = mk.compare(evidence=table(100 * np.eye(3)[[0, 2, 1, 1]]), families={"two": ["mood a", "=c"]}).families
    assert_allclose(decisive[["frequency", "exceedance"]], 0.5)


def test_bayes_factors_have_intervals_that_lean_with_the_skew():
    gaps = np.random.default_rng(0).lognormal(0, 1, 30)
    row = mk.compare(evidence=table(np.column_stack([gaps, 0 * gaps, gaps - 2]))).bayes_factors
    assert row["upper"][0] - gaps.mean() > 1.3 * (gaps.mean() - row["lower"][0]) > 0
    assert_allclose(row.loc[1, ["mean", "lower", "upper", "share_favouring"]].astype(float), [2, 2, 2, 1])


def test_a_column_of_remarks_is_no_model():
    assert "'Site' holds no numbers" in repr(mk.compare(evidence=table(Site="north")))


def test_a_failed_fit_is_named_and_given_no_value():
    found = mk.compare(evidence=table(np.vstack([L, [0, np.nan, 50]])))
    assert "no evidence for 008" in repr(found)
    assert np.isnan(found.evidence.iloc[-1, 2])
    assert found.comparison.equals(mk.compare(evidence=table()).comparison)


@pytest.mark.parametrize(
    ("evidence", "options", "message"),
    [
        (table(participant="a"), {}, "row 2, column 'participant': 'a' came before"),
        (table(other=["-1"] * 7 + ["lost"]), {}, "'lost' is not a number"),
        (table(np.vstack([L, L.sum(axis=0)])), {}, "row 9, column 'participant': this row is a total"),
        (table().iloc[:, :2], {}, "two or more models"),
        (table().iloc[:, 1:], {}, "no column 'participant'"),
        (table(), {"control": "Mood B"}, "Did you mean 'Mood A'"),
        (table(), {"families": {"x": ["=c"], "y": ["=c"]}}, "both the families"),
        (table(), {"models": ["leaky"]}, "stands alone"),
        (table(), {"group": "arm"}, "no column 'arm'"),
    ],
)
def test_a_table_that_cannot_be_compared_is_refused(evidence, options, message):
    with pytest.raises(mk.InputError, match=message):
        mk.compare(evidence=evidence, **options)
