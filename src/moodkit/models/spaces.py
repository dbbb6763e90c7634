"""The papers' sets of models, by name."""

from dataclasses import dataclass
from itertools import product

from moodkit.errors import InputError, suggest
from moodkit.models.response import DRIFT_TERMS
from moodkit.options import assignments


@dataclass(frozen=True)
class Space:
    models: list[str]
    factors: tuple[str, ...]
    """The options that divide the models into families."""
    control: str


def _leaky(*flags: str) -> Space:
    chosen = [
        [flag for flag, on in zip(flags, switches[::-1], strict=True) if on]
        for switches in product((0, 1), repeat=len(flags))
    ]
    models = [f"leaky:{','.join(f'{flag}=true' for flag in some)}".rstrip(":") for some in chosen]
    return Space([*models, "leaky:memory=none", "leaky:memory=last"], (*flags, "memory"), "leaky:memory=none")


SPACES = {
    "carrillo": _leaky("asymmetry", "reciprocal", "expectation"),
    "carrillo-identifiable": _leaky("reciprocal", "expectation"),
    "dercon": Space(
        [f"rl-affect:rates={rates},drift={drift}" for rates in ("single", "dual") for drift in DRIFT_TERMS],
        ("rates", "drift"),
        "rl-affect:rates=single,drift=none",
    ),
    "eldar-niv": Space(["mood-bias", "mood-bias:mood=no-bias", "mood-bias:mood=none"], (), "mood-bias:mood=none"),
}


def get_space(text: str) -> tuple[Space, dict[str, str]]:
    """From `name:option=value,...`: the space, and the options that all its models get."""
    name, _, listed = text.partition(":")
    if (name := name.strip().lower()) not in SPACES:
        raise InputError(f"There is no model space '{name}'. {suggest(name, SPACES)}")
    options = assignments(filter(str.strip, listed.split(",")), "option=value")
    for option in options:
        if any(f"{option}=" in model for model in SPACES[name].models):
            raise InputError(f"The models of '{name}' differ in {option}, so it cannot be set for all of them.")
    return SPACES[name], options
