"""Broekens' artificial affect, shared by the `affect-control` model, the agents and the Gymnasium wrapper.

    short = mean of the last `star` rewards;  long, sd = mean and population SD of the last `ltar` values of short
    e = clip(0.5 + (short - long) / (2 sensitivity sd), 0, 1);  e = 0.5 when sd is 0

The windows include the present step, and use what there is while they fill. It runs on NumPy and JAX arrays alike.
"""

from typing import Any, NamedTuple

import numpy as np

NEUTRAL = 0.5


class Windows(NamedTuple):
    """(age, agent), newest first, and 0 where they have not filled."""

    rewards: Any
    shorts: Any
    steps: Any

    @classmethod
    def empty(cls, star: int, ltar: int, zero: Any) -> "Windows":
        xp = zero.__array_namespace__()
        return cls(xp.broadcast_to(zero, (star, *zero.shape)), xp.broadcast_to(zero, (ltar, *zero.shape)), zero)


def artificial_affect(windows: Windows, reward: Any, sensitivity: Any) -> tuple[Windows, Any]:
    """The windows after this reward, and affect on 0-1."""
    xp, steps = reward.__array_namespace__(), windows.steps + 1
    rewards = xp.concat([reward[None], windows.rewards[:-1]])
    short = rewards.sum(axis=0) / xp.minimum(steps, len(rewards))
    shorts = xp.concat([short[None], windows.shorts[:-1]])
    count = xp.minimum(steps, len(shorts))
    # Measured from the present value, a steady run of rewards is exactly 0.
    behind = xp.where(xp.arange(len(shorts))[:, None] < count, short - shorts, 0)
    lead = behind.sum(axis=0) / count
    sd = xp.sqrt(xp.maximum((behind * behind).sum(axis=0) / count - lead * lead, 0))
    varies = sd > 8 * np.finfo(short.dtype).eps * xp.abs(rewards).max(axis=0)
    affect = NEUTRAL + xp.where(varies, lead, 0) / (2 * sensitivity * xp.where(varies, sd, 1))
    return Windows(rewards, shorts, steps), xp.clip(affect, 0, 1)


def inverse_temperature(affect: Any, at_worst: Any, at_best: Any) -> Any:
    return at_worst + affect * (at_best - at_worst)
