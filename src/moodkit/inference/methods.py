"""The fitting methods. Each takes a likelihood and returns estimates on the unconstrained scale."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from moodkit.engine.likelihood import Likelihood
from moodkit.engine.runtime import in_parallel
from moodkit.inference.atlas import with_prior_removed
from moodkit.inference.checkpoint import Checkpoint
from moodkit.inference.diagnostics import FEWEST_EFFECTIVE, Convergence
from moodkit.inference.empirical import Shifted, on_charts, population_peak, with_spreads
from moodkit.inference.hierarchy import Belief, Grouping
from moodkit.inference.importance import Weighed, weigh
from moodkit.inference.optimise import Peaks, covariance, curvatures, find_peaks, find_peaks_briskly, join, polish
from moodkit.inference.sampler import Progress, Sampler
from moodkit.inference.setup import hierarchy_of, person_prior, search_of
from moodkit.inference.target import Normal, diagonal, portions
from moodkit.inference.transport import Transport, log_volume

GAUSSIAN_DRAWS = 200
EMPIRICAL_ROUNDS = 12
SEARCH_ROUNDS = 4


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    chains: int | None = None
    max_draws: int = 10_000
    checkpoints: Path | None = None
    progress: Progress = lambda activity, share: None
    draws: int = 1_000_000
    min_draws: int = 0
    grouping: Grouping = field(default_factory=Grouping)


@dataclass
class Gaussians:
    """A peak and the covariance around it, for each entry on the first axis."""

    peak: np.ndarray
    covariance: np.ndarray

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal(axis1=-2, axis2=-1))

    def draws(self, rng: np.random.Generator) -> np.ndarray:
        """(1, draw, entry, parameter), with the exact mean and covariance."""
        size = self.peak.shape[-1]
        half = max(GAUSSIAN_DRAWS // 2, size)
        noise = np.linalg.qr(rng.standard_normal((half, size)))[0] * np.sqrt(half)
        offsets = noise @ np.linalg.cholesky(self.covariance).mT
        shuffled = rng.permuted(np.tile(np.arange(2 * half), (len(offsets), 1)), axis=1)
        return (self.peak + np.hstack([offsets, -offsets])[np.arange(len(offsets)), shuffled.T])[None]


@dataclass
class Estimates:
    people: np.ndarray
    """(chain, draw, session, parameter)"""
    converged: bool
    unsettled: np.ndarray
    """For each session, whether its estimates fall short of the method's criterion."""
    states: np.ndarray | None = None
    """(chain, draw, state) of the population."""
    peaks: Gaussians | None = None
    """For methods that find a peak, what the draws were made from."""
    log_evidence: np.ndarray | None = None
    convergence: Convergence | None = None
    details: dict[str, Any] = field(default_factory=dict)
    checkpoint: Path | None = None
    weighing: Weighed | None = None


def _precision_at(likelihood: Likelihood, x: np.ndarray, prior: Normal) -> np.ndarray:
    return curvatures(likelihood, x) + diagonal(prior.precision)


def _gaussians(likelihood: Likelihood, peaks: Peaks, prior: Normal) -> Gaussians:
    return Gaussians(peaks.x[:, 0], covariance(_precision_at(likelihood, peaks.x[:, 0], prior)))


def _evidence(peaks: Peaks, found: Gaussians, prior: Normal) -> np.ndarray:
    return peaks.height[:, 0] + 0.5 * (np.log(prior.precision).sum() + np.linalg.slogdet(found.covariance)[1])


def brisk_evidence(likelihood: Likelihood) -> tuple[np.ndarray, Gaussians]:
    """As `map`, with fewer starts: simulated people mostly have one peak."""
    layout, prior = likelihood.layout, person_prior(likelihood.layout)
    peaks = find_peaks_briskly(likelihood, search_of(layout), prior)
    peaks = peaks or find_peaks(likelihood, search_of(layout), prior)
    found = _gaussians(likelihood, peaks, prior)
    return _evidence(peaks, found, prior), found


def _around(likelihood: Likelihood, peaks: Peaks, prior: Normal, rng: np.random.Generator) -> Estimates:
    found, unsettled = _gaussians(likelihood, peaks, prior), ~peaks.settled | ~np.isfinite(peaks.height[:, 0])
    evidence = _evidence(peaks, found, prior) if prior.precision.all() else None
    return Estimates(found.draws(rng), _few(unsettled), unsettled, peaks=found, log_evidence=evidence)


def _few(unsettled: np.ndarray) -> bool:
    return bool(unsettled.sum() <= max(1, 0.01 * len(unsettled)) and not unsettled.all())


def _alone(likelihood: Likelihood, settings: Settings, prior: Normal) -> Estimates:
    settings.progress("Finding each person's peak", 0)
    peaks = find_peaks(likelihood, search_of(likelihood.layout, SEARCH_ROUNDS), prior)
    return _around(likelihood, peaks, prior, np.random.default_rng(settings.seed))


def maximum_likelihood(likelihood: Likelihood, settings: Settings) -> Estimates:
    prior = person_prior(likelihood.layout)
    return _alone(likelihood, settings, Normal(prior.mean, 0 * prior.precision))


def maximum_posterior(likelihood: Likelihood, settings: Settings) -> Estimates:
    return _alone(likelihood, settings, person_prior(likelihood.layout))


def laplace(likelihood: Likelihood, settings: Settings) -> Estimates:
    """Alternate between each session's peak under the population and the population's peak."""
    prior, hierarchy = person_prior(likelihood.layout), hierarchy_of(likelihood, settings.grouping)
    peaks = find_peaks(likelihood, search_of(likelihood.layout), prior, 40)
    state = hierarchy.matching(peaks.x[:, 0])

    def charted() -> Transport:
        curvature, pull = with_prior_removed(peaks.x[:, 0], _precision_at(likelihood, peaks.x[:, 0], prior), prior)
        return Transport(curvature[:, None], pull[:, None], hierarchy.person)

    for done in range(EMPIRICAL_ROUNDS):
        settings.progress("Finding the population's peak", done / EMPIRICAL_ROUNDS)
        position, uncertainty = population_peak(hierarchy, transport := charted(), state)
        location, spread = hierarchy.split(state)
        moved = np.abs(position - np.concatenate([location, np.log(spread)])) / np.sqrt(uncertainty.diagonal())
        state = with_spreads(hierarchy, position)
        transport.frame(hierarchy.belief(state[None]))
        origin = (0 * transport.put() + transport.prior.mean)[:, 0]
        prior = Normal(origin, transport.prior.precision[0])
        peaks = _climbed(likelihood, peaks.x, prior)
        if moved.max() < 0.2:
            break
    rng, top = np.random.default_rng(settings.seed), Gaussians(position[None], uncertainty[None])
    found = _around(likelihood, peaks, prior, rng)
    if hierarchy.levels > 1:
        _share_traits(
            found, charted(), hierarchy.belief(state[None]), peaks.height[:, 0] - prior.log_kernel(peaks.x[:, 0]), rng
        )
    states = with_spreads(hierarchy, top.draws(rng)[:, :, 0])
    return replace(found, states=states, converged=found.converged and bool(moved.max() < 1))


def _climbed(likelihood: Likelihood, x: np.ndarray, prior: Normal) -> Peaks:
    """Under a prior whose mean is each session's own."""
    target: Any = Shifted(likelihood, prior.mean)
    x, centred = x - prior.mean[:, None], Normal(0 * prior.precision, prior.precision)
    peaks = join(in_parallel(lambda some: polish(target, some, x[some], centred), portions(np.arange(len(x)), 256)))
    return replace(peaks, x=peaks.x + prior.mean[:, None])


def _share_traits(
    found: Estimates, transport: Transport, belief: Belief, log_likelihood: np.ndarray, rng: np.random.Generator
) -> None:
    """Add what is unknown of each trait to its sessions. A session's evidence is that of a stranger's."""
    assert found.peaks
    assert belief.traits
    transport.frame(belief)
    root, person, peak = transport.trait_root[:, 0], transport.person, found.peaks.peak
    traits, follows = Gaussians(0 * root[:, 0], root.mT @ root), np.eye(root.shape[-1]) - transport.lag[:, 0]
    found.people += np.matvec(follows, traits.draws(rng)[:, :, person])
    found.peaks.covariance += follows @ traits.covariance[person] @ follows.mT
    alone = Normal(belief.sessions.mean, 1 / (1 / belief.sessions.precision + 1 / belief.traits.precision))
    transport.frame(Belief(alone))
    x = transport.put()
    height = on_charts(transport, x)[0] - on_charts(transport, peak[:, None])[0] + alone.log_density(x)
    found.log_evidence = (
        log_likelihood + (height + log_volume(transport.root))[:, 0] + x.shape[-1] / 2 * np.log(2 * np.pi)
    )


def sample(likelihood: Likelihood, settings: Settings) -> Estimates:
    layout, count = likelihood.layout, likelihood.n_sessions
    # Small studies get more chains, as many as fill the blocks that are computed anyway.
    n_chains = settings.chains or (6 if count <= 32 else 5 if count <= 51 else 4)
    quick = replace(likelihood, dtype=np.float32, width=64 if count <= 32 else likelihood.width)
    sampler = Sampler(quick, hierarchy_of(likelihood, settings.grouping), settings.seed, n_chains, settings.progress)
    checkpoint = Checkpoint(sampler, settings.checkpoints) if settings.checkpoints else None
    resumed = bool(checkpoint and checkpoint.resume())
    if not resumed:
        sampler.start(person_prior(layout))
    draws, found = sampler.run(
        settings.max_draws, checkpoint.save_if_due if checkpoint else lambda: None, settings.min_draws
    )
    if checkpoint and not found.converged:
        checkpoint.save()
    details = {"chains": n_chains, "warm_up": sampler.discarded, "iterations": draws.iterations, "thin": draws.thin}
    return Estimates(
        np.stack(draws.people, axis=1),
        found.converged,
        found.flagged,
        np.stack(draws.states, axis=1),
        convergence=found,
        details=details | {"max_draws": settings.max_draws, "resumed": resumed},
        checkpoint=checkpoint.path if checkpoint else None,
    )


def importance(likelihood: Likelihood, settings: Settings) -> Estimates:
    found = weigh(replace(likelihood, dtype=np.float32), settings.seed, settings.draws, settings.progress)
    tally, unsettled = found.tally, found.tally.effective < FEWEST_EFFECTIVE
    details = {"draws": settings.draws, "tailored": int(found.tailored.sum())}
    details |= {"fewest_effective": round(tally.effective.min()), "median_effective": round(np.median(tally.effective))}
    people = tally.draws.swapaxes(0, 1)[None]
    return Estimates(
        people, _few(unsettled), unsettled, log_evidence=tally.log_evidence, details=details, weighing=found
    )


HIERARCHICAL = ("sample", "laplace")
METHODS: dict[str, Callable[[Likelihood, Settings], Estimates]] = {
    "sample": sample,
    "laplace": laplace,
    "map": maximum_posterior,
    "ml": maximum_likelihood,
    "importance": importance,
}
