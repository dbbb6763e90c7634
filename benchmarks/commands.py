"""Every verb on studies of several sizes: as a command with nothing compiled, again, and from Python."""

import subprocess
import sys
import tempfile
from pathlib import Path

import moodkit as mk
from benchmarks.common import command, show, timed

MODEL, RIVAL = "leaky:expectation=true", "leaky:memory=last"
SIZES = (20, 100), (300, 100), (3000, 100), (20, 1000), (20, 30)


def _jobs(folder, n, trials):
    """Each verb's words, and its call. Half of the people play twice for `reliability`."""
    task = f"riven:trials={trials},rating_every=2"
    people = mk.simulate(task, MODEL, n, seed=5, effects={"baseline": 0.1})
    twice = mk.simulate(task, MODEL, n // 2, seed=5, sessions=2)
    data, retest, table = (
        people.save(folder / "d") / "trials.csv",
        twice.save(folder / "r") / "trials.csv",
        folder / "d/participants.csv",
    )
    saved, quiet = mk.fit(data, MODEL, method="map", progress=False).save(folder / "f"), {"progress": False}
    yield "simulate", ("simulate", "--task", task, "--model", MODEL, "--n", n), lambda: mk.simulate(task, MODEL, n)
    yield "check", ("check", data), lambda: mk.check(data)
    for method in ("ml", "laplace", "sample"):
        words = "fit", data, "--model", MODEL, "--method", method
        yield method, words, lambda method=method: mk.fit(data, MODEL, method=method, **quiet)
    yield (
        "compare",
        ("compare", data, "--model", MODEL, "--model", RIVAL),
        lambda: mk.compare(data, [MODEL, RIVAL], **quiet),
    )
    yield (
        "recover",
        ("recover", "--task", task, "--model", MODEL, "--n", n),
        lambda: mk.recover(task, MODEL, n, **quiet),
    )
    words = "reliability", retest, "--model", MODEL, "--method", "laplace"
    yield "reliability", words, lambda: mk.reliability(retest, MODEL, method="laplace", **quiet)
    words = "associate", saved, "--participants", table, "--predictors", "score"
    yield "associate", words, lambda: mk.associate(saved, table, "score")


def commands(sizes=SIZES):
    for n, trials in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for verb, words, call in _jobs(folder, n, trials):
                figures = {}
                # Compiling costs the same for any number of people.
                for state in ("cold", "warm")[: 1 + ((n, trials) == (20, 100))]:
                    cost, status, memory = command(*words, "--out", folder / f"{verb}-{state}", cache=folder / verb)
                    figures[state] = cost.wall
                if (n, trials) == (20, 100):
                    call()
                    with timed() as api:
                        call()
                    figures["api"] = api.wall
                if verb == "sample":
                    result = mk.load(folder / "sample-cold")
                    with timed() as drawing:
                        size = len(result.report())
                    figures |= {"report": drawing.wall, "report_mb": size / 1e6, "fit": result.run["seconds"]}
                    figures["iterations"] = result.run["sampler"]["iterations"]
                show(verb, people=n, trials=trials, status=status, gib=memory, **figures)


def other_commands():
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), ("--model", MODEL)
        reference = mk.fit(mk.simulate("riven", MODEL, 50).study, MODEL, method="laplace", progress=False).save(
            folder / "f"
        )
        patient = mk.simulate("riven", MODEL, 1, seed=1).save(folder / "p") / "trials.csv"
        jobs = [("demo",), ("design", "--task", "riven", *model), ("score", patient, "--reference", reference)]
        for words in (*jobs, ("priors", "--task", "riven", *model), ("figures", reference)):
            cold, warm = (command(*words, "--out", folder / f"{words[0]}-{k}", cache=folder / words[0]) for k in "ab")
            show(words[0], status=cold[1], cold=cold[0].wall, warm=warm[0].wall)


def startup():
    for name, words in {"--help": ["-m", "moodkit", "--help"], "import": ["-c", "import pandas, jax"]}.items():
        with timed() as cost:
            for _ in range(5):
                subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
        show(name, seconds=cost.wall / 5)
