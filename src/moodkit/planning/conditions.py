"""The circumstances under which simulated people are tested."""

import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from moodkit.data.scale import Scale
from moodkit.data.study import Study
from moodkit.engine import arranging
from moodkit.engine.mistakes import explained
from moodkit.engine.simulation import Played, as_player, choose, rate, studies_of
from moodkit.errors import InputError
from moodkit.models.contract import Model
from moodkit.planning.people import Source
from moodkit.tasks.contract import Task

PLACEMENTS = ("even", "random")


@dataclass(frozen=True)
class Condition:
    """None leaves a thing as the task, the data or the model has it."""

    trials: int | None = None
    rating_every: float | None = None
    placement: str = "even"
    reliability: float | None = None
    interpolated: bool = False

    def __post_init__(self) -> None:
        if self.placement not in PLACEMENTS:
            raise InputError(f"Ratings are placed {' or '.join(PLACEMENTS)}, not '{self.placement}'.")
        if self.rating_every is not None and not 1 <= self.rating_every < np.inf:
            raise InputError(f"rating_every is a number of trials, 1 or more; not {self.rating_every}.")
        if self.reliability is not None and not 0 <= self.reliability <= 1:
            raise InputError(f"reliability lies between 0 and 1, not {self.reliability}.")


@dataclass(frozen=True)
class Experiment:
    """`n` people on a task, or on a study's own sessions in turn."""

    trials: Task | Study
    condition: Condition
    n: int
    seed: int
    repeat: int = 0
    scale: Scale = Scale()  # noqa: RUF009

    def player(self, model: Model) -> tuple[Model, Study]:
        """The model as it plays, and one person's trials. Refuses whatever cannot be played."""
        taking, model = replace(self, n=1)._taking(np.random.default_rng(0), model)
        if taking[0].trials["rating"].count() < 2 and isinstance(self.trials, Task):
            raise InputError("With these trials and ratings, a person would give fewer than two ratings.")
        return model, taking[0]

    def run(self, model: Model, people: Source) -> Played:
        """Conditions share their random draws, so that differences between them are not luck."""
        seed = [self.seed, self.repeat, zlib.crc32(str(model).encode())]
        for_events, for_play = np.random.default_rng([*seed, 0]).spawn(2)
        with explained(model):
            taking, model = self._taking(for_events, model)
            chosen = choose(for_play, taking, model, partial(people.draw, [*seed, 1], self.n))
            played = rate(for_play, *chosen, self.condition.reliability)
        return replace(played, study=arranging.interpolated(played.study)) if self.condition.interpolated else played

    def _taking(self, rng: np.random.Generator, model: Model) -> tuple[list[Study], Model]:
        condition, length = self.condition, self.condition.trials
        if isinstance(self.trials, Task):
            task = self.trials.variant(self.repeat)
            taking = studies_of(rng, task.lasting(length) if length else task, self.n, self.scale)
            model = as_player(model, task, taking[0])
        else:
            model = model.suited(self.trials)[0].for_simulation(())
            turns = (self.repeat * self.n + np.arange(self.n)) % len(self.trials.sessions)
            own = arranging.copied(self.trials, turns)
            own = replace(own, trials=own.trials.assign(rating=0.5 + 0 * own.trials["rating"]))
            taking = arranging.alternatives(rng, own, model)
        if length:
            taking = [study.take(arranging.places(study) <= length) for study in taking]
        if condition.rating_every or condition.placement == "random":
            marks = taking[0].trials["rating"].notna().to_numpy()
            marks = arranging.rated_every(taking[0], condition.rating_every) if condition.rating_every else marks
            marks = arranging.scattered(rng, taking[0], marks) if condition.placement == "random" else marks
            taking = [arranging.asking(study, marks) for study in taking]
        return taking, model
