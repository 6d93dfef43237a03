"""A Devito operator for the acoustic wave equation."""

from devito import Eq, Grid, Operator, TimeFunction, solve


def propagate(operator):
    operator.apply(time_M=250, dt=1e-4)


wave = TimeFunction(name="u", grid=Grid(shape=(140, 140, 140)), time_order=2, space_order=8)
wave.data[:] = 1
update = Eq(wave.forward, solve(wave.dt2 - wave.laplace, wave.forward))
propagate(Operator([update], name="Acoustic"))
print(f"{float(wave.data[0, 70, 70, 70]):.3f}")
