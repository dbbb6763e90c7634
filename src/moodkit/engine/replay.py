"""Run a model over a block of sessions. Only the recursion is in the loop; scoring follows over the whole block."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from moodkit.engine.layout import Layout
from moodkit.engine.packing import is_label
from moodkit.models.contract import Model, State, Trial, Values, option_columns
from moodkit.models.parameters import Range
from moodkit.models.response import DRIFT_TERMS, Response, drift_of, log_resemblance
from moodkit.models.special import log_logistic

Block = Mapping[str, Mapping[str, Any]]
Fields = dict[str, Array]
Act = Callable[[Values, State, Fields], Fields]
ZERO = "zero for each lane"


@dataclass(frozen=True)
class Program:
    """All that compiled code depends on. Data and units arrive as arguments, so studies can share it."""

    model: Model
    parameters: tuple[tuple[str, Range, bool], ...]
    n_questions: int
    n_labels: int
    response: Response

    @classmethod
    def of(cls, layout: Layout, n_labels: int, bin_width: float) -> "Program":
        model = layout.model
        parameters = tuple((p.name, p.range, p.per_question) for p in layout.parameters)
        response = Response(model.response, model.persistence, bin_width)
        return cls(model, parameters, len(layout.questions), n_labels, response)

    def log_likelihood(self, x: Array, block: Block, dense: bool, held_out: bool = False) -> Array:
        """(part, session): each question's ratings, then the choices.

        `x` is (session, parameter), or many vectors for a block of one session. Ratings that are not fitted score 0,
        unless they are `held_out`.
        """
        p, moods, logits = self._at_ratings(x, block, dense)
        ratings, trials = block["ratings"], block["trials"]
        if self.response.family != "none":
            totals = _total(self._rating_scores(p, moods, ratings, dense))
        elif held_out:
            totals = log_resemblance(ratings["rating"], moods, ratings["rated"] > 0)
        else:
            totals = jnp.zeros((self.n_questions, len(x)), x.dtype)
        if logits is None:
            return jnp.pad(totals, ((0, 1), (0, 0)))
        return jnp.vstack([totals, _total(_choice_scores(logits, trials))])

    def pointwise(self, x: Array, block: Block, dense: bool) -> Fields:
        """Each choice's and rating's score, and how much the likelihood owes to each rating: the `gain` from it."""
        p, moods, logits = self._at_ratings(x, block, dense)
        found = {} if logits is None else {"choices": _choice_scores(logits, block["trials"])}
        if self.response.family == "none":
            return found
        scores, bridged = (self._rating_scores(p, moods, block["ratings"], dense, back) for back in (1, 2))
        # Without a rating, the next one would follow from the one before it.
        return found | {
            "ratings": scores,
            "gain": scores + jnp.pad((scores - bridged)[:, 1:], ((0, 0), (0, 1), (0, 0))),
        }

    def _rating_scores(
        self, p: Values, moods: Array, ratings: Mapping[str, Array], dense: bool, back: int = 1
    ) -> Array:
        """(question, rating, session), each given the rating `back` places before it."""
        rated, mean = ratings["rated"] > 0, self.model.link(moods)
        first = (jnp.arange(mean.shape[1]) < back)[:, None]
        gap = None if dense and back == 1 else sum(_delayed(ratings["gap"], places) for places in range(back))
        left, fresh = self.response.lingering(p, gap, first)
        if self.response.persistence:
            mean += left * _delayed(ratings["rating"] - mean, back)
            mean = _apart(mean)
        scores = self.response.log_probability(p, ratings["rating"], mean, fresh)
        return jnp.where(rated, scores, 0)

    def rated_moods(self, x: Array, block: Block, dense: bool) -> Array:
        """(session, question, rating): mean ratings before the link, and 0 where there was none."""
        moods = jnp.where(block["ratings"]["rated"] > 0, self._at_ratings(x, block, dense)[1], 0)
        return moods.transpose(2, 0, 1)

    def _at_ratings(self, x: Array, block: Block, dense: bool) -> tuple[Values, Array, Any]:
        shared, own = self._unpack(x, block)
        moods, logits, _ = self._run(shared, own, block)
        p, ratings = _over_ratings(shared, own), block["ratings"]
        lookups = block["trials"]["asked question"], ratings["step"], ratings["slot"]
        picked = moods[None, 1:, 0] if dense else _at_ratings(self.n_questions, moods, *lookups)
        return p, jnp.where(ratings["rated"] > 0, picked, 0) + self._drift(p, ratings), logits

    def signals(self, x: Array, block: Block) -> Fields:
        """`predicted` and the latent signals as (step, question, session); step 0 is before the first trial."""
        shared, own = self._unpack(x, block)
        moods, logits, states = self._run(shared, own, block)
        trials = block["trials"]
        clocks = {name: values[:, None] for name, values in trials.items()}
        found = {"predicted": self.model.link(moods + self._drift(Values(**shared, **own), clocks)), **states}
        if logits is not None:
            picks = {"p_choice": trials["chosen"]}
            picks |= {f"p_{name}": jnp.full_like(trials[name], k) for k, name in enumerate(option_columns(trials))}
            for name, pick in picks.items():
                chance = jnp.where(pick >= 0, jnp.exp(_log_chosen(logits, {**trials, "chosen": pick})), jnp.nan)
                found[name] = jnp.broadcast_to(chance[:, None], moods.shape)
        return found

    def play(self, x: Array, block: Block) -> Array:
        """The position of the option taken on each trial, given `gumbel k` noise and `if k: column` consequences."""
        n_options = sum(name.startswith("gumbel ") for name in block["trials"])

        def act(p: Values, state: State, fields: Fields) -> Fields:
            noise = jnp.stack([fields[f"gumbel {k}"] for k in range(n_options)])
            if self.model.choice_column:
                noise += jnp.stack(list(self.model.choose(p, state, Trial(fields, self.n_labels))))
            chosen = jnp.argmax(noise, axis=0)
            taken = {
                name: jnp.choose(chosen, [fields[f"if {k}: {name}"] for k in range(n_options)], mode="clip")
                for name in (key.removeprefix("if 0: ") for key in fields if key.startswith("if 0: "))
            }
            return fields | taken | {"chosen": chosen}

        return self._run(*self._unpack(x, block), block, act)[1]

    def _unpack(self, x: Array, block: Block) -> tuple[Fields, Fields]:
        """Parameters shared by all questions as (session,), and the others as (question, session)."""
        columns, own, at = x.T, {}, 0
        shared = dict(block["constants"]) | {ZERO: jnp.zeros_like(columns[0])}
        shared |= {name: block["trials"][f"fixed {name}"][0] for name in self.model.fixed_by_column}
        for name, allowed, per_question in self.parameters:
            width = self.n_questions if per_question else 1
            value = block["units"][name] * allowed.constrain(columns[at : at + width])
            at += width
            if per_question:
                own[name] = value
            else:
                shared[name] = value[0]
        return shared, own

    def _drift(self, p: Values, clocks: Mapping[str, Array]) -> Any:
        return sum(p[name] * clocks[f"clock {name}"] for name in DRIFT_TERMS[drift_of(self.model)])

    def _run(self, shared: Fields, own: Fields, block: Block, act: Act | None = None) -> tuple[Array, Any, Fields]:
        # Mapping over questions repeats only what depends on a question's parameters: learning is computed once.
        def for_question(own: Fields, asked: Fields) -> tuple[Array, Any, Fields]:
            return self._scan(Values(**shared, **own), {**block["trials"], **asked}, act)

        return jax.vmap(for_question, in_axes=(0, 1), out_axes=(1, None, 1))(own, dict(block["asked"]))

    def _scan(self, p: Values, trials: Fields, act: Act | None) -> tuple[Array, Any, Fields]:
        model, zero = self.model, p[ZERO]
        sweeping = trials["active row"].shape[-1] < len(zero)  # One session, and no gradient.

        def per_session(state: State) -> State:
            return jax.tree.map(lambda value: jnp.broadcast_arrays(jnp.asarray(value, zero.dtype), zero)[0], state)

        def seen(fields: Fields) -> Trial:
            wide = {name: jnp.broadcast_to(value, zero.shape) for name, value in fields.items() if not is_label(name)}
            return Trial(fields | wide, self.n_labels)

        def shown(state: State) -> tuple[Array, Fields]:
            return model.mood(p, state) + zero, {name: v for name, v in state.items() if not name.startswith("_")}

        def advance(state: State, fields: Fields) -> tuple[State, Any]:
            active = fields["active row"] > 0
            fields = fields | {"drift": zero + self._drift(p, fields)}
            choice = None
            if act:
                fields = act(p, state, fields)
                choice = fields["chosen"]
            elif model.choice_column:
                first, *others = model.choose(p, state, seen(fields))
                choice = jnp.stack([logit - first + zero for logit in others])
            updated = per_session(model.update(p, state, seen(fields)))
            # Padding must not run on: an unstable model would overflow there and poison the gradient.
            if not sweeping:
                updated = jax.tree.map(lambda new, old: jnp.where(active, new, old), updated, state)
            return updated, (shown(updated), choice)

        opening = {name: values[0] for name, values in trials.items()} | {"drift": zero}
        start = per_session(model.start(p, seen(opening)))
        if sweeping:
            moods, choices = jax.lax.scan(advance, start, {name: values[1:] for name, values in trials.items()})[1]
            choices = None if choices is None else jnp.pad(choices, ((1, 0), (0, 0), (0, 0)))
            return jnp.vstack([shown(start)[0], moods[0]]), choices, {}
        # Recomputing a step on the way back is quicker than storing its intermediates.
        _, ((moods, states), choices) = jax.lax.scan(jax.checkpoint(advance, prevent_cse=False), start, trials)
        return moods, choices, states


@jax.custom_jvp
def _apart(values: Array) -> Array:
    """Have these computed by themselves: fused with a shift along time, what follows would be scalar code."""
    return jax.lax.cond(values.ravel()[0] == -1e38, jnp.zeros_like, lambda values: values, values)


_apart.defjvp(lambda values, slopes: (_apart(*values), slopes[0]))


@jax.custom_jvp
def _total(scores: Array) -> Array:
    """Sum each session's scores. Fused into a sum they would be computed one at a time; a loop keeps them apart."""

    def add(row: Array, total: Array) -> Array:
        return total + jax.lax.dynamic_index_in_dim(scores, row, scores.ndim - 2, keepdims=False)

    return jax.lax.fori_loop(0, scores.shape[-2], add, jnp.zeros_like(scores[..., 0, :]))


_total.defjvp(lambda scores, slopes: (_total(*scores), slopes[0].sum(axis=-2)))


def _over_ratings(shared: Fields, own: Fields) -> Values:
    return Values(**shared, **{name: value[:, None] for name, value in own.items()})


def _delayed(values: Array, places: int) -> Array:
    return jnp.pad(values[:, :-places], ((0, 0), (places, 0), (0, 0))) if places else values


def _choice_scores(logits: Array, trials: Mapping[str, Array]) -> Array:
    return jnp.where(
        trials["has chosen"] * trials["active row"] * trials.get("scored row", 1) > 0, _log_chosen(logits, trials), 0
    )


def _log_chosen(logits: Array, trials: Mapping[str, Array]) -> Array:
    """`logits` are (trial, option, session), for the second option onwards and relative to the first."""
    chosen = trials["chosen"]
    offered = [trials[name] >= 0 for name in option_columns(trials)] or [chosen >= 0] * (logits.shape[1] + 1)
    if logits.shape[1] == 1:
        score = log_logistic(jnp.where(chosen > 0, logits[:, 0], -logits[:, 0]))
        return jnp.where(offered[0] & offered[1], score, jnp.where((chosen > 0) == offered[1], 0, -1e30))
    every = jnp.where(jnp.stack(offered, axis=1), jnp.pad(logits, ((0, 0), (1, 0), (0, 0))), -1e30)
    taken = jnp.arange(every.shape[1])[:, None] == chosen[:, None]
    return jnp.where(taken, jax.nn.log_softmax(every, axis=1), 0).sum(axis=1)


def _along_time(values: Array, index: Array) -> Array:
    def gather(flat_values: Array, flat_index: Array) -> Array:
        return flat_values.at[flat_index].get(mode="promise_in_bounds", wrap_negative_indices=False)

    sessions = values.shape[-1]
    if index.shape[-1] < sessions:
        return values.at[index[..., 0]].get(mode="promise_in_bounds", wrap_negative_indices=False)
    flat = (index * sessions + jnp.arange(sessions, dtype=index.dtype)).ravel()
    # A gather is scalar code, and so is whatever gets fused with it. A branch that is always taken keeps it apart.
    found = jax.lax.cond(flat[0] >= 0, gather, lambda *_: jnp.zeros(flat.shape, values.dtype), values.ravel(), flat)
    return found.reshape(index.shape)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _at_ratings(n_questions: int, moods: Array, asked: Array, step: Array, slot: Array) -> Array:
    """Pick out the rated steps. No step is picked twice, so the gradient is a gather too, not a slow scatter."""
    of_asked = moods[:, 0]
    for question in range(1, n_questions):
        of_asked = jnp.where(asked == question, moods[:, question], of_asked)
    return _along_time(of_asked, step)


def _spread_back(n_questions: int, lookups: tuple[Array, Array], slope: Array) -> tuple[Array, None, None, None]:
    asked, slot = lookups
    by_step = jnp.where(slot >= 0, _along_time(slope, jnp.maximum(slot, 0)), 0)
    questions = jnp.arange(n_questions, dtype=asked.dtype)[:, None]
    return jnp.where(asked[:, None] == questions, by_step[:, None], 0), None, None, None


_at_ratings.defvjp(
    lambda n, moods, asked, step, slot: (_at_ratings(n, moods, asked, step, slot), (asked, slot)), _spread_back
)
