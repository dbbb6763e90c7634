"""The models of a planned study, and where their simulated people come from."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from moodkit.data.study import Study
from moodkit.engine.cohort import Wanted
from moodkit.engine.mistakes import explained
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.models.registry import MODELS, get_model
from moodkit.models.spaces import get_space
from moodkit.planning import noise
from moodkit.planning.conditions import Experiment
from moodkit.planning.people import Ranges, Source
from moodkit.results.draws import draws_of
from moodkit.verbs.arguments import several
from moodkit.verbs.fitting import Fit
from moodkit.verbs.opening import opened
from moodkit.verbs.result import Folder

Models: TypeAlias = str | Model | Sequence[str | Model]
Fits: TypeAlias = Fit | Folder | Sequence[Fit | Folder]
DRAWS_A_PERSON = 8


def saved_fits(fits: Fits | None) -> list[Fit]:
    return [opened(one, Fit) for one in several(fits) if one is not None]


def labelled(models: Models, space: str | None, fits: list[Fit]) -> dict[str, Model]:
    """Without any model or space, the fits' own."""
    pairs = [(entry, get_model(entry)) for entry in several(models, ())]
    if space:
        named, options = get_space(space)
        pairs[:0] = [(label, get_model(label).changed(**options)) for label in named.models]
    found: dict[str, Model] = {}
    for entry, model in pairs or [(None, fit.rebuilt_model()) for fit in fits]:
        label = entry.strip() if isinstance(entry, str) and model.name in MODELS else str(model)
        if label in found or model in found.values():
            raise InputError(f"'{label}' is given twice.")
        found[label] = model
    if not found:
        raise InputError("Name a model, a space of models, or a saved fit.")
    return found


def sources(
    models: Mapping[str, Model], fits: list[Fit], ranges: Ranges | None, parameters: Mapping[str, Wanted] | None
) -> tuple[dict[str, Source], list[str]]:
    """A model's people are those of its own fit, or else of the first fit of its family. Also returns notes."""
    if not all(isinstance(given or {}, Mapping) for given in (ranges, parameters)):
        raise InputError("ranges and parameters are dictionaries, by the parameters' names.")
    found, notes = {}, []
    for label, model in models.items():
        family = [fit for fit in fits if fit.run["model"].partition(":")[0] == model.name]
        fit = max(family, key=lambda fit: fit.rebuilt_model([model]) == model, default=None)
        if fits and not fit:
            notes.append(f"No fit is of '{model.name}', so the people of '{label}' have the model's usual values.")
        found[label] = Source(dict(ranges or {}), dict(parameters or {}), _people_of(fit) if fit else {})
    return found, notes


def reliability_level(level: Any, real: Study | None, notes: list[str]) -> float | None:
    if str(level).strip().lower() != "estimate":
        try:
            return None if level is None else float(level)
        except (TypeError, ValueError):
            raise InputError(f"reliability is a number from 0 to 1, or 'estimate'; not {level!r}.") from None
    if real is None:
        raise InputError("To estimate the reliability, give data or a saved fit.")
    share = noise.explained_share(real)
    estimate = noise.reliability_of(share)
    notes.append(
        f"Outcomes and earlier ratings explain {share:.3f} of the real ratings: a reliability of {estimate:.3f}."
    )
    return estimate


def rehearse(experiment: Experiment, models: Mapping[str, Model], people: Mapping[str, Source]) -> Study:
    """Bring out mistakes before the long work. Returns one person's trials."""
    players = []
    for model in models.values():
        with explained(model):
            player, study = experiment.player(model)
            players.append(player)
    next(iter(people.values())).check(players, study.questions)
    return study


def _people_of(fit: Fit) -> dict[str, np.ndarray]:
    """A hierarchical fit's draws are as varied as people are. Its estimates would be too alike."""
    assert fit.posterior is not None
    table = fit.parameters.pivot(index=["participant", "session"], columns=["parameter", "question"], values="estimate")
    found = {}
    for name, question in table:
        values = table[name, question].to_numpy()
        if len(fit.group):
            every = draws_of(fit.posterior, name, question)[0]
            values = every[np.linspace(0, len(every) - 1, DRAWS_A_PERSON).astype(int)].ravel().astype(float)
        found[f"{question}.{name}"] = values
        found.setdefault(name, values)
    return found
