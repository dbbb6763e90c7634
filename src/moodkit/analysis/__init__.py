"""What is computed from a study or a fit."""
