"""JSON: one document or several in a row, as jsPsych and JATOS write them; and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from moodkit.data.table import Table, from_frame, require_size
from moodkit.errors import InputError

LARGEST_JSON, DEEPEST = 256 * 1024**2, 20
DOCUMENT = "document"
BETWEEN = re.compile(r"[\s,]*")
OPENING = re.compile(rb'\s*(\[\s*[{\[\]]|\{\s*["}])')


def read_json(path: Path, content: bytes) -> Table:
    if len(content) > LARGEST_JSON:
        raise InputError(f"{path} is larger than the limit of 256 MiB for JSON.")
    try:
        found = [_records(document) for document in _documents(content.decode())]
        several = len(found) > 1 and max(map(len, found)) > 1
        rows = [({DOCUMENT: k} if several else {}) | flat(row) for k, own in enumerate(found, 1) for row in own]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not valid JSON. {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested deeper than the limit of {DEEPEST} levels.") from None
    except ValueError as error:
        raise InputError(f"{path} holds no table: {error}") from None
    require_size(path, len(rows), len({name for row in rows for name in row}))
    return from_frame(
        pd.DataFrame(rows, dtype=object), str(path), f"JSON, {len(found):,} documents" if several else "JSON"
    )


def _documents(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (at := BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        document, at = decoder.raw_decode(text, at)
        yield document


def _records(document: Any) -> list[dict]:
    if isinstance(document, list):
        return [row for part in document for row in ([part] if _is_row(part) else _records(part))]
    if not isinstance(document, dict):
        raise ValueError("its rows are not objects with named values.")
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return pd.DataFrame(document["data"], columns=document["columns"]).to_dict("records")
    lists = [name for name, value in document.items() if _is_table(value)]
    if lists:
        name = max(lists, key=lambda name: len(document[name]))
        return [{key: value for key, value in document.items() if key not in lists} | row for row in document[name]]
    if len(document) > 1 and all(isinstance(value, list | dict) for value in document.values()):
        table = pd.DataFrame(document, dtype=object)
        return (table.T if all(name.isdigit() for name in document) else table).to_dict("records")
    return [document]


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _is_row(part: Any) -> bool:
    """A screen may hold a list of its own, such as the mouse's path."""
    return isinstance(part, dict) and not any(_is_table(part.get(name)) for name in ("trials", "data"))


def flat(row: dict, prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """What is nested gets a name like `response.Q0`."""
    if depth > DEEPEST:
        raise RecursionError
    found: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, dict):
            found |= flat(value, f"{prefix}{name}.", depth + 1)
        else:
            found[f"{prefix}{name}"] = value
    return found


def inside(cell: object, path: str) -> Any:
    """A value from a cell that holds JSON, as jsPsych's CSV files have them."""
    try:
        return {name.lower(): value for name, value in flat(json.loads(str(cell))).items()}.get(path)
    except (ValueError, AttributeError, RecursionError):
        return None
