"""Save a sampler between pieces of work, and carry on from there. Files hold plain arrays, never code."""

import hashlib
import os
import time
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from moodkit.engine.workers import read_arrays
from moodkit.inference.atlas import Atlas
from moodkit.inference.chains import Chains
from moodkit.inference.sampler import Brief, Draws, Sampler

SECONDS_BETWEEN = 10.0
SHARE_OF_TIME = 0.02


@dataclass
class Checkpoint:
    sampler: Sampler
    folder: Path
    due: float = field(default_factory=lambda: time.monotonic() + SECONDS_BETWEEN)

    def __post_init__(self) -> None:
        self.path = self.folder / f"checkpoint-{_fingerprint(self.sampler)}.npz"

    def save_if_due(self) -> None:
        if time.monotonic() >= self.due:
            self.save()

    def save(self) -> None:
        began, partial = time.monotonic(), self.path.with_suffix(".partial")
        self.folder.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            np.savez(file, **_arrays(self.sampler))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path)
        self.due = time.monotonic() + max(SECONDS_BETWEEN, (time.monotonic() - began) / SHARE_OF_TIME)

    def resume(self) -> bool:
        """Whether there was a sound checkpoint of this very run."""
        if stored := read_arrays(self.path):
            _restore(self.sampler, {name: values if values.ndim else values.item() for name, values in stored.items()})
        return bool(stored)


def _fingerprint(sampler: Sampler) -> str:
    """The likelihood at one arbitrary point stands for the data and for the model's code."""
    target, population = sampler.target, sampler.hierarchy.population
    x = np.random.default_rng(0).normal(0, 0.3, (target.n_sessions, len(target.structure.part)))
    scores = target.bind(np.arange(target.n_sessions)).value_and_gradient(x)
    priors = (*vars(population.centre_prior).values(), population.spread_scale, population.exponential)
    digest = hashlib.sha256(f"{version('moodkit')} {sampler.seed} {sampler.n_chains}".encode())
    grouping = [part for part in vars(sampler.hierarchy.grouping).values() if part is not None]
    for values in (*scores, *priors, population.spread_of, *grouping):
        digest.update(values.tobytes())
    return digest.hexdigest()[:16]


def _arrays(sampler: Sampler) -> dict[str, Any]:
    chains = sampler.chains
    found: dict[str, Any] = {
        "discarded": sampler.discarded,
        "adaptations": sampler.adaptations,
        "x": chains.gather("x"),
    }
    found |= {"state": chains.state, "root": chains.root, "log_step": chains.log_step}
    found |= {f"steps {k}": group.log_step for k, group in enumerate(chains.groups)}
    for part in fields(Atlas):
        pieces = [np.atleast_1d(getattr(atlas, part.name)) for atlas in chains.atlases]
        found |= {f"atlas {part.name}": np.concatenate(pieces), f"ends {part.name}": np.cumsum(list(map(len, pieces)))}
    for label, record in (("brief", sampler.brief), ("draws", sampler.draws)):
        found |= {f"{label} {name}": value for name, value in vars(record).items()} if record else {}
    return found


def _restore(sampler: Sampler, arrays: dict[str, Any]) -> None:
    def under(label: str) -> dict[str, Any]:
        return {name.split()[1]: value for name, value in arrays.items() if name.startswith(f"{label} ")}

    pieces = [np.split(values, arrays[f"ends {name}"][:-1]) for name, values in under("atlas").items()]
    atlases = [Atlas(*parts) for parts in zip(*pieces, strict=True)]
    for atlas in atlases:
        atlas.ridged, atlas.winding = bool(atlas.ridged), bool(atlas.winding)
    chains = sampler.chains = Chains(sampler.target, sampler.hierarchy, arrays["state"], arrays["x"], atlases)
    chains.root, chains.log_step = arrays["root"], arrays["log_step"]
    for group, steps in zip(chains.groups, under("steps").values(), strict=True):
        group.log_step = steps
    sampler.discarded, sampler.adaptations = arrays["discarded"], arrays["adaptations"]
    sampler.brief = Brief(**under("brief")) if under("brief") else None
    if draws := under("draws"):
        draws["states"], draws["people"] = list(draws["states"]), list(draws["people"])
        sampler.draws = Draws(**draws)
