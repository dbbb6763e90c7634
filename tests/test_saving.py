import json
import shutil
import zipfile
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import moodkit as mk
from moodkit.results import sheets
from moodkit.verbs.loading import RESULTS

SAVED = Path(__file__).parent / "saved"
HOSTILE = {"p001": "<script>alert(1)</script>", "p002": "=1+1", "p003": r"$\frac{$", "p004": "../x", "p005": "被試"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_same(loaded, result):
    assert type(loaded) is type(result)
    assert loaded.run == result.run
    assert list(loaded.tables) == list(result.tables)
    for name, table in result.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_exact=True)
    assert (loaded.posterior is None) if result.posterior is None else loaded.posterior.equals(result.posterior)


def test_every_kind_of_result_comes_back_whole(tmp_path, people, quick_fit):
    alone = mk.fit(people.study, "rutledge", method="ml", progress=False)
    evidence = alone.quality[["participant", "r2", "log_likelihood"]]
    others = [mk.schedule("quiz"), mk.check_model("leaky"), mk.compare(evidence=evidence), mk.stability(f=1.3)]
    for number, result in enumerate([people, quick_fit, alone, mk.check(people.study), *others]):
        loaded = mk.load(result.save(tmp_path / str(number)))
        assert_same(loaded, result)
        assert repr(loaded) == repr(result)


def test_a_fit_in_format_1_opens():
    fit = mk.load(SAVED / "format-1")
    assert fit.run["format_version"] == 1
    assert fit.posterior["posterior"]["gamma"].sizes["participant"] == fit.quality["participant"].nunique() == 2
    assert "Verdict" in fit.report()


@pytest.mark.parametrize("archive", sorted(SAVED.glob("*.zip")), ids=lambda path: path.stem)
def test_every_kind_that_a_release_saved_opens_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    for folder in tmp_path.iterdir():
        result, record = mk.load(folder), json.loads((folder / "run.json").read_text("utf-8"))
        assert {name: list(table) for name, table in result.tables.items()} == {
            k: list(v) for k, v in record["tables"].items()
        }
        assert result.title() in repr(result)
        assert all(section.title for section in result.sections())
        for name in (name for name in dir(result) if name.startswith("plot")):
            if name != "plot_effects" or "effects" in result.tables:
                assert getattr(result, name)().axes


def test_each_kind_has_a_saved_sample():
    kinds = {name.split("/")[0] for path in SAVED.glob("*.zip") for name in zipfile.ZipFile(path).namelist()}
    assert kinds == {result.kind for result in RESULTS}


@pytest.mark.parametrize("name", ["run.json", "trials.csv", "posterior.nc"])
def test_a_damaged_file_is_named(tmp_path, name):
    path = shutil.copytree(SAVED / "format-1", tmp_path / "old") / name
    mk.load(path.parent).save(path.parent)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(mk.InputError, match=name):
        mk.load(path.parent)


@pytest.mark.parametrize(("kind", "opening"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figures_are_exported(tmp_path, people, kind, opening):
    (path,) = people.save_figures(tmp_path, kind)
    assert path.read_bytes().startswith(opening)
    with pytest.raises(mk.InputError, match="there already"):
        people.save_figures(tmp_path, kind)


def test_a_newer_format_is_refused(tmp_path, people):
    record = people.save(tmp_path) / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    with pytest.raises(mk.InputError, match="Upgrade"):
        mk.load(tmp_path)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_earlier_result(tmp_path, people, monkeypatch, failure):
    before, write = contents(people.save(tmp_path)), sheets.write_table

    def fail_late(table, path):
        write(table, path)
        if path.name == "truth.csv":
            raise failure

    monkeypatch.setattr(sheets, "write_table", fail_late)
    with pytest.raises((KeyboardInterrupt, mk.InputError)):
        mk.simulate("lottery", "rutledge", 2).save(tmp_path)
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == len(before)


@pytest.mark.parametrize("moves", range(4))
def test_a_save_cut_off_while_moving_files_opens_whole(tmp_path, people, monkeypatch, moves):
    people.save(tmp_path)
    later, replace, done = mk.simulate("lottery", "rutledge", 2), Path.replace, []

    def cut_off(path, target):
        if len(done) == moves:
            raise KeyboardInterrupt
        done.append(replace(path, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", cut_off)
        with pytest.raises(KeyboardInterrupt):
            later.save(tmp_path)
    assert_same(mk.load(tmp_path), later)
    assert_same(mk.load(people.save(tmp_path)), people)


def test_other_files_and_inputs_are_never_overwritten(tmp_path, people, quick_fit):
    (tmp_path / "trials.csv").write_text("precious")
    with pytest.raises(mk.InputError, match="did not write"):
        quick_fit.save(tmp_path)
    assert contents(tmp_path) == {"trials.csv": b"precious"}
    with pytest.raises(mk.InputError, match="holds the result of a simulation"):
        quick_fit.save(people.save(tmp_path / "simulated"))
    checked = mk.check(people.study).save(tmp_path / "checked")
    with pytest.raises(mk.InputError, match="this run's input"):
        mk.fit(checked / "trials.csv", "rutledge", out=checked)


def test_replacing_a_result_removes_its_old_tables_and_nothing_else(tmp_path, people, quick_fit):
    (mk.check(people.study).save(tmp_path) / "notes.txt").write_text("mine")
    names = set(contents(quick_fit.save(tmp_path)))
    assert "notes.txt" in names
    assert "summary.csv" not in names


def test_users_text_stays_text_and_private_columns_stay_out(tmp_path, people):
    trials = (
        people.trials.head(750).replace({"participant": HOSTILE}).assign(email="someone@example.org", question="<b>$")
    )
    trials.to_csv(tmp_path / "raw.csv", index=False)
    result = mk.fit(tmp_path / "raw.csv", "rutledge", method="map", progress=False, out=tmp_path / "out")
    files = contents(tmp_path / "out")
    assert b"<script" not in files["report.html"]
    assert b"<b>" not in files["report.html"]
    assert b"\n'=1+1," in files["parameters.csv"]
    assert not any(b"example.org" in content or str(tmp_path).encode() in content for content in files.values())
    assert b"http" not in files["report.html"].split(b"base64")[0]
    assert set(result.quality["participant"]) == set(HOSTILE.values())
    assert_same(mk.load(tmp_path / "out"), result)
