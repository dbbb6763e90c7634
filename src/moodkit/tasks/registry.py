"""The built-in tasks, by name."""

from moodkit.errors import InputError
from moodkit.options import build
from moodkit.tasks.bandit import Bandit
from moodkit.tasks.contract import Task
from moodkit.tasks.feedback import Quiz, Riven
from moodkit.tasks.gambles import Gambles
from moodkit.tasks.lottery import Lottery
from moodkit.tasks.selection import Selection
from moodkit.tasks.slots import Slots

TASKS: dict[str, type[Task]] = {task.name: task for task in (Lottery, Quiz, Riven, Selection, Slots, Gambles, Bandit)}


def get_task(task: str | Task) -> Task:
    """The task that `name:option=value,...` describes."""
    if not isinstance(task, str | Task):
        raise InputError(f"A task is a name or a Task object, not {task!r}.")
    return build(task, TASKS, Task) if isinstance(task, str) else task
