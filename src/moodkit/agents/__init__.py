"""Learning agents and their environments. Importing this registers the environments with Gymnasium."""

from moodkit.agents.environments import ArtificialAffect, register

__all__ = ["ArtificialAffect"]

register()
