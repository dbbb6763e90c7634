"""What went wrong in a user's model, in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import jax
import numpy as np

from moodkit.engine.problem import Problem
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.userfiles import blame, own_methods

ADVICE = {
    "TracerBoolConversion|truth value of an array": (
        "A model runs for many people at once, so `if`, `and`, `or`, `not`, `max` and `min` cannot look at a parameter "
        "or a column. Write jnp.where(condition, a, b), &, |, ~, jnp.maximum and jnp.minimum."
    ),
    "TracerArrayConversion": "NumPy cannot work on these values. Write jnp.exp for np.exp, and so on.",
    "TracerIntegerConversion|NonConcreteBooleanIndex|Indexer must have integer|indices must be integers|unhashable": (
        "A choice differs between people, so it cannot index a list or an array. Keep the values in trial.table(), "
        "read them with mk.lookup(table, index), and change them with mk.add_at(table, index, change)."
    ),
    "ConcretizationType|scalar arrays|length-1 arrays": (
        "Each value is an array with one entry a person, so `float`, `int` and the math module cannot take it. "
        "Use jax.numpy, as in jnp.exp."
    ),
    "item assignment|immutable": "Arrays cannot be changed in place. Make new ones with mk.add_at or jnp.where.",
    "Dict key mismatch|pytree structure|Expected dict": (
        "`update` must return a dictionary with the same entries as `start`, changed or not."
    ),
    "NotImplementedError": "The model must define that method.",
    "KeyError: 'mood'": "The state needs an entry 'mood', unless the model defines the method `mood`.",
    "'Values' object has no attribute": "Declare that parameter in `parameters`.",
    "out_axes": (
        "Choices depend on a parameter that each question has of its own, as `mk.weight` and `mk.baseline` make. "
        "Declare it as mk.Parameter(name, meaning), which all questions share."
    ),
    "UnexpectedTracer": "Keep what changes from trial to trial in the state, not on `self` or in a global.",
    "broadcast|Incompatible shapes|same shape|equal types": (
        "Write the model for one person, with one number for each entry of the state, or a trial.table(). "
        "A fixed list of values is a tuple, not an array."
    ),
}


def _own_files(model: Model) -> list[str]:
    return [code.co_filename for code in own_methods(type(model))]


@contextmanager
def explained(model: Model) -> Iterator[None]:
    """Turn an error inside a user's model into a message that names its line, and says what to write instead."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or not _own_files(model):
            raise
        text = f"{type(error).__name__}: {error}"
        advice = next((words for signs, words in ADVICE.items() if re.search(signs, text)), "")
        raise InputError(f"'{model.name}' cannot run. {advice}\n{blame(error, *_own_files(model))}") from error


def rehearse(problem: Problem) -> None:
    """Trace a user's model once, which brings out its mistakes before any long work."""
    model, likelihood = problem.layout.model, problem.likelihood
    if not _own_files(model):
        return
    _, bucket, block = likelihood.bind(np.zeros(1, int)).blocks[0]
    x = np.zeros((block["trials"]["active row"].shape[-1], len(problem.layout.slots)))
    with jax.enable_x64(True):
        jax.eval_shape(jax.grad(lambda x: likelihood.program.log_likelihood(x, block, bucket.dense).sum()), x)
        signals = jax.eval_shape(likelihood.program.signals, x, block)
    for name, shape in signals.items():
        if getattr(shape, "ndim", 0) != 3:
            raise InputError(f"The state's entry '{name}' is not one number. Name it '_{name}' to keep it private.")
    problem.layout.values(x)
