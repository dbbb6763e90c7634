import numpy as np
import pandas as pd
import pingouin
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import moodkit as mk
from moodkit.clinical import classical, pls, regression
from moodkit.clinical.plain import Units
from moodkit.clinical.twostep import Regressions
from moodkit.data import formula
from moodkit.verbs.estimating import Job

pytestmark = pytest.mark.xdist_group("clinical")
MODEL = "leaky:published=true"


@pytest.fixture(scope="module")
def cohort():
    return mk.simulate("riven", MODEL, 40, sessions=2, icc=0.8, effects={"baseline": 0.3}, scale=(0, 100))


@pytest.fixture(scope="module")
def retest(cohort):
    study = mk.read(cohort.trials.query("not (participant <= 'p004' and session == '2')"), scale=(0, 100))
    table = cohort.participants.assign(arm=["same", "Different", "different", "SAME"] * 10)
    return mk.reliability(study, MODEL, method="laplace", participants=table, group="arm", progress=False)


def job(cohort, table, predictors="score"):
    return Job.of(cohort.study, mk.Leaky(), "sample", 0, participants=table, predictors=predictors)


@pytest.mark.parametrize("method", ["sample", "laplace"])
def test_an_effect_and_the_latent_icc_come_back(cohort, method, tmp_path):
    settings = {"participants": cohort.participants, "predictors": "baseline + gamma ~ score", "out": tmp_path}
    fit = mk.fit(cohort.study, MODEL, method=method, progress=False, **settings)
    effects, icc = fit.effects.set_index("parameter"), fit.traits.query("statistic == 'latent_icc'").iloc[0]
    assert fit.converged
    assert list(effects.index) == ["baseline", "gamma"]
    assert 0.1 < effects["lower"]["baseline"] < 0.3 < effects["upper"]["baseline"] < 0.5
    assert effects["points"]["baseline"] == pytest.approx(50 * effects["estimate"]["baseline"], rel=0.05)
    assert effects["multiplier"]["gamma"] == pytest.approx(np.exp(effects["estimate"]["gamma"]), rel=0.02)
    assert 0.5 < icc["lower"] < 0.8 < icc["upper"]
    assert set(fit.group["statistic"]) == {"typical", "spread"}
    assert_frame_equal(mk.load(tmp_path).effects, fit.effects)


def test_reliability_has_every_measure_and_each_person_s_change(retest, cohort, tmp_path):
    table = retest.reliability.pivot(index="parameter", columns="measure", values="estimate")
    assert set(table) == {"correlation", "icc", "log_variance_ratio", "latent_icc"}
    assert table["latent_icc"]["gamma"] > table["correlation"]["gamma"]
    assert table["icc"][["baseline", "rating_mean"]].min() > 0.75
    assert set(retest.comparisons[["first", "second"]].to_numpy().ravel()) == {"Different", "same"}
    true = cohort.truth.pivot(index=["participant", "parameter"], columns="session", values="value")
    changes = retest.changes.join((true["2"] - true["1"]).rename("true"), on=["participant", "parameter"])
    assert changes["participant"].nunique() == 36
    assert 0.88 < changes["true"].between(changes["lower"], changes["upper"]).mean() < 1
    assert repr(mk.load(retest.save(tmp_path))) == repr(retest)


def test_one_session_gets_split_half_and_choices_are_halved_too():
    study = mk.simulate("bandit:arms=2,trials=40", "rl-affect", 25, parameters={"beta": 1.0}).study
    table = mk.reliability(study, "rl-affect", method="laplace", progress=False).reliability.set_index("parameter")
    assert set(table["measure"]) == {"split_half"}
    assert table["estimate"]["beta"] < 0.6 < 0.8 < table["estimate"]["baseline"]


def test_a_new_person_is_scored_against_a_saved_reference(retest, tmp_path):
    new = mk.simulate("riven", MODEL, 1, seed=9, sessions=2, parameters={"baseline": 0.75}, scale=(0, 100))
    found = mk.score(new.study, retest.save(tmp_path / "reference"), out=tmp_path / "new", progress=False)
    assert found.converged
    assert found.scores.query("parameter == 'baseline'")["percentile"].between(85, 99.5).all()
    assert found.changes.query("parameter == 'baseline'").eval("lower < 0 < upper").item()


def test_people_who_cannot_be_joined_are_named(cohort):
    table = cohort.participants.replace({"p001": "stranger"}).assign(score=lambda rows: rows["score"].drop(1))
    found = job(cohort, table)
    assert "without trials: stranger" in found.notes[0]
    assert list(found.problem.status[:5:2, 0]) == ["no row among the participants", "no value for 'score'", "ok"]
    with pytest.raises(mk.InputError, match="'p002' came before"):
        job(cohort, pd.concat([table, table[1:2]]))
    with pytest.raises(mk.InputError, match=r"row 3, column 'score': '\?' is not a number"):
        job(cohort, table.assign(score=table["score"].astype(object).mask(table.index == 2, "?")))


def test_the_identifier_may_have_a_usual_name(cohort):
    table = cohort.participants.rename(columns={"participant": "ID"})
    assert len(job(cohort, table).problem.fitted) == 80
    with pytest.raises(mk.InputError, match="no column 'participant'"):
        job(cohort, table.assign(subject=1))


def test_terms_are_those_of_a_linear_model(cohort):
    table = cohort.participants.assign(Arm=list("abcd") * 10).sample(frac=1, random_state=0)
    grouping = job(cohort, table, "gamma ~ score * C(arm, 'c') + session").grouping
    rows = cohort.study.sessions.merge(table).assign(y=np.random.default_rng(0).standard_normal(80))
    known = smf.ols("y ~ score * C(Arm, Treatment('c')) + session", rows).fit().params[1:]
    assert {"arm[a]", "score:arm[d]", "session[2]"} < set(grouping.terms)
    assert_allclose(np.sort(grouping.per_unit @ grouping.predictors.T @ rows["y"] / 80), np.sort(known))


@pytest.mark.parametrize(
    "text", ["open('{0}', 'w')", "{{open('{0}', 'w')}}", "C(open('{0}', 'w'))", "`open('{0}', 'w')`"]
)
def test_a_formula_runs_no_code(cohort, tmp_path, text):
    with pytest.raises(mk.InputError):
        job(cohort, cohort.participants, "score + " + text.format((tmp_path / "ran").as_posix()))
    assert not (tmp_path / "ran").exists()


@given(st.text("ab C()+-*:~|^/.,'`1 0", max_size=14))
def test_any_formula_is_read_or_clearly_refused(text):
    try:
        assert all(one.terms for one in formula.parse(text))
    except mk.InputError as error:
        assert "formula" in str(error) or "|" in str(error)  # noqa: PT017


def test_the_log_variance_ratio_vector():
    values = np.array([[0.1, 0.4, 0.5, 0.9, 0.3], [0.2, 0.3, 0.7, 0.8, 0.1]]).T
    assert classical.log_variance_ratio(values, 0)[0] == pytest.approx(-2.053541, abs=1e-6)


@pytest.mark.parametrize("sessions", [2, 4])
def test_classical_measures_equal_pingouin(sessions, monkeypatch):
    for name in [name for name in pingouin.options if name.startswith("round.")]:
        monkeypatch.delitem(pingouin.options, name)
    rng = np.random.default_rng(0)
    values = rng.standard_normal((20, 1)) + rng.standard_normal((20, sessions)) + 0.3 * np.arange(sessions)
    long = pd.DataFrame(values).stack().rename_axis(["person", "visit"]).rename("value").reset_index()
    table = pingouin.intraclass_corr(long, "person", "visit", "value")
    agreement, consistency = ([row["ICC"], *row.filter(like="CI").item()] for _, row in table.iloc[1:3].iterrows())
    assert_allclose(classical.icc(values), agreement, atol=1e-6)
    pair = pingouin.corr(*values[:, :2].T).iloc[0]
    assert_allclose(
        classical.correlation(values),
        consistency if sessions > 2 else [pair["r"], *pair.filter(like="CI").item()],
        atol=1e-6,
    )
    paired = pingouin.ttest(values[:, 1], values[:, 0], paired=True).iloc[0]
    assert_allclose(classical.change(values[:, :2])[1:], paired.filter(like="CI").item(), atol=1e-6)


def test_the_icc_with_missing_sessions_is_close_to_a_mixed_model_s():
    rng = np.random.default_rng(0)
    values = np.where(
        rng.random((200, 3)) < 0.25, np.nan, rng.standard_normal((200, 1)) + rng.standard_normal((200, 3))
    )
    values = classical.retested(values)
    long = pd.DataFrame(values).stack().dropna().rename_axis(["person", "visit"]).rename("value").reset_index()
    mixed = smf.mixedlm("value ~ C(visit)", long, groups="person").fit()
    assert classical.correlation(values)[0] == pytest.approx(1 / (1 + mixed.scale / mixed.cov_re.iloc[0, 0]), abs=0.015)


def test_the_glms_agree_with_statsmodels_and_with_quadrature():
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 30)
    design, y = sm.add_constant(x), rng.gamma(3, np.exp(0.5 * x) / 3)
    assert_allclose(
        np.quantile(regression.bayesian(rng, y, design)[:, 1], [0.025, 0.975]),
        sm.OLS(y, design).fit().conf_int()[1],
        atol=0.03,
    )
    height, slope, dispersion = (axis[..., None] for axis in np.ogrid[-0.8:0.8:41j, -0.6:1.6:45j, -2.5:0.5:31j])
    density = sm.families.Gamma(sm.families.links.Log()).loglike_obs(
        y, np.exp(height + slope * x), scale=np.exp(dispersion)
    )
    weights = np.exp(density.sum(axis=-1)).sum(axis=(0, 2))
    mean = np.average(slope.ravel(), weights=weights)
    draws = regression.bayesian(rng, y, design, positive=True)[:, 1]
    assert (draws.mean(), draws.var()) == pytest.approx(
        (mean, np.average((slope.ravel() - mean) ** 2, weights=weights)), rel=0.1
    )


def test_the_lag_model_is_the_mixed_model():
    rng, lag = np.random.default_rng(0), np.arange(5)
    treated, (own, slope) = np.arange(60) % 2, rng.standard_normal((2, 60, 1))
    weights = own + (0.5 * slope + 0.4 * treated[:, None]) * lag + 0.5 * rng.standard_normal((60, 5))
    values = pd.DataFrame(weights, columns=pd.MultiIndex.from_tuples([(f"w_rpe_{k + 1}", "") for k in lag]))
    found = Regressions(values, pd.DataFrame({"treated": treated}), None, (), Units(None, 1, {}), 0)
    found = pd.DataFrame(found.lag()).set_index("term").loc[["treated", "lag:treated"]]
    long = pd.DataFrame({"w": weights.ravel(), "lag": np.tile(lag, 60), "treated": treated.repeat(5)})
    mixed = smf.mixedlm("w ~ lag * treated", long, groups=np.arange(60).repeat(5), re_formula="~lag").fit()
    assert_allclose(found["estimate"], mixed.params[found.index], atol=0.01)
    assert_allclose(found["sd"], mixed.bse[found.index], rtol=0.06)


def test_partial_least_squares_finds_the_predictor_that_matters():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((80, 3)), columns=list("abc"))
    y = pd.DataFrame({name: x["a"] + 0.7 * rng.standard_normal(80) for name in "uv"})
    table, test = pls.analyse(x, y, 200, 0)
    first = table.query("component == 1").set_index("name")
    assert test["p"] < 0.02
    assert (first["lower"][["a", "u", "a - b"]] > 0).all()
    assert first["lower"]["b - c"] < 0 < first["upper"]["b - c"]


def test_associate_by_the_command(retest, cohort, command, tmp_path):
    retest.save(tmp_path / "fit")
    cohort.participants.rename(columns={"participant": "ID"}).to_csv(tmp_path / "people.csv", sep=";", decimal=",")
    words = "--participants people.csv --predictors score --column participant=ID --resamples 100 --out found"
    assert (
        command(
            "associate", "fit", *words.split(), *(f"--analysis={one}" for one in ("glm", "robust", "pls"))
        ).returncode
        == 0
    )
    found = mk.load(tmp_path / "found")
    assert found.effects.query("parameter == 'baseline'").eval("0.1 < lower < 0.3 < upper").tolist() == [True, True]
    assert len(found.loadings) == 6
    assert "cluster-robust" in repr(mk.associate(retest, predictors="session"))
