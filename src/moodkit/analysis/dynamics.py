"""The `mood-bias` model left to itself: its fixed point under a constant reward, and its course under any."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from moodkit.engine.runtime import compiled
from moodkit.models.contract import State, Trial, Values
from moodkit.models.mood_bias import BLOWN_UP, MoodBias

LONG_RUN, SLOW_LONG_RUN = 2**17, 2**22
Course = dict[str, np.ndarray]
"""By signal, (step, lane). `value` is that of the chosen option after its update."""


@functools.lru_cache(maxsize=16)
def _kernel(model: MoodBias, n_labels: int) -> Callable[..., Any]:
    def run(numbers: dict, start: dict, options: jax.Array, outcomes: jax.Array, noise: jax.Array) -> dict:
        p, zero = Values(**numbers), jnp.zeros_like(start["_h"])

        def advance(state: State, offer: tuple) -> tuple:
            labels, paid, luck = (part + zero for part in offer)
            fields = {f"option_{k + 1}": label for k, label in enumerate(labels)} | {"drift": zero}
            logits = jnp.stack(model.choose(p, state, Trial(fields, n_labels)))
            taken = jnp.arange(len(labels))[:, None] == jnp.argmax(logits + luck, axis=0)
            choice, outcome = (jnp.where(taken, values, 0).sum(axis=0) for values in (labels, paid))
            fields |= {"choice": choice, "outcome": jnp.nan_to_num(outcome), "has outcome": ~jnp.isnan(outcome)}
            state = model.update(p, state, Trial(fields, n_labels))
            value = state["value"] + p.eta_value * state["rpe"]
            return state, {"mood": state["mood"], "h": state["_h"], "value": value, "lead": logits[-1] - logits[0]}

        state = model.start(p, Trial({"drift": zero}, n_labels))
        state |= {"_h": start["_h"], "_v": state["_v"] + start["_v"], "mood": model.feel(p, start["_h"])}
        return jax.lax.scan(advance, jax.tree.map(lambda value: value + zero, state), (options, outcomes, noise))[1]

    return compiled(run)


def experience(
    model: MoodBias,
    p: Mapping[str, Any],
    outcomes: np.ndarray,
    options: np.ndarray | None = None,
    noise: np.ndarray | None = None,
    start: tuple[Any, Any] = (0.0, 0.0),
) -> Course:
    """Run on (step, option, lane) outcomes, with Gumbel `noise` for choices, from `start` = (value, h).

    The signal `lead` is the last option's logit less the first's.
    """
    options, noise = (np.zeros((len(outcomes), 1, 1)) if part is None else part for part in (options, noise))
    lanes = np.broadcast_shapes(outcomes.shape[2:], *map(np.shape, (*p.values(), *start)))
    ceiling = BLOWN_UP * max(np.nanmax(np.abs(outcomes)), model.unit)
    numbers = {name: np.asarray(value, float) for name, value in {"beta": 1, "ceiling": ceiling, **p}.items()}
    begin = {name: value + np.zeros(lanes) for name, value in zip(("_v", "_h"), start, strict=True)}
    with jax.enable_x64(True):
        found = _kernel(model, int(options.max()) + 1)(numbers, begin, 1.0 * options, 1.0 * outcomes, noise)
    return {name: np.asarray(values) for name, values in found.items()}


def under_constant(model: MoodBias, p: Mapping[str, Any], reward: float, steps: int, start: Any = (0.0, 0.0)) -> Course:
    return experience(model, p, np.full((steps, 1, 1), float(reward)), start=start)


def eigenvalues(eta_value: float, eta_mood: float, gain: float) -> np.ndarray:
    """Of one step of (value, h) around the fixed point, the largest in size first."""
    changes = np.array([[-eta_value, eta_value * gain], [-eta_mood, eta_mood * (gain - 1)]])
    return np.array(sorted(np.linalg.eigvals(np.eye(2) + changes) + 0j, key=lambda z: (-abs(z), -z.imag)))


def critical_gains(a: Any, b: Any) -> dict[str, Any]:
    """For the rates of value and of mood. The fixed point is stable between `flip` and `exact`."""
    return {"exact": (a + b - a * b) / b, "continuous": (a + b) / b, "flip": 1 + a / b - (4 + a * b) / (2 * b)}


def is_stable(eta_value: Any, eta_mood: Any, gain: Any) -> Any:
    critical = critical_gains(eta_value, eta_mood)
    return (critical["flip"] < gain) & (gain < critical["exact"])


def long_run(model: MoodBias, p: Mapping[str, float], reward: float) -> dict[str, Any]:
    """Where mood ends up from a value of 0: its `period` and `amplitude`, or that it `blows_up`."""
    steps = LONG_RUN if min(p["eta_value"], p["eta_mood"]) > 0.005 else SLOW_LONG_RUN
    # Without a reward, a value of 0 is the fixed point itself.
    course = under_constant(model, p, reward, steps, (0.0, 0.0 if reward else 0.01 * model.unit))
    found = {"period": np.nan, "amplitude": np.nan, "blows_up": False, "irregular": False}
    if not np.isfinite(course["mood"]).all():
        return found | {"blows_up": True}
    before, amplitude = (np.ptp(part) / 2 for part in np.split(course["mood"][steps // 2 :, 0], 2))
    stable = is_stable(p["eta_value"], p["eta_mood"], model.gain(Values(**p), reward))
    if stable and (amplitude < 1e-9 or amplitude < 0.999 * before):
        return found | {"amplitude": 0.0}
    h = course["h"][steps // 2 :, 0]
    h = h - (h.max() + h.min()) / 2
    rising = np.flatnonzero((h[:-1] < 0) & (h[1:] >= 0))
    cycles = np.diff(rising + h[rising] / (h[rising] - h[rising + 1])) if len(rising) > 1 else np.full(1, np.nan)
    return found | {"period": cycles.mean(), "amplitude": amplitude, "irregular": cycles.std() > 0.1 * cycles.mean()}
