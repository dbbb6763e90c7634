"""Replay a model over recorded trials, or simulate it on a task."""
