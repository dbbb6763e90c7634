"""The parts of a report, and their HTML and plain text. All text is escaped."""

import base64
import functools
import io
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 100
MOST_ROWS = 2000
FORMATS = {"rhat": ".3f", "ess": ",.0f", "reliability": ".2f", "latent_icc": ".2f"}


def number(value: float) -> str:
    """Three significant digits, without exponents for ordinary sizes."""
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:#.3g}" if value else "0"


@dataclass
class Table:
    rows: pd.DataFrame
    caption: str = ""
    folded: bool = False

    def cells(self) -> pd.DataFrame:
        """As text, without the columns that are empty."""
        shown = {}
        for name, column in self.rows.head(MOST_ROWS).items():
            spell = f"{{:{FORMATS[name]}}}".format if name in FORMATS else number if column.dtype.kind == "f" else str
            shown[name] = ["" if pd.isna(value) else spell(value) for value in column]
        return pd.DataFrame({name: cells for name, cells in shown.items() if any(cells)})

    def numeric(self, name: str) -> bool:
        return self.rows[name].dtype.kind in "fi"

    @property
    def hidden(self) -> int:
        return max(len(self.rows) - MOST_ROWS, 0)

    def __str__(self) -> str:
        columns = []
        for name, cells in self.cells().items():
            width = max(map(len, [name, *cells]))
            columns.append([cell.rjust(width) if self.numeric(name) else cell.ljust(width) for cell in [name, *cells]])
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join([*textwrap.wrap(self.caption, WIDTH), *lines])


@dataclass
class Picture:
    figure: "Figure"
    caption: str

    @functools.cached_property
    def png(self) -> bytes:
        return self.drawn("png", dpi=150, metadata={"Software": None}, pil_kwargs={"compress_level": 3})

    def drawn(self, format: str, **settings: Any) -> bytes:
        image = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.figure.savefig(image, format=format, **settings)
        return image.getvalue()

    def source(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


@dataclass
class Section:
    title: str
    parts: Sequence[str | Table | Picture]
    tone: str = ""
    """`good` or `bad` makes the first paragraph a banner."""

    def __str__(self) -> str:
        shown = [part for part in self.parts if not isinstance(part, Picture) and not getattr(part, "folded", False)]
        text = "\n\n".join(textwrap.fill(part, WIDTH) if isinstance(part, str) else str(part) for part in shown)
        return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("moodkit.report")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(context)
