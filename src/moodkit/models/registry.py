"""The built-in models, by name."""

from collections.abc import Mapping

from moodkit.errors import InputError
from moodkit.models.advantage import Advantage
from moodkit.models.affect_control import AffectControl
from moodkit.models.contract import Model
from moodkit.models.leaky import Leaky
from moodkit.models.mood_bias import MoodBias
from moodkit.models.overrides import Belief, as_options
from moodkit.models.rl_affect import RlAffect
from moodkit.models.rutledge import Rutledge
from moodkit.options import build

BUILT_IN = Rutledge, Leaky, RlAffect, MoodBias, Advantage, AffectControl
MODELS: dict[str, type[Model]] = {model.name: model for model in BUILT_IN}


def get_model(
    model: str | Model | type[Model],
    fix: Mapping[str, float | str] | None = None,
    priors: Mapping[str, Belief] | None = None,
) -> Model:
    """The model that `name:option=value,...` or `file.py:Name` describes."""
    if isinstance(model, str):
        model = build(model, MODELS, Model)
    elif isinstance(model, type) and issubclass(model, Model):
        model = model()
    if not isinstance(model, Model):
        raise InputError(f"A model is a name or a Model object, not {model!r}.")
    return model.changed(**as_options(fix, priors)) if fix or priors else model
