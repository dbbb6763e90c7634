import re
import shlex
from pathlib import Path

import pytest
import typer

import moodkit as mk
from moodkit.cli.app import app

DOCS = Path(__file__).parents[1] / "docs"
PAGES = sorted((DOCS / "theories").glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_theory_has_a_picture_and_an_example_that_runs(page, capsys):
    text = page.read_text(encoding="utf-8")
    assert (page.parent / re.search(r"!\[.*\]\((.*)\)", text)[1]).exists()
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    assert re.search("runs of|mood swings", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("tutorial", "latent ICC"),
        ("planning", "80% power"),
        ("reliability", "percentile"),
        ("effects", "Robust regression"),
        ("data", ""),
        ("results", ""),
        ("comparison", "exceedance"),
    ],
)
def test_the_python_examples_run(page, printed, tmp_path, monkeypatch, capsys, people):
    monkeypatch.chdir(tmp_path)
    people.trials.assign(happy=100 * people.trials["rating"]).to_csv("trials.csv")
    names = {"mk": mk, "study": people.study}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    assert printed in capsys.readouterr().out
    assert len(names) > 2


def test_every_command_in_the_manual_has_real_options():
    text = "".join(page.read_text(encoding="utf-8") for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")])
    text = text.replace("\\\n", "")
    lines = [
        line
        for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
        for line in re.findall("^moodkit .*", block, re.M)
    ]
    assert len(lines) > 30
    for _, name, *words in (shlex.split(line, comments=True) for line in lines):
        assert typer.main.get_command(app).commands[name].make_context(name, words).params
