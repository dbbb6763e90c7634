"""Estimation. Everything here sees arrays and a likelihood, never a particular model."""
