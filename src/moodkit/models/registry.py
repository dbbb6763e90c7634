"""The built-in models, by name."""

from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.leaky import Leaky
from moodkit.models.rl_affect import RlAffect
from moodkit.models.rutledge import Rutledge
from moodkit.options import build

MODELS: dict[str, type[Model]] = {model.name: model for model in (Rutledge, Leaky, RlAffect)}


def get_model(model: str | Model) -> Model:
    """The model that `name:option=value,...` describes."""
    if not isinstance(model, str | Model):
        raise InputError(f"A model is a name or a Model object, not {model!r}.")
    return build(model, MODELS, "model") if isinstance(model, str) else model
