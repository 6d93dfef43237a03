"""Which launches inside a job become steps of its profile."""

import pytest
from harness import WITH_JOBPROF, batch, by_name, by_path, profiles
from mpis import ENVIRONMENT, MPICH_5, OPEN_MPI_5, on

FOUR_TASKS = ("-N2", "--ntasks-per-node=2")
LAUNCHERS = {"openmpi": "mpirun.openmpi", "mpich": "mpiexec.mpich -iface lo"}


@pytest.fixture(params=LAUNCHERS)
def mpirun(request, programs):
    """A command that launches four ranks, with each MPI in turn."""
    program = programs.build("slurm/sum.c", compiler=f"mpicc.{request.param}")
    return f"{LAUNCHERS[request.param]} -n 4 {program}"


def steps_of(slurm, folder):
    return slurm.report(folder / "profile.h5")["steps"]


def assert_four_ranks_on_two_nodes(step):
    assert (step["ranks"], step["nodes"], step["complete"], step["warnings"]) == (4, 2, True, [])
    assert by_name(step["mpi"])["MPI_Allreduce"]["calls"] == 12


def test_mpirun_in_a_script_is_one_step(slurm, mpirun):
    folder, output = batch(slurm, mpirun, *FOUR_TASKS, "--profile")
    assert "4 ranks, sum 6" in output
    (step,) = steps_of(slurm, folder)
    assert_four_ranks_on_two_nodes(step)
    assert output.count("jobprof: job") == 1
    assert "INCOMPLETE" not in output


@on(OPEN_MPI_5, MPICH_5)
def test_newer_mpis_under_srun_and_their_own_launchers(slurm, programs, mpi):
    program = mpi.build(programs, "../slurm/sum.c")
    manager, options = ("pmix", "") if mpi.family == "openmpi" else ("pmi2", "-iface lo")
    script = [f"export {name}={value}" for name, value in ENVIRONMENT.items()]
    script += ["export SLURM_MPI_TYPE=none"]  # MPICH 5 refuses its daemons' PMIx variables
    script += [f"srun --mpi={manager} {program}", f"{mpi.tool('mpiexec')} {options} -n 4 {program}"]
    folder, _ = batch(slurm, "\n".join(script), *FOUR_TASKS, "--profile")
    by_srun, by_mpiexec = steps_of(slurm, folder)
    assert_four_ranks_on_two_nodes(by_srun)
    assert_four_ranks_on_two_nodes(by_mpiexec)


@pytest.mark.slow(but=1)
def test_two_mpiruns_are_two_steps_in_order(slurm, mpirun):
    script = f"{mpirun} first\nsrun echo second\n{mpirun} third"
    folder, _ = batch(slurm, script, *FOUR_TASKS, "--profile")
    steps = steps_of(slurm, folder)
    assert [step["command"].split()[-1] for step in steps] == ["first", "second", "third"]
    assert_four_ranks_on_two_nodes(steps[0])
    assert_four_ranks_on_two_nodes(steps[2])


@pytest.mark.slow(but=1)
def test_mpirun_on_a_login_node_is_one_step(slurm, mpirun):
    """Under salloc, mpirun itself is outside every step, and only its daemons are preloaded."""
    other_node = slurm.run("sinfo", "-hNo", "%N").stdout.split()[-1]
    slurm.run("salloc", "-w", other_node, "-n4", "--profile", "sh", "-c", f"{mpirun}; {mpirun}")
    steps = steps_of(slurm, profiles(slurm)[0])
    assert [(s["ranks"], s["complete"], s["warnings"]) for s in steps] == [(4, True, [])] * 2
    assert [by_name(step["mpi"])["MPI_Allreduce"]["calls"] for step in steps] == [12, 12]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("prefix", ["", "jobprof run --"])
def test_the_summary_waits_for_a_node_that_seals_slowly(slurm, programs, prefix):
    # Not `true`: on a busy machine, Open MPI 4's daemon hangs when many ranks exit at once.
    program = programs.build("slurm/sum.c", compiler="mpicc.openmpi")
    first, second = slurm.run("sinfo", "-hNo", "%N").stdout.split()
    hosts = f"--oversubscribe --map-by slot --host {first}:1,{second}:11"
    script = f"{prefix} mpirun.openmpi {hosts} -n 12 {program}"
    folder, output = batch(slurm, script, *FOUR_TASKS, "--profile")
    assert "12 ranks on 2 nodes\n" in output
    assert [step["complete"] for step in steps_of(slurm, folder)] == [True]


def test_jobprof_run_in_an_allocation_sees_every_node(slurm, mpirun):
    folder, _ = batch(slurm, f"jobprof run -- {mpirun}", *FOUR_TASKS)
    (step,) = steps_of(slurm, folder)
    assert_four_ranks_on_two_nodes(step)


@pytest.mark.parametrize("options", [[], ["--profile"]])
def test_jobprof_run_adds_to_its_jobs_profile(slurm, options):
    script = "jobprof run -- echo first\njobprof run -- srun echo second"
    folder, output = batch(slurm, script, *options)
    steps = steps_of(slurm, folder)
    assert [step["command"].split()[-1] for step in steps] == ["first", "second"]
    assert output.count("jobprof: job") == 2


def test_jobprof_run_round_an_srun_of_its_own(slurm):
    result = slurm.run("jobprof", "run", "--", "srun", "-N2", "true")
    (folder,) = profiles(slurm)
    (step,) = steps_of(slurm, folder)
    assert (step["ranks"], step["complete"]) == (2, True)
    assert result.stderr.count("jobprof: ") == 1


def test_a_script_that_launches_nothing_is_the_step(slurm):
    folder, output = batch(slurm, "date >/dev/null\nexit 4", "--profile", "-J", "alone")
    (step,) = steps_of(slurm, folder)
    assert (step["id"], step["command"], step["ranks"]) == ("batch", "alone", 1)
    assert step["per_rank"][0]["exit_code"] == 4
    assert "step batch" in output


def test_a_script_that_records_is_a_step_beside_those_it_launches(slurm, programs):
    program = programs.build("slurm/names.c", *WITH_JOBPROF)
    folder, _ = batch(slurm, f"{program} prepare\nsrun {program} solve", "--profile")
    regions = {step["id"]: list(by_path(step["regions"])) for step in steps_of(slurm, folder)}
    assert regions == {"batch": ["prepare"], "0": ["solve"]}


def test_steps_at_the_same_time(slurm):
    script = "for i in 1 2 3 4; do srun -N1 -n1 --overlap echo $i & done; wait"
    folder, output = batch(slurm, script, *FOUR_TASKS, "--profile")
    assert sorted(step["id"] for step in steps_of(slurm, folder)) == ["0", "1", "2", "3"]
    assert output.count("jobprof: job") == 4


def test_jobprofs_own_commands_are_no_steps(slurm):
    script = "srun true\nsrun jobprof merge jobprof-$SLURM_JOB_ID\njobprof report jobprof-*"
    folder, output = batch(slurm, script, "-n2", "--profile")
    assert "merged by 2 processes" in output
    assert [step["id"] for step in steps_of(slurm, folder)] == ["0"]


def test_an_srun_inside_an_srun(slurm):
    slurm.run("srun", "--profile", "sh", "-c", "srun --overlap --jobprof-dir=inner true")
    assert [step["id"] for step in steps_of(slurm, slurm.folder / "inner")] == ["1"]


def test_multi_prog(slurm, programs):
    program = programs.build("slurm/sum.c", compiler="mpicc.openmpi")
    (slurm.folder / "tasks").write_text(f"0 {program} one\n1-3 {program} other\n")
    slurm.run("srun", *FOUR_TASKS, "--profile", "--multi-prog", "tasks")
    (step,) = steps_of(slurm, profiles(slurm)[0])
    assert_four_ranks_on_two_nodes(step)
