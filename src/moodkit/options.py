"""Named, checked options, shared by models and tasks."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar, cast

from moodkit.errors import InputError, suggest
from moodkit.userfiles import load_class

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    default: Any
    meaning: str
    allowed: tuple[Any, ...]
    minimum: float
    maximum: float

    def parse(self, name: str, given: Any) -> Any:
        text = str(given).strip()
        if isinstance(self.default, bool):
            if text.lower() not in ("true", "false"):
                raise InputError(f"Option '{name}' is true or false, not '{given}'.")
            return text.lower() == "true"
        if self.allowed:
            if text.lower() not in self.allowed:
                raise InputError(f"Option '{name}' is one of {', '.join(self.allowed)}; not '{given}'.")
            return text.lower()
        if isinstance(self.default, str):
            return text
        kind = "a whole number" if isinstance(self.default, int) else "a number"
        try:
            number = type(self.default)(text)
        except ValueError:
            raise InputError(f"Option '{name}' is {kind}, not '{given}'.") from None
        if not self.minimum <= number < math.inf:
            raise InputError(f"Option '{name}' must be finite and at least {self.minimum:g}, not {given}.")
        if number > self.maximum:
            raise InputError(f"Option '{name}' is at most {self.maximum:g}, not {given}.")
        return number


def option(default: T, meaning: str, *others: T, minimum: float = 0, maximum: float = math.inf) -> T:
    """Declare an option as a class attribute. With `others`, only those and the default are allowed.

    An attribute whose name is taken may end in _, which users leave out.
    """
    return cast(T, Option(default, meaning, (default, *others) if others else (), minimum, maximum))


def spell(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Configurable:
    """Something with a name and options, written `name:option=value,option=value`."""

    name: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def __init__(self, **given: Any) -> None:
        declared = self.declared_options()
        for name in given:
            if name not in declared:
                raise InputError(f"'{self.name}' has no option '{name}'. {suggest(name, declared)}")
        self.given = {name: declared[name].parse(name, value) for name, value in given.items()}
        self.options = {name: entry.default for name, entry in declared.items()} | self.implied() | self.given
        vars(self).update({name + "_" * hasattr(self, f"{name}_"): value for name, value in self.options.items()})

    def implied(self) -> dict[str, Any]:
        """Defaults that follow from the options given."""
        return {}

    def changed(self, **options: Any) -> Self:
        return type(self)(**(self.given | options))

    @classmethod
    def summary(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def declared_options(cls) -> dict[str, Option]:
        members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        return {name.removesuffix("_"): value for name, value in members.items() if isinstance(value, Option)}

    def __str__(self) -> str:
        listed = ",".join(f"{name}={spell(value)}" for name, value in self.given.items())
        return f"{self.name}:{listed}" if listed else self.name

    def __repr__(self) -> str:
        return f"<{self}>"


def build(text: str, known: Mapping[str, type[T]], base: type[T]) -> T:
    """Make the object that `name:option=value,...` or `file.py:Name:option=value,...` describes."""
    own = re.fullmatch(r"([^=]*?\.py)(?::(.*))?", text.strip(), re.IGNORECASE)
    name, _, listed = (own[2] or "" if own else text).partition(":")
    name = name.strip() if own else name.strip().lower()
    if not own and name not in known:
        raise InputError(f"There is no {base.__name__.lower()} '{name}'. {suggest(name, known)}")
    kind = load_class(own[1], name, base) if own else known[name]
    return kind(**assignments(filter(str.strip, listed.split(",")), "option=value"))


def numbers(name: str, text: str, low: float = -math.inf, high: float = math.inf) -> list[float]:
    """Read an option that lists numbers, joined by +."""
    try:
        found = [float(word) for word in text.split("+")] if text else []
    except ValueError:
        found = [math.nan]
    if not all(low <= number <= high and math.isfinite(number) for number in found):
        span = f" from {low:g} to {high:g}" * (high < math.inf)
        raise InputError(f"Write '{name}' as numbers{span}, joined by +; not '{text}'.")
    return found


def assignments(items: Any, form: str) -> dict[str, str]:
    """Read `name=value` items, refusing malformed and repeated ones."""
    found: dict[str, str] = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise InputError(f"Write '{item}' as {form}.")
        if name in found:
            raise InputError(f"'{name}' is given twice.")
        found[name] = value
    return found
