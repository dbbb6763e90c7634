"""`load`: open a saved result."""

from typing import Any

from moodkit.verbs.associating import Association
from moodkit.verbs.auditing import ModelCheck
from moodkit.verbs.checking import Check
from moodkit.verbs.comparing import Comparison
from moodkit.verbs.designing import Design
from moodkit.verbs.fitting import Fit
from moodkit.verbs.foreseeing import PriorPredictive
from moodkit.verbs.imaging import Regressors
from moodkit.verbs.opening import open_as
from moodkit.verbs.recovering import Recovery
from moodkit.verbs.reproducing import Reproduction
from moodkit.verbs.result import Folder, Result
from moodkit.verbs.retesting import Reliability
from moodkit.verbs.scheduling import Conditions
from moodkit.verbs.scoring import Scores
from moodkit.verbs.simulating import Simulation
from moodkit.verbs.steadiness import PeopleStability, Stability
from moodkit.verbs.training import Runs

RESULTS: list[type[Result]] = [Fit, Simulation, Check, ModelCheck, PriorPredictive, Regressors, Conditions]
RESULTS += [Runs, Stability, PeopleStability, Reproduction, Comparison, Recovery, Design]
RESULTS += [Reliability, Scores, Association]


def load(folder: Folder) -> Any:
    """The result that `save` or a command wrote to this folder."""
    return open_as(folder, {result.kind: result for result in RESULTS}, "Upgrade moodkit to open it.")
