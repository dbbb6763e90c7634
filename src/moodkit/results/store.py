"""A result's folder. Saving never damages what was there: see `write`."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from moodkit.errors import InputError

FORMAT_VERSION = 1
RECORD = "run.json"
INCOMING = ".moodkit-incoming"
STAGING = ".moodkit-staging-"
Writers = Mapping[str, Callable[[Path], object]]


def locate(folder: Path, name: str) -> Path:
    """A save that was cut off while its files were being moved has left the rest of them complete, aside."""
    return folder / INCOMING / name if (folder / INCOMING / name).exists() else folder / name


def _record_at(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and {"format_version", "kind", "files"} <= set(record) else None


def read_record(folder: Path) -> dict[str, Any]:
    record = _record_at(locate(folder, RECORD))
    if record is None:
        raise InputError(f"{folder} holds no moodkit result: {RECORD} is missing or damaged.")
    if record["format_version"] != FORMAT_VERSION:
        raise InputError(f"{folder} has format version {record['format_version']}. Upgrade moodkit to open it.")
    return record


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None


def _owned(folder: Path, record: dict[str, Any] | None) -> set[str]:
    return {path.name for path in folder.iterdir() if record and path.name in (*record["files"], RECORD)}


def claim(folder: Path, kind: str, names: Collection[str], inputs: Collection[str]) -> None:
    """Refuse a folder in which saving `names` would destroy anything but an earlier result of the same kind.

    `inputs` are the checksums of the files that were read.
    """
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        _move_in(folder)
        record = _record_at(folder / RECORD)
        if record and record["kind"] not in (kind, "check"):
            raise InputError(f"{folder} holds the result of a {record['kind']}. Choose another folder.")
        owned = _owned(folder, record)
        for path in (folder / name for name in sorted({*names, RECORD} | owned)):
            if os.path.lexists(path) and path.name not in owned:
                raise InputError(f"Saving would overwrite {path}, which moodkit did not write. Choose another folder.")
            if path.suffix == ".csv" and path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() in inputs:
                raise InputError(f"Saving would overwrite {path}, which is this run's input. Choose another folder.")


def write(folder: Path, record: dict[str, Any], writers: Writers) -> None:
    """Write everything aside, commit it with one rename, and only then move the files into place."""
    claim(folder, record["kind"], writers, [source["sha256"] for source in record.get("inputs", [])])
    text = json.dumps(record | {"files": list(writers)}, indent=2, ensure_ascii=False, allow_nan=False)
    with _writing(folder), tempfile.TemporaryDirectory(prefix=STAGING, dir=folder) as aside:
        staged = Path(aside, "files")
        staged.mkdir()
        for name, writer in {**writers, RECORD: lambda path: path.write_text(text + "\n", encoding="utf-8")}.items():
            writer(staged / name)
            with (staged / name).open("r+b") as file:
                os.fsync(file.fileno())
        staged.rename(folder / INCOMING)
        _move_in(folder)
    for abandoned in folder.glob(f"{STAGING}*"):
        shutil.rmtree(abandoned, ignore_errors=True)


def export(folder: Path, contents: Mapping[str, bytes]) -> list[Path]:
    """Files that are no part of a result. They never replace anything."""
    with _writing(folder):
        for path in (folder / name for name in contents if os.path.lexists(folder / name)):
            raise InputError(f"{path} is there already. Remove it, or choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
    return [folder / name for name in contents]


def _move_in(folder: Path) -> None:
    incoming = folder / INCOMING
    if record := _record_at(incoming / RECORD):
        for name in _owned(folder, _record_at(folder / RECORD)) - {*record["files"], RECORD}:
            (folder / name).unlink()
        for path in sorted(incoming.iterdir(), key=lambda path: path.name == RECORD):
            path.replace(folder / path.name)
    if incoming.exists():
        incoming.rmdir()
