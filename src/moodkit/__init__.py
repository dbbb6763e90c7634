"""Computational models of mood: from trial-by-trial ratings to converged estimates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moodkit.agents.actor_critic import ActorCritic as ActorCritic
    from moodkit.agents.affect_control import AffectAgent as AffectAgent
    from moodkit.data.reading import read as read
    from moodkit.data.study import Study as Study
    from moodkit.errors import InputError as InputError
    from moodkit.models.advantage import Advantage as Advantage
    from moodkit.models.affect_control import AffectControl as AffectControl
    from moodkit.models.contract import Column as Column
    from moodkit.models.contract import Model as Model
    from moodkit.models.contract import add_at as add_at
    from moodkit.models.contract import lookup as lookup
    from moodkit.models.leaky import Leaky as Leaky
    from moodkit.models.mood_bias import MoodBias as MoodBias
    from moodkit.models.parameters import POSITIVE as POSITIVE
    from moodkit.models.parameters import UNIT as UNIT
    from moodkit.models.parameters import Parameter as Parameter
    from moodkit.models.parameters import Prior as Prior
    from moodkit.models.parameters import baseline as baseline
    from moodkit.models.parameters import rate as rate
    from moodkit.models.parameters import weight as weight
    from moodkit.models.rl_affect import RlAffect as RlAffect
    from moodkit.models.rutledge import Rutledge as Rutledge
    from moodkit.options import option as option
    from moodkit.verbs.associating import Association as Association
    from moodkit.verbs.associating import associate as associate
    from moodkit.verbs.auditing import ModelCheck as ModelCheck
    from moodkit.verbs.auditing import check_model as check_model
    from moodkit.verbs.checking import Check as Check
    from moodkit.verbs.checking import check as check
    from moodkit.verbs.comparing import Comparison as Comparison
    from moodkit.verbs.comparing import compare as compare
    from moodkit.verbs.demonstration import demo as demo
    from moodkit.verbs.designing import Design as Design
    from moodkit.verbs.designing import design as design
    from moodkit.verbs.fitting import Fit as Fit
    from moodkit.verbs.fitting import fit as fit
    from moodkit.verbs.foreseeing import PriorPredictive as PriorPredictive
    from moodkit.verbs.foreseeing import prior_predictive as prior_predictive
    from moodkit.verbs.imaging import Regressors as Regressors
    from moodkit.verbs.imaging import regressors as regressors
    from moodkit.verbs.listing import list_models as list_models
    from moodkit.verbs.listing import list_tasks as list_tasks
    from moodkit.verbs.loading import load as load
    from moodkit.verbs.recovering import Recovery as Recovery
    from moodkit.verbs.recovering import recover as recover
    from moodkit.verbs.reproducing import Reproduction as Reproduction
    from moodkit.verbs.reproducing import reproduce as reproduce
    from moodkit.verbs.retesting import Reliability as Reliability
    from moodkit.verbs.retesting import reliability as reliability
    from moodkit.verbs.scheduling import Conditions as Conditions
    from moodkit.verbs.scheduling import schedule as schedule
    from moodkit.verbs.scoring import Scores as Scores
    from moodkit.verbs.scoring import score as score
    from moodkit.verbs.simulating import Simulation as Simulation
    from moodkit.verbs.simulating import simulate as simulate
    from moodkit.verbs.steadiness import PeopleStability as PeopleStability
    from moodkit.verbs.steadiness import Stability as Stability
    from moodkit.verbs.steadiness import stability as stability
    from moodkit.verbs.training import Runs as Runs
    from moodkit.verbs.training import list_agents as list_agents
    from moodkit.verbs.training import run_agents as run_agents

# Loaded on first use, so that `moodkit --help` does not wait for JAX.
_HOMES = {
    "agents.actor_critic": ["ActorCritic"],
    "agents.affect_control": ["AffectAgent"],
    "data.reading": ["read"],
    "data.study": ["Study"],
    "errors": ["InputError"],
    "models.advantage": ["Advantage"],
    "models.affect_control": ["AffectControl"],
    "models.contract": ["Column", "Model", "add_at", "lookup"],
    "models.leaky": ["Leaky"],
    "models.mood_bias": ["MoodBias"],
    "models.parameters": ["POSITIVE", "UNIT", "Parameter", "Prior", "baseline", "rate", "weight"],
    "models.rl_affect": ["RlAffect"],
    "models.rutledge": ["Rutledge"],
    "options": ["option"],
    "verbs.associating": ["Association", "associate"],
    "verbs.auditing": ["ModelCheck", "check_model"],
    "verbs.checking": ["Check", "check"],
    "verbs.comparing": ["Comparison", "compare"],
    "verbs.demonstration": ["demo"],
    "verbs.designing": ["Design", "design"],
    "verbs.fitting": ["Fit", "fit"],
    "verbs.foreseeing": ["PriorPredictive", "prior_predictive"],
    "verbs.imaging": ["Regressors", "regressors"],
    "verbs.listing": ["list_models", "list_tasks"],
    "verbs.loading": ["load"],
    "verbs.recovering": ["Recovery", "recover"],
    "verbs.reproducing": ["Reproduction", "reproduce"],
    "verbs.retesting": ["Reliability", "reliability"],
    "verbs.scheduling": ["Conditions", "schedule"],
    "verbs.scoring": ["Scores", "score"],
    "verbs.simulating": ["Simulation", "simulate"],
    "verbs.steadiness": ["PeopleStability", "Stability", "stability"],
    "verbs.training": ["Runs", "list_agents", "run_agents"],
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
