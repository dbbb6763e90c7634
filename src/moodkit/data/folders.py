"""Which files a path stands for, and whom a file's name stands for."""

import glob
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from moodkit.data.formats import SUFFIXES
from moodkit.errors import InputError

MOST_FILES = 100_000
ABOUT_THE_STUDY = re.compile(r"participants|readme|dataset_description|metadata|.*_(scans|sessions)", re.IGNORECASE)


def gathered(path: Path) -> bool:
    """Whether this is a folder or a pattern."""
    return path.is_dir() or (not path.exists() and bool(re.search(r"[*?\[]", str(path))))


def files_of(path: Path) -> list[Path]:
    if not gathered(path):
        return [path]
    if (path / "run.json").is_file() and (path / "trials.csv").is_file():
        return [path / "trials.csv"]
    if not path.is_dir():
        found = _tables([Path(name) for name in glob.glob(str(path), recursive=True)])
    else:
        found = _tables([*path.glob("sub-*/**/*")]) or _tables([*path.iterdir()]) or _tables([*path.rglob("*")])
    if not found:
        raise InputError(f"{path} holds no table. These are read: {', '.join(SUFFIXES)}.")
    if len(found) > MOST_FILES:
        raise InputError(f"{path} holds more than the limit of {MOST_FILES:,} files.")
    return found


def _tables(paths: list[Path]) -> list[Path]:
    """Without hidden files, and a second format of the same name: a copy, or a BIDS sidecar."""
    known = [path for path in paths if path.suffix.lower() in SUFFIXES and path.name[0] not in ".~" and path.is_file()]
    known = [path for path in known if not ABOUT_THE_STUDY.fullmatch(path.stem)]
    preferred = sorted(known, key=lambda path: -SUFFIXES.index(path.suffix.lower()))
    return sorted({path.with_suffix(""): path for path in preferred}.values())


def bids_keys(name: str) -> dict[str, str]:
    entities = {"participant": r"^sub-([A-Za-z0-9]+)(?:_|$)", "session": r"^sub-.*_ses-([A-Za-z0-9]+)(?:_|$)"}
    return {key: found[1] for key, pattern in entities.items() if (found := re.search(pattern, Path(name).stem))}


def owners(names: Sequence[str]) -> list[str]:
    """Each file's own name, or its folder's where files share one. Empty if neither tells them apart."""
    for depth in range(4):
        found = [(Path(Path(name).stem), *Path(name).absolute().parents, *[Path()] * 4)[depth].name for name in names]
        if max(Counter(found).values(), default=1) == 1:
            return found
    return [""] * len(names)
