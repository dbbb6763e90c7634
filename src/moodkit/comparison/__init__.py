"""Model comparison: common ground, evidence, cross-validation, and selection among models."""
