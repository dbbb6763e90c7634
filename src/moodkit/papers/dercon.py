"""Dercon et al.'s two recovery studies (their Figure S1), with and without noise in the ratings."""

from moodkit.models.registry import get_model
from moodkit.models.rl_affect import RlAffect
from moodkit.papers.findings import Findings
from moodkit.planning.conditions import Condition, Experiment
from moodkit.planning.people import Source
from moodkit.planning.recovery import Contenders, recover_all
from moodkit.tasks.registry import get_task

CITATION = (
    f"{RlAffect.citation} Its generating distributions are not in the text, so the people are like those it fitted. "
    "As there, the hierarchical fits are approximate."
)
PEOPLE, TASK = 100, "selection:test=0"
STUDIES = {"decay": ("rl-affect:published=true", 0.87), "lags": ("rl-affect:published=true,memory=lags", 0.77)}
NOISE = {"little noise": {"precision": (2000.0, 0.1)}, "realistic noise": {}}
"""The paper's simulator added none."""


def reproduce(findings: Findings) -> None:
    experiment = Experiment(get_task(TASK), Condition(), findings.n or PEOPLE, findings.seed)
    for study, (model, claimed) in STUDIES.items():
        for condition, wanted in NOISE.items():
            contenders = Contenders({model: get_model(model)}, {model: Source(wanted=wanted)}, "laplace")
            (found,) = recover_all([experiment], contenders, findings.workers, findings.progress)
            rows = found.estimates[~found.estimates["parameter"].str.match("d_|precision")]
            findings.keep("estimates", rows.drop(columns="derived"), experiment=study, condition=condition)
            for (parameter, question), own in rows.groupby(["parameter", "question"], sort=False):
                r, measure = own["truth"].corr(own["estimate"]), f"r_of_{parameter}_{question}".rstrip("_")
                findings.add(study, condition, measure, r, *[f"above {claimed}", r > claimed] * bool(wanted))
            findings.add(study, condition, "converged", found.converged)
