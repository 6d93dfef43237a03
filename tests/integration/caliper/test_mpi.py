"""Caliper's configs in MPI jobs."""

import json

import pytest
from calipers import PROFILED, mpi_calls, python, read_cali, regions
from harness import APPS, WITH_CALIPER, by_path, calls_by_path
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, OPEN_MPI_5, on
from pythons import hatchet_python, needs_python


def ranks_program(programs, mpi):
    return mpi.build(programs, "../caliper/ranks.c", *WITH_CALIPER)


def launch(shell, programs, mpi, *words, start=(), env=None):
    command = mpi.launch(3, ranks_program(programs, mpi), *words)
    return shell.run(*start, *command, env=ENVIRONMENT | (env or {}))


@on(OPEN_MPI, MPICH, OPEN_MPI_5)
@pytest.mark.parametrize("when", ["early", "late"])
def test_one_report_for_all_ranks(shell, programs, mpi, when):
    text = launch(
        shell, programs, mpi, "runtime-report,mpi-report(mpi.exclude=MPI_Init)", when
    ).stderr
    assert regions(text) == [{"main": 3, "main/work": 6}]
    assert mpi_calls(text) == [{"MPI_Allreduce": 3, "MPI_Barrier": 3}]
    assert "runtime-report of ranks, 3 ranks" in text and list(shell.folder.iterdir()) == []


def test_flushing_sends_no_message(shell, programs):
    text = launch(
        shell, programs, OPEN_MPI, "runtime-report,profile.mpi", "late", start=PROFILED
    ).stderr
    assert mpi_calls(text) == [{"MPI_Allreduce": 3, "MPI_Barrier": 3}]
    step = shell.step("p")
    names = {"MPI_Init", "MPI_Allreduce", "MPI_Barrier", "MPI_Finalize"}
    assert {call["name"]: call["calls"] for call in step["mpi"]} == dict.fromkeys(names, 3)
    assert by_path(step["regions"])["main/work"]["calls"] == 6 and step["warnings"] == []


@pytest.mark.parametrize("options", [(), ("--profile",)])
def test_ranks_on_several_nodes(slurm, programs, options):
    command = (ranks_program(programs, OPEN_MPI), "", "late")
    env = {"CALI_CONFIG": "runtime-report"}
    text = slurm.run("srun", "--mpi=pmix", "-N2", "-n3", *options, *command, env=env).stderr
    assert regions(text) == [{"main": 3, "main/work": 6}]


@needs_python
def test_ranks_that_differ(shell):
    """One has a config and a folder of its own, and the other never calls Caliper."""
    script = """
    from mpi4py import MPI
    rank = MPI.COMM_WORLD.rank
    os.mkdir(f"r{rank}")
    os.chdir(f"r{rank}")
    if rank == 0:
        own = ConfigManager("runtime-report(aggregate_across_ranks=false)")
        own.start()
        visit("work")
        own.flush()
    MPI.COMM_WORLD.Barrier()
    """
    env = ENVIRONMENT | {"CALI_CONFIG": "runtime-report(profile.mpi,output=all)"}
    assert regions(python(shell, script, *OPEN_MPI.launch(2), env=env).stderr) == [{"work": 1}]
    text = (shell.folder / "r0/all").read_text()
    assert regions(text) == [{"work": 1}] and mpi_calls(text)[0]["MPI_Barrier"] == 2


def test_each_rank_by_itself(shell, programs):
    config = "runtime-profile,runtime-report(output=r%mpi.rank%),aggregate_across_ranks=false"
    assert launch(shell, programs, MPICH, config, "late").stderr == ""
    for rank in range(3):
        text = (shell.folder / f"r{rank}").read_text()
        assert regions(text) == [{"main": 1, "main/work": rank + 1}] and f", rank {rank}" in text
        assert len(read_cali(shell.folder / f"region_profile-{rank}.cali")[0]) == 2


def test_a_rank_that_never_flushes_loses_only_its_own(shell, programs):
    env = {"JOBPROF_SHARED_DIR": str(shell.folder / "shared")}
    assert launch(shell, programs, MPICH, "runtime-report", "late", "skip", env=env).stderr == ""
    (folder,) = shell.folder.glob("shared/jobprof-flush-*")
    step = shell.step(folder)
    assert (step["missing_ranks"], calls_by_path(step)) == ([2], {"main": 2, "main/work": 3})


@pytest.mark.full
def test_hatchet_reads_the_cali_file(shell, programs):
    launch(shell, programs, OPEN_MPI, "hatchet-region-profile,profile.mpi,metadata(n=3)", "late")
    script = APPS / "caliper/load_cali.py"
    found = json.loads(shell.run(hatchet_python(), script, "region_profile.cali").stdout)
    assert found["calls"] == {"main": 3, "work": 6, "MPI_Allreduce": 3, "MPI_Barrier": 3}
    assert {"rank", "time", "time (inc)"} <= set(found["columns"]) and found["metadata"]["n"] == 3
