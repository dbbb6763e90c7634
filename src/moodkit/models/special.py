"""Special functions that vectorise and stay accurate in single precision.

JAX's own versions evaluate every branch and recompute the derivative, which would double the cost of a gradient.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from numpy.polynomial import chebyshev
from scipy.special import erfcx

LOG_ROOT_TAU = 0.5 * math.log(math.tau)
STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)


@functools.cache
def _tail_polynomial(degree: int) -> list[float]:
    """The normal tail beyond u is t P(2t - 1) exp(-u^2 / 2), with t = 4 / (4 + u) and P very smooth."""

    def target(s: Any) -> Any:
        t = (s + 1) / 2
        return 0.5 * erfcx((4 / t - 4) * math.sqrt(0.5)) / t

    return chebyshev.cheb2poly(chebyshev.chebinterpolate(target, degree))[::-1].tolist()


def _normal_tail(z: Array) -> tuple[Array, Array]:
    t = 4 / (4 + jnp.abs(z))
    scaled: Array | float = 0.0
    for coefficient in _tail_polynomial(9 if z.dtype == jnp.float32 else 22):
        scaled = scaled * (2 * t - 1) + coefficient
    half_square = 0.5 * z * z
    bell = jnp.exp(-jnp.minimum(half_square, 60))
    mass = jnp.where(z > 0, 1 - t * scaled * bell, t * scaled)
    return jnp.log(mass) - jnp.where(z > 0, 0, half_square), jnp.where(z > 0, bell, 1) / (mass * math.sqrt(math.tau))


@jax.custom_jvp
def log_normal_cdf(z: Array) -> Array:
    return _normal_tail(z)[0]


@log_normal_cdf.defjvp
def _log_normal_cdf_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value, slope = _normal_tail(*primals)
    return value, slope * tangents[0]


def _logistic_tail(z: Array) -> tuple[Array, Array]:
    small = jnp.exp(-jnp.minimum(jnp.abs(z), 60))
    return jnp.minimum(z, 0) - jnp.log(1 + small), jnp.where(z > 0, small, 1) / (1 + small)


@jax.custom_jvp
def log_logistic(z: Array) -> Array:
    return _logistic_tail(z)[0]


@log_logistic.defjvp
def _log_logistic_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value, slope = _logistic_tail(*primals)
    return value, slope * tangents[0]


def _gamma_parts(z: Array, shift: int) -> tuple[Array, Array, Array]:
    """Stirling's series at z + shift, the product that undoes the shift, and digamma(z) - log(z + shift)."""
    inverse = 1 / (z + shift)
    terms = STIRLING[:shift]
    series: Array | float = 0.0
    series_slope: Array | float = 0.0
    for order, term in reversed(list(enumerate(terms))):
        series = series * inverse**2 + term
        series_slope = series_slope * inverse**2 + (2 * order + 1) * term
    product, product_slope = z * inverse, inverse
    for k in range(1, shift):
        factor = (z + k) * inverse
        product, product_slope = product * factor, product_slope * factor + product * inverse
    return series * inverse, product, -0.5 * inverse - series_slope * inverse**2 - product_slope / product


def _beta(y: Array, mean: Array, precision: Array) -> tuple[Array, Array, Array]:
    """The log density and its slopes. Large terms are paired inside the logarithms, so that they never cancel."""
    shift = 3 if mean.dtype == jnp.float32 else 10
    a, b, total = mean * precision, (1 - mean) * precision, precision + shift
    (series_a, product_a, rest_a), (series_b, product_b, rest_b) = _gamma_parts(a, shift), _gamma_parts(b, shift)
    series, product, rest = _gamma_parts(precision, shift)
    log_a, log_b = jnp.log(y * total / (a + shift)), jnp.log((1 - y) * total / (b + shift))
    value = (
        (a - 0.5) * log_a
        + (b - 0.5) * log_b
        + jnp.log(product_a * product_b / product * jnp.sqrt(total / (y * (1 - y))))
        + (series - series_a - series_b + shift - LOG_ROOT_TAU)
    )
    by_a, by_b = log_a + rest - rest_a, log_b + rest - rest_b
    return value, precision * (by_a - by_b), mean * by_a + (1 - mean) * by_b


@jax.custom_jvp
def beta_log_density(y: Array, mean: Array, precision: Array) -> Array:
    """Differentiable in the mean and the precision."""
    return _beta(y, mean, precision)[0]


@beta_log_density.defjvp
def _beta_jvp(primals: tuple[Array, Array, Array], tangents: tuple[Array, Array, Array]) -> tuple[Array, Array]:
    value, by_mean, by_precision = _beta(*primals)
    return value, by_mean * tangents[1] + by_precision * tangents[2]
