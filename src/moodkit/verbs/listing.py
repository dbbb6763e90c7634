"""What models and tasks there are."""

from dataclasses import dataclass

import pandas as pd

from moodkit.engine.layout import Layout
from moodkit.engine.mistakes import explained
from moodkit.engine.simulation import suits
from moodkit.models.contract import Model
from moodkit.models.registry import MODELS, get_model
from moodkit.options import Configurable, spell
from moodkit.report.page import Section, Table, render
from moodkit.tasks.contract import Task
from moodkit.tasks.registry import TASKS, get_task


@dataclass(repr=False)
class Listing:
    sections: list[Section]

    def __repr__(self) -> str:
        return "\n\n\n".join(f"{section.title}\n{'=' * len(section.title)}\n{section}" for section in self.sections)

    def _repr_html_(self) -> str:
        return "".join(render("section.html", section=section) for section in self.sections)


def options_table(thing: Configurable) -> Table:
    rows = []
    for name, entry in thing.declared_options().items():
        others = [not thing.options[name]] if isinstance(entry.default, bool) else entry.allowed
        values = dict.fromkeys(map(spell, [thing.options[name], *others]))
        rows.append((f"{name}={'|'.join(values)}", entry.meaning))
    return Table(pd.DataFrame(rows, columns=["option (default first)", "meaning"]))


def _about(model: Model) -> Section:
    columns = [(c.name + " (optional)" * c.optional, c.meaning) for c in model.columns(())]
    if model.labelled:
        columns += [("option_1, option_2, ...", "the labels on offer"), ("choice", "the label that was chosen")]
    parameters = [(p.name, p.meaning) for p in Layout.unitless(model, ("",)).parameters]
    tables = [
        Table(pd.DataFrame(rows, columns=[heading, "meaning"]))
        for heading, rows in (("column", columns), ("parameter", parameters))
    ]
    return Section(str(model), [f"{model.summary()} {model.citation}", *tables, options_table(model)])


def _about_task(task: Task) -> Section:
    players = ", ".join(name for name, kind in MODELS.items() if suits(task, kind()))
    return Section(str(task), [task.summary(), f"Columns: {task.columns}.", f"Models: {players}.", options_table(task)])


def list_models(model: str | Model | None = None) -> Listing:
    """The columns, parameters and options of one model, or of all."""
    models = [get_model(one) for one in ([model] if model else list(MODELS))]
    with explained(models[0]):
        return Listing([_about(one) for one in models])


def list_tasks(task: str | Task | None = None) -> Listing:
    """The columns and options of one task, or of all."""
    tasks = [get_task(name) for name in ([task] if task else TASKS)]
    return Listing([_about_task(one) for one in tasks])
