"""Blain & Rutledge (2020): happiness follows surprise about winning, not the amount won."""

import jax.numpy as jnp

import moodkit as mk


class BlainRutledge(mk.Model):
    labelled = True  # Reads `choice`. Exactly one of the two options wins on each trial.
    belief = mk.option(True, "the chance of winning also counts, besides the surprise")

    def columns(self, available):
        return [mk.Column("win", "1 if the chosen option won, otherwise 0")]

    def parameters(self, size):
        return [
            mk.rate("alpha", "learning rate of the belief that the first option wins"),
            mk.Parameter("beta", "inverse temperature of choices", mk.Prior(1, 1), mk.POSITIVE),
            mk.baseline(),
            mk.weight("w_ppe", "effect of the probability prediction error", sd=0.5),
            *([mk.weight("w_p", "effect of the chance of winning", sd=0.5)] if self.belief else []),
            mk.rate("gamma", "share of an effect that is left one trial later", per_question=True),
        ]

    def start(self, p, trial):
        return {"mood": p.baseline, "value": 0.5, "ppe": 0.0, "_first": 0.5}

    def choose(self, p, state, trial):
        return [p.beta * jnp.where(option == 0, state["_first"], 1 - state["_first"]) for option in trial.options]

    def update(self, p, state, trial):
        side = jnp.where(trial.has("choice") & trial.has("win"), 1 - 2 * trial.choice, 0)
        value = 0.5 + side * (state["_first"] - 0.5)
        ppe = jnp.abs(side) * (trial.win - value)
        effect = p.w_ppe * ppe + (p.w_p * (value - 0.5) if self.belief else 0)
        mood = p.baseline + p.gamma * (state["mood"] - p.baseline) + effect
        return {"mood": mood, "value": value, "ppe": ppe, "_first": state["_first"] + p.alpha * side * ppe}
