"""Computational models of mood: from trial-by-trial ratings to converged estimates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moodkit.data.reading import read as read
    from moodkit.data.study import Study as Study
    from moodkit.errors import InputError as InputError
    from moodkit.models.contract import Model as Model
    from moodkit.models.leaky import Leaky as Leaky
    from moodkit.models.rl_affect import RlAffect as RlAffect
    from moodkit.models.rutledge import Rutledge as Rutledge
    from moodkit.verbs.checking import Check as Check
    from moodkit.verbs.checking import check as check
    from moodkit.verbs.demonstration import demo as demo
    from moodkit.verbs.fitting import Fit as Fit
    from moodkit.verbs.fitting import fit as fit
    from moodkit.verbs.listing import list_models as list_models
    from moodkit.verbs.listing import list_tasks as list_tasks
    from moodkit.verbs.loading import load as load
    from moodkit.verbs.simulating import Simulation as Simulation
    from moodkit.verbs.simulating import simulate as simulate

# Loaded on first use, so that `moodkit --help` does not wait for JAX.
_HOMES = {
    "data.reading": ["read"],
    "data.study": ["Study"],
    "errors": ["InputError"],
    "models.contract": ["Model"],
    "models.leaky": ["Leaky"],
    "models.rl_affect": ["RlAffect"],
    "models.rutledge": ["Rutledge"],
    "verbs.checking": ["Check", "check"],
    "verbs.demonstration": ["demo"],
    "verbs.fitting": ["Fit", "fit"],
    "verbs.listing": ["list_models", "list_tasks"],
    "verbs.loading": ["load"],
    "verbs.simulating": ["Simulation", "simulate"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("moodkit")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"moodkit.{home}"), name)
    raise AttributeError(f"module 'moodkit' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
