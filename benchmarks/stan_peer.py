"""The Stan programs in `stan/`, fed with the same data, units and priors as moodkit."""

import functools
import re
import shutil
import tempfile
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd

from moodkit.inference.setup import population_of

FLAGS = {"STAN_CPP_OPTIMS": "true", "STAN_NO_RANGE_CHECKS": "true", "CXXFLAGS_OPTIM": "-march=native"}


@functools.cache
def program(name):
    folder = Path(tempfile.gettempdir(), "moodkit-stan")
    shutil.copytree(Path(__file__).parent / "stan", folder, dirs_exist_ok=True)
    return cmdstanpy.CmdStanModel(stan_file=folder / f"{name}.stan", cpp_options=FLAGS, stanc_options={"O1": True})


def accumulator_data(problem, centred):
    rows, population = problem.rows, population_of(problem.layout)
    units = {parameter.name: parameter.unit for parameter in problem.layout.parameters}
    weights = [name for name in units if name.startswith("w_") and name != "w_time"]
    events = np.column_stack([rows.columns[c] * units[w] for c, w in zip(problem.encoded.inputs, weights, strict=True)])
    rated = ~np.isnan(rows.rating)
    y, step, person = rows.rating[rated], rows.position[rated], rows.session[rated]
    steps, on_end = pd.Series(step).groupby(person), (y <= 0) | (y >= 1)
    number = steps.cumcount().to_numpy() + 1

    def starts(owners):
        return np.concatenate([[1], 1 + np.cumsum(np.bincount(owners, minlength=len(problem.fitted)))])

    return {
        "N": len(problem.fitted),
        "K": len(weights),
        "T": len(events),
        "R": len(y),
        "E": int(on_end.sum()),
        "squashed": int(problem.layout.model.name == "leaky"),
        "centred": int(centred),
        "trial_start": starts(rows.session),
        "rating_start": starts(person),
        "end_start": starts(person[on_end]),
        "events": np.nan_to_num(events),
        "y": y,
        "gap": steps.diff().fillna(1).to_numpy(),
        "clock": step * units["w_time"],
        "step": step,
        "inside": number[~on_end],
        "ends": number[on_end],
        "prior_mean": population.centre_prior.mean,
        "prior_sd": population.centre_prior.precision**-0.5,
        "prior_spread": population.spread_scale,
    }


def rl_affect_data(problem):
    """For people with equally many trials."""
    rows, count = problem.rows, len(problem.fitted)
    choice = rows.columns["choice"]
    labels = {
        "choice": choice,
        "other": rows.columns["option_1"] + rows.columns["option_2"] - choice,
        "question": rows.question,
    }
    columns = {name: values.astype(int) + 1 for name, values in labels.items()}
    columns |= {"outcome": rows.columns["outcome"], "time": rows.columns["clock w_time"], "y": rows.rating}
    return {"N": count, "T": len(choice) // count} | {name: v.reshape(count, -1) for name, v in columns.items()}


def seconds_per_gradient(name, data, start, gradients=127):
    """From NUTS with a step so short that every path has its full length; a shorter run takes off the set-up."""
    elapsed = []
    for draws in (1, 3):
        run = program(name).sample(
            data,
            chains=1,
            seed=1,
            inits=start,
            iter_warmup=0,
            iter_sampling=draws,
            adapt_engaged=False,
            step_size=1e-6,
            max_treedepth=int(np.log2(gradients + 1)),
            show_progress=False,
        )
        seconds = re.search(r"([\d.]+) seconds \(Sampling\)", Path(run.csv_files[0]).read_text())[1]
        elapsed.append((float(seconds), run.method_variables()["n_leapfrog__"].sum()))
    (short, few), (long, many) = elapsed
    return (long - short) / (many - few)
