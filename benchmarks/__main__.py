"""`python -m benchmarks [JOB...]` runs the named jobs, or all of them. See docs/speed.md."""

import logging
import sys

from benchmarks.agents import agents, papers
from benchmarks.clinical import calibration, nesting, real_effects
from benchmarks.cohort import cohort, repeated
from benchmarks.commands import commands, other_commands, startup
from benchmarks.comparing import comparison
from benchmarks.optimising import optimiser
from benchmarks.reading import reading
from benchmarks.recovering import designs, grid, noiseless_grid
from benchmarks.sampling import doors_numpyro, doors_stan, lottery
from benchmarks.seeds import seeds_default, seeds_published
from benchmarks.theories import recovery, theories
from benchmarks.weighing import importance

PEERS = (
    lottery,
    doors_stan,
    doors_numpyro,
    optimiser,
    cohort,
    importance,
    agents,
    comparison,
    grid,
    noiseless_grid,
    designs,
)
ALL = *PEERS, commands, other_commands, startup, seeds_published, seeds_default, repeated, theories, recovery, papers
ALL += reading, calibration, nesting, real_effects
JOBS = {job.__name__: job for job in ALL}

if unknown := set(sys.argv[1:]) - set(JOBS):
    sys.exit(f"There is no job {', '.join(unknown)}. Choose from {', '.join(JOBS)}.")
logging.getLogger("cmdstanpy").disabled = True
for name in sys.argv[1:] or JOBS:
    JOBS[name]()
