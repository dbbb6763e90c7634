"""A comparison of K models by evidence, against their K fits by `map`; both once compiled."""

import moodkit as mk
from benchmarks.common import real, show, timed

LOTTERY = ["rutledge", "rutledge:inputs=outcome", "leaky", "leaky:memory=none"]
JOBS = {"lottery": {"models": LOTTERY}, "doors": {"space": "carrillo"}, "selection": {"space": "dercon"}}


def comparison():
    for name, job in JOBS.items():
        study = real(name)
        few = study if name == "lottery" else study.take(study.owner < 1)
        models = list(mk.compare(few, **job, progress=False).comparison["model"])
        for model in models:
            mk.fit(few, model, method="map", progress=False)
        with timed() as fits:
            for model in models:
                mk.fit(study, model, method="map", progress=False)
        with timed() as compared:
            found = mk.compare(study, **job, progress=False)
        errors = found.evidence_se.iloc[:, 1:].to_numpy()
        ratios = {"wall_ratio": compared.wall / fits.wall, "cpu_ratio": compared.cpu / fits.cpu}
        show(name, models=len(models), map=fits.wall, compare=compared.wall, **ratios, rough=(errors > 0.1).mean())
        print(found)
