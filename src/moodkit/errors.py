"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Bad data or a bad option. The message says what to change."""


def extra(name: str, module: str) -> Any:
    """A module that one of moodkit's extras installs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"This needs the extra '{name}'. Install it with: pip install 'moodkit[{name}]'") from None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that lists the known words and points to the nearest."""
    names = list(known)
    nearest = get_close_matches(word, names, n=1)
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return f"Found: {listed or 'none'}." + (f" Did you mean '{nearest[0]}'?" if nearest else "")
