"""Classes from a user's own Python file."""

import inspect
import sys
import traceback
from pathlib import Path
from types import CodeType, ModuleType
from typing import TypeVar

from moodkit.errors import InputError, suggest

T = TypeVar("T")
PREFIX = "moodkit_user_"


def load_class(file: str, name: str, base: type[T]) -> type[T]:
    """Run the file, as an import would, and take its subclass of `base`."""
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}.")
    module = ModuleType(PREFIX + path.stem)
    module.__file__, sys.modules[module.__name__] = str(path), module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))  # Cached bytecode could miss a quick edit.
    except Exception as error:
        raise InputError(f"{file} cannot be run. {blame(error, str(path))}") from None
    found = {
        label: value
        for label, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }
    if name not in found:
        raise InputError(f"Name a subclass of {base.__name__} in {file}, as {file}:Name. {suggest(name, found)}")
    return found[name]


def own_methods(kind: type) -> list[CodeType]:
    """Those that moodkit did not write."""
    kinds = [one for one in kind.__mro__ if not one.__module__.startswith(("moodkit.", "builtins"))]
    return [member.__code__ for one in kinds for member in vars(one).values() if inspect.isfunction(member)]


def own_code(kind: type) -> list[object]:
    """Changes when a user edits the class, in a file or in a notebook."""
    return [
        path.read_bytes()
        if (path := Path(code.co_filename)).is_file()
        else (code.co_code, code.co_names, [one for one in code.co_consts if not isinstance(one, CodeType)])
        for code in own_methods(kind)
    ]


def blame(error: BaseException, *files: str) -> str:
    """The error's first line, after the last line of these files that it came through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    where = f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: `{frames[-1].line}`. " if frames else ""
    return f"{where}{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
