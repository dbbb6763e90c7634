"""The public verbs, each with the result that it returns."""
