"""A fit described for the methods section of a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from moodkit.inference.diagnostics import FEW_DRAWS, UNMIXED, UNSETTLED
from moodkit.wording import headcount

RESPONSES = {
    "censored": "Gaussian around the model's prediction and censored at the ends of the scale",
    "gaussian": "Gaussian around the model's prediction",
    "beta": "Beta distributed around the model's prediction",
}
DRIFTS = {
    "trial": "trials",
    "block": "blocks",
    "time": "elapsed time",
    "time+block-time": "elapsed time and time within a block",
}
HIERARCHY = (
    "Each parameter was normally distributed over participants on an unconstrained scale, with {priors} on its "
    "centre and spread."
)
NESTED = (
    "A session's value was the sum of the participant's trait and a state, whose spreads each had the spread's prior."
)
PREDICTED = (
    "The centre was a linear function of predictors ({}). After whitening them, each effect had a normal prior "
    "around 0, as wide as the centre's."
)
SAMPLED = (
    "We drew from the exact joint posterior with {chains} chains started apart, by Gibbs sampling with Hamiltonian "
    "Monte Carlo steps (Neal, 2011) and jumps between modes, taking {iterations:,} iterations of each after "
    "{warm_up:,} of warm-up. Over the population's parameters the largest rank-normalised R-hat was "
    "{largest_rhat:.3f} and the smallest bulk effective sample size {smallest_ess:,.0f} (Vehtari et al., 2021). "
    "We report posterior means and central 95% intervals."
)
WEIGHED = (
    "Each participant was fitted alone by importance sampling: {draws:,} draws from {priors} were weighted by their "
    "likelihood. We report weighted means and central 95% intervals, from at least {fewest_effective:,} effective "
    "draws (median {median_effective:,}). The evidence is the mean likelihood."
)
TAILORED = (
    "In {tailored:,} cases too few of those draws were effective, so we drew from a mixture fitted to the person."
)
AT_PEAK = {
    "laplace": "We found the population's parameters by empirical Bayes, and approximated each participant's "
    "posterior by a Gaussian at its peak (Tierney & Kadane, 1986), which gave the 95% intervals.",
    "map": "Each participant was fitted alone under {priors}, by maximising the posterior from several starts. The "
    "95% intervals and the evidence come from the Laplace approximation (Tierney & Kadane, 1986).",
    "ml": "Each participant was fitted alone by maximum likelihood from several starts. The 95% intervals come from "
    "the curvature of the likelihood on an unconstrained scale.",
}
REFERENCES = {
    "Neal, 2011": "Neal, R. M. (2011). MCMC using Hamiltonian dynamics. In Handbook of Markov Chain Monte Carlo "
    "(pp. 113-162). Chapman & Hall/CRC.",
    "Tierney & Kadane, 1986": "Tierney, L., & Kadane, J. B. (1986). Accurate approximations for posterior moments "
    "and marginal densities. Journal of the American Statistical Association, 81, 82-86.",
    "Vehtari et al., 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of MCMC. "
    "Bayesian Analysis, 16, 667-718.",
}


def was_fitted(quality: pd.DataFrame) -> pd.Series:
    return quality["status"].isin(["ok", UNMIXED, UNSETTLED, FEW_DRAWS])


def methods(tables: Mapping[str, pd.DataFrame], run: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The paragraph and its references."""
    quality = tables["quality"]
    scored = " and ".join(["ratings"] * (run["options"]["response"] != "none") + ["choices"] * run["fits_choices"])
    source = f" of {run['source']}" if run["source"] else ""
    sentences = [
        f"We fitted the {run['model']} model{source} to the {scored} of {headcount(quality[was_fitted(quality)])}, "
        f"using moodkit {run['versions']['moodkit']}.",
        *(
            f"We left out ratings from {headcount(rows)} ({why})."
            for why, rows in quality[~was_fitted(quality)].groupby("status")
        ),
        *_response(run),
        *(f"We fixed {name} at {_held(value)}." for name, value in run.get("fixed", {}).items()),
        *_estimation(run),
    ]
    if (quality["status"] == UNMIXED).any():
        sentences.append(f"There was an {UNMIXED} for {headcount(quality[quality['status'] == UNMIXED])}.")
    if not run["converged"]:
        sentences.append("The fit did not converge.")
    text = " ".join(sentences)
    cited = [reference for key, reference in REFERENCES.items() if key in text]
    return text, sorted(filter(None, [run["citation"], *cited]))


def _held(value: float | str) -> str:
    return f"each participant's value of '{value}'" if isinstance(value, str) else f"{value:g}"


def _response(run: Mapping[str, Any]) -> list[str]:
    options, scale = run["options"], run["scale"]
    if options["response"] == "none":
        return []
    binned = ", each scored by its step of the scale" if scale["step"] and options["response"] == "censored" else ""
    mapped = f"were mapped from {scale['low']:g} to {scale['high']:g} onto 0 to 1 and " * (
        (scale["low"], scale["high"]) != (0, 1)
    )
    sentences = [f"Ratings {mapped}were treated as {RESPONSES[options['response']]}{binned}."]
    if options["drift"] != "none":
        sentences.append(f"The prediction included a linear drift over {DRIFTS[options['drift']]}.")
    if options["persistence"]:
        sentences.append("Residuals followed a first-order autoregressive process over trials.")
    return sentences


def _hierarchy(run: Mapping[str, Any], priors: str) -> list[str]:
    if "reference" in run:
        return [f"The prior was the population of a reference sample of {run['reference']['people']:,} participants."]
    sentences = [HIERARCHY.format(priors=priors), *[NESTED] * (run.get("sessions") == "nested")]
    return [*sentences, PREDICTED.format("; ".join(run["predictors"]))] if run.get("predictors") else sentences


def _estimation(run: Mapping[str, Any]) -> list[str]:
    priors = "the priors in the table below"
    if run["method"] == "sample":
        return [*_hierarchy(run, priors), SAMPLED.format(**run["sampler"])]
    if run["method"] == "importance":
        weighed = run["importance"]
        return [WEIGHED.format(priors=priors, **weighed), *[TAILORED.format(**weighed)] * bool(weighed["tailored"])]
    return _hierarchy(run, priors) * (run["method"] == "laplace") + [AT_PEAK[run["method"]].format(priors=priors)]
