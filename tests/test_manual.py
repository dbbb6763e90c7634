import re
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[1] / "docs" / "theories").glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_theory_has_a_picture_and_an_example_that_runs(page, capsys):
    text = page.read_text(encoding="utf-8")
    assert (page.parent / re.search(r"!\[.*\]\((.*)\)", text)[1]).exists()
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    assert re.search("runs of|mood swings", capsys.readouterr().out)
