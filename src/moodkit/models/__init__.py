"""The model contract, the response layer and the built-in models."""
