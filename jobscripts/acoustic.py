"""An acoustic wave in Devito, for roofline.sbatch. It declares the FLOPs that Devito expects, so
the plot shows those beside the counted ones."""

import sys

import jobprof
import numpy as np
from devito import Eq, Function, Grid, Operator, TimeFunction, configuration, solve

SIDE = 160
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 400
configuration["profiling"] = "advanced"

grid = Grid(shape=(SIDE,) * 3, extent=(10.0 * (SIDE - 1),) * 3)
wave = TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
slowness = Function(name="m", grid=grid)
slowness.data[:] = 1 / 1.5**2
wave.data[:] = np.random.default_rng(1).random((SIDE,) * 3)
update = Eq(wave.forward, solve(slowness * wave.dt2 - wave.laplace, wave.forward))
operator = Operator([update], name="Acoustic")
operator.apply(time_m=1, time_M=1, dt=1.0)  # compiles it

with jobprof.region("propagate"):
    summary = operator.apply(time_m=2, time_M=steps + 1, dt=1.0)
    flops = sum(part.gflopss * 1e9 * part.time for part in summary.values())
    moved = sum(part.gflopss * 1e9 * part.time / part.oi for part in summary.values())
    jobprof.work(flops, moved)
print(f"Devito counts {flops:.0f} FLOPs; the wave sums to {float(wave.data[0].sum())!r}")
