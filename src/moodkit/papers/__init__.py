"""The papers' simulations, one module for each."""
