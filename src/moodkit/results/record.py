"""What `run.json` says about a run."""

import functools
import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from moodkit.data.study import Study
from moodkit.engine.layout import Layout
from moodkit.results.store import FORMAT_VERSION


@functools.cache
def _packages() -> dict[str, str]:
    return {name: version(name) for name in ("moodkit", "jax", "numpy", "scipy", "pandas", "xarray")}


def about_run(kind: str) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "versions": _packages() | {"python": platform.python_version()},
    }


def about_inputs(checksums: dict[str, str]) -> list[dict[str, str]]:
    """They are named without their folders, which can tell on people."""
    return [{"name": Path(name).name, "sha256": checksum} for name, checksum in checksums.items()]


def about_values(given: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: np.asarray(value, float).tolist() for name, value in (given or {}).items()}


def about_study(study: Study) -> dict[str, Any]:
    return {
        "inputs": about_inputs(study.checksums),
        "scale": asdict(study.scale),
        "columns": study.renamed,
        "rating_before": study.rating_before,
        "recipe": study.provenance.recipe,
    }


def about_model(layout: Layout) -> dict[str, Any]:
    model = layout.model
    priors = {
        p.name: {"meaning": p.meaning, "scale": p.range.name, "unit": p.unit, **asdict(p.prior), "tied": p.deviation}
        for p in layout.parameters
    }
    return {
        "model": str(model),
        "source": model.source,
        "citation": model.citation,
        "options": model.options,
        "priors": priors,
        "fixed": model.fixed,
    }
