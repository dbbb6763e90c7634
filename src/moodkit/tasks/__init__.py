"""Designs that simulated people play."""
