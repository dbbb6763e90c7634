"""Whether a parameter is stable in a person, and whether it goes with symptoms or treatment."""
