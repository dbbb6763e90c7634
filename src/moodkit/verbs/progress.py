"""A progress bar in a terminal or notebook; in a log, a line for each stage."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(shown: bool, notes: Iterable[str] = ()) -> Iterator[Callable[[str, float], None]]:
    """`notes` are shown first: they may be a reason not to wait."""
    console = Console(stderr=True, quiet=not shown, highlight=False)
    for note in notes:
        console.print(note, markup=False, emoji=False)
    live = shown and (console.is_terminal or console.is_jupyter)
    columns = (TimeElapsedColumn(), BarColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=console, transient=True, disable=not live, refresh_per_second=4) as bar:
        task = bar.add_task("Preparing", total=1.001)

        def update(activity: str, share: float) -> None:
            if not live and activity != bar.tasks[0].description:
                console.print(f"{bar.tasks[0].elapsed:4.0f} s  {activity}")
            bar.update(task, description=activity, completed=share)

        yield update
