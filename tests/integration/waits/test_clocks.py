"""Ranks and nodes whose clocks are shifted: their times, their traces and their waiting."""

import csv
import io
import sys
import time

import pytest
from harness import APPS, WITH_JOBPROF
from mpis import ENVIRONMENT, MPICH, OPEN_MPI
from timelines import export
from waits import Truth, build_planted

NAMESPACE = ("unshare", "--map-current-user", "--time", "--monotonic", "5000", "--fork")
SHIFTS = {
    "namespace": NAMESPACE,
    "ahead": ("faketime", "-f", "+2d"),
    "behind": ("faketime", "-f", "-5000s"),
    "stopped": ("faketime", "-f", "2020-01-01 00:00:00"),
}
SCENES = ("allreduce", "recv", "ssend", "waitall-moving", "bcast")
# Between a program's own reading of the clock and jobprof's, the rank may lose its CPU.
PREEMPTED_S = 0.012


def rows_of(shell, table):
    text = shell.run("jobprof", "report", "--format", "csv", "--table", table, "out").stdout
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("who", ["program", "jobprof"])
@pytest.mark.parametrize("shift", SHIFTS)
def test_a_shifted_process_is_recorded_on_the_nodes_clock(shell, programs, shift, who):
    if shift == "namespace" and shell.run(*NAMESPACE, "true", check=False).returncode:
        pytest.skip("this kernel gives no time namespace here")
    program = (programs.build("slurm/names.c", *WITH_JOBPROF), "inside")
    run = ("jobprof", "run", "--profile", "trace", "-o", "out", "--")
    script = ("sh", "-c", '"$0" before; "$@"; "$0" after', program[0])
    began = time.time()
    if who == "program":
        shell.run(*run, *script, *SHIFTS[shift], *program)
    else:
        shell.run(*SHIFTS[shift], *run, *script, *program)
    ended = time.time()

    (rank,) = rows_of(shell, "ranks")
    assert began < float(rank["start_unix_s"]) < ended - float(rank["elapsed_s"]) < ended
    assert shell.step("out")["warnings"] == []
    slices = sorted(export(shell, "out")[0].slices, key=lambda s: s.begin)
    assert [s.name for s in slices if s.category == "region"] == ["before", "inside", "after"]
    assert slices[-1].end < (ended - began) * 1e9


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize(
    ("mpi", "spec", "seconds"),
    [
        (OPEN_MPI, "trace", 3),
        (MPICH, "default", -3),
        pytest.param(OPEN_MPI, "default", 86400, marks=pytest.mark.full),
        pytest.param(MPICH, "trace", -86400, marks=pytest.mark.full),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_planted_delays_on_a_node_whose_clock_is_off(slurm, programs, mpi, spec, seconds):
    """The late rank runs under libfaketime, and then its node's records of real time are shifted,
    since no test may set a real clock."""
    shift = (
        f"env -u LD_PRELOAD {sys.executable} {APPS}/waits/shift_spool.py $JOBPROF_SPOOL {seconds}"
    )
    task = f'[ "$SLURM_PROCID" = 0 ] && exec "$@"; faketime -f +7s "$@" && {shift}'
    launch = ("srun", "-N2", "-n2", "--mpi=" + ("pmix" if mpi is OPEN_MPI else "pmi2"))
    scenes = (f"{scene}:20:10000" for scene in SCENES)
    command = ("sh", "-c", task, "sh", build_planted(programs, mpi), *scenes)
    slurm.run(*launch, f"--jobprof={spec}", "--jobprof-dir=out", *command, env=ENVIRONMENT)
    truth = Truth(slurm.folder)

    first, second = (float(rank["start_unix_s"]) for rank in rows_of(slurm, "ranks"))
    assert second - first == pytest.approx(seconds, abs=2)
    assert slurm.step("out")["waits"]["method"] == ("exact" if spec == "trace" else "sampled")
    uses = rows_of(slurm, "rank_call_sites")
    for scene in SCENES:
        for rank in range(2):
            waited_s = sum(
                float(use["wait_s"] or 0)
                for use in uses
                if use["region"].split("/")[0] == scene and use["rank"] == str(rank)
            )
            share = 0.05 if spec == "trace" else 0.1
            true_s = truth.wait_s(scene=scene, rank=rank)
            assert waited_s == pytest.approx(true_s, share, PREEMPTED_S), (scene, rank)
    if spec == "trace":
        timeline, said = export(slurm, "out")
        assert "the nodes' clocks differed" in said
        assert len(timeline.messages) == 2 * len(timeline.message_arrows) > 0
        assert max(s.end for s in timeline.slices) < 300e9
