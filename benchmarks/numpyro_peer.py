"""NumPyro's NUTS on moodkit's own likelihood and priors."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS, init_to_median
from numpyro.infer.reparam import LocScaleReparam

from moodkit.inference.setup import population_of


def hierarchy(likelihood, centred):
    """Blocks of sessions are scored one after another, as in moodkit, so that they stay in the processor's cache."""
    population, count = population_of(likelihood.layout), likelihood.n_sessions
    blocks = likelihood.bind(np.arange(count)).blocks
    places = np.array([at for at, _, _ in blocks])
    counted = np.zeros(places.size, bool)
    counted[np.unique(places, return_index=True)[1]] = True
    stacked, dense = (
        jax.tree.map(lambda *parts: jnp.stack(parts), *(block for _, _, block in blocks)),
        blocks[0][1].dense,
    )

    def one_block(task):
        x, block, weight = task
        return jax.value_and_grad(lambda x: likelihood.program.log_likelihood(x, block, dense).sum(axis=0) @ weight)(x)

    @numpyro.handlers.reparam(config={} if centred else {"x": LocScaleReparam(0)})
    def model():
        prior = population.centre_prior
        centre = numpyro.sample("centre", distributions.Normal(prior.mean, prior.precision**-0.5).to_event())
        spread = numpyro.sample("spread", distributions.HalfNormal(population.spread_scale).to_event())
        x = numpyro.sample("x", distributions.Normal(centre, spread).expand([count, len(centre)]).to_event())[places]
        held = jax.lax.stop_gradient(x)
        values, slopes = jax.lax.map(one_block, (held, stacked, counted.reshape(places.shape).astype(x.dtype)))
        numpyro.factor("ratings", values.sum() + jnp.vdot(slopes, x - held))

    return model


def nuts(likelihood, centred, chains, warm_up, draws, **options):
    with jax.enable_x64(likelihood.dtype is np.float64):
        kernel = NUTS(hierarchy(likelihood, centred), init_strategy=init_to_median(num_samples=50), **options)
        run = MCMC(
            kernel,
            num_warmup=warm_up,
            num_samples=draws,
            num_chains=chains,
            chain_method="sequential",
            progress_bar=False,
        )
        run.run(jax.random.key(0), extra_fields=("num_steps",))
        found = run.get_samples(group_by_chain=True) | run.get_extra_fields(group_by_chain=True)
        return {name: np.asarray(values) for name, values in found.items()}
