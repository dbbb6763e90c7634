import subprocess
import sys

import pytest
from hypothesis import settings

import moodkit as mk

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def people():
    return mk.simulate("lottery", "rutledge", 12, seed=3)


@pytest.fixture(scope="session")
def quick_fit(people):
    return mk.fit(people.study, "rutledge", method="laplace", progress=False)


@pytest.fixture
def command(tmp_path):
    def run(*arguments):
        words = [sys.executable, "-m", "moodkit", *map(str, arguments)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)

    return run
