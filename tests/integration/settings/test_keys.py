"""What each key of a job file does to the profile."""

import os
import pwd

import h5py
import pytest
from harness import WITH_JOBPROF, batch, by_name, by_path, files_in, submit, wait_for_job


@pytest.fixture
def regions(programs):
    return programs.build("process/regions.c", "-pthread", *WITH_JOBPROF)


@pytest.fixture
def ring(programs):
    return ("mpirun.openmpi", "-n", 2, programs.build("mpi/ring.c", compiler="mpicc.openmpi"))


def run_with(shell, settings, *command):
    (shell.folder / "job.yaml").write_text(f"output: out\n{settings}")
    return shell.run("jobprof", "run", "--profile", "job.yaml", "--", *command)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            "exclude: [step, 'phase [0]', '* 1']",
            {"main": 1, "main/read": 1, "main/phase 0": 10, "main/phase 2": 10},
        ),
        (
            "include: [phase ?, step], exclude: phase 2",
            {"step": 30, "step/phase 0": 10, "step/phase 1": 10},
        ),
    ],
)
def test_region_filters(shell, regions, keys, expected):
    run_with(shell, f"regions: {{{keys}}}", regions, "nested")
    step = shell.step("out")
    assert {path: region["calls"] for path, region in by_path(step["regions"]).items()} == expected
    assert step["warnings"] == []


@pytest.mark.parametrize(
    ("keys", "calls"),
    [
        ("exclude: [mpi_wait*, MPI_All*, MPI_Init]", {"MPI_Irecv", "MPI_Send"}),
        ("include: MPI_Irecv", {"MPI_Irecv"}),
    ],
)
def test_mpi_filters_leave_the_other_calls_exact(shell, ring, keys, calls):
    assert run_with(shell, f"mpi: {{{keys}}}", *ring).stdout == "sum 8\n"
    step = shell.step("out")
    mpi = by_name(step["mpi"])
    assert set(mpi) == calls | {"MPI_Init", "MPI_Finalize"}
    assert (mpi["MPI_Irecv"]["calls"], mpi["MPI_Irecv"]["bytes_received"]) == (2, 24)
    (warning,) = step["warnings"]
    assert "their time counts as compute" in warning


def test_only_the_chosen_ranks_have_the_costly_features(slurm):
    (slurm.folder / "job.yaml").write_text("output: out\nprofile: sample\ncostly_ranks: 1-:2")
    slurm.run("srun", "-N2", "-n5", "--profile=job.yaml", "true")
    slurm.run("jobprof", "run", "--profile", "job.yaml", "mpiexec.mpich", "-n", 3, "true")

    def sampled(rank):
        steps = slurm.report("out", "--ranks", rank)["steps"]
        return [step["sampling"] is not None for step in steps]

    assert [sampled(rank) for rank in range(4)] == [[False] * 2, [True] * 2, [False] * 2, [True]]


def test_the_journals_limit(shell, regions):
    script = f'{regions} flood && stat -c %b "$JOBPROF_SPOOL"/*.journal'
    sizes = run_with(shell, "limits: {journal: 100000}", "sh", "-c", script).stdout.split()[2:]
    assert 90_000 < 512 * max(map(int, sizes)) <= 102_400
    step = shell.step("out")
    assert 100 < len(step["regions"]) < 500
    assert any("too many region names" in warning for warning in step["warnings"])


def test_the_limit_on_depth(shell, regions):
    run_with(shell, "limits: {region_depth: 3}", regions, "deep")
    assert max(len(region["path"]) for region in shell.step("out")["regions"]) == 3


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ("limits: {rank_files: 2}", ["rank-0.h5", "rank-1.h5", "step.h5"]),
        ("limits: {rank_files: 1}", [f"node-{os.uname().nodename}.h5", "step.h5"]),
        ("keep_rank_files: no", []),
    ],
)
def test_which_files_are_kept(shell, ring, settings, files):
    run_with(shell, settings, *ring)
    in_step = (f"step-0/{name}" for name in files)
    assert files_in(shell.folder / "out") == {"profile.h5", "report.html", *in_step}
    shell.run("jobprof", "merge", "out")
    assert by_name(shell.step("out")["mpi"])["MPI_Send"]["calls"] == 2


def test_the_summary_can_be_turned_off(shell):
    assert run_with(shell, "summary: off", "true").stderr == ""
    assert "Elapsed" in run_with(shell, "summary: on", "true").stderr


def test_metadata_and_settings_are_in_every_file(shell, regions):
    run_with(shell, "metadata: {mesh: none, Größe: 1.50, tags: [a, b]}", regions, "nested")
    step = shell.step("out")
    assert step["metadata"] == {"mesh": "fine", "Größe": "1.50", "tags": "a, b"}
    assert step["settings"]["output"] == {"value": "out", "source": "job.yaml:1"}
    assert step["settings"]["summary"] == {"value": "true", "source": "built-in"}
    with h5py.File(shell.folder / "out/step-0/rank-0.h5") as file:
        stored = {row["key"].decode(): row["value"].decode() for row in file["rank-0/settings"][:]}
    assert stored == {key: setting["value"] for key, setting in step["settings"].items()}


def test_a_step_does_not_get_the_filters_of_the_one_around_it(shell, regions):
    (shell.folder / "inner.yaml").write_text("regions: {exclude: []}")
    inner = ("jobprof", "run", "--profile", "inner.yaml", "-o", "inner", regions, "nested")
    run_with(shell, "regions: {exclude: main}", *inner)
    assert "main" in by_path(shell.step("inner")["regions"])


@pytest.mark.parametrize("command", ["srun --profile=", "sbatch --jobprof=", "salloc --profile="])
def test_slurm_refuses_a_bad_file_before_anything_starts(slurm, command):
    (slurm.folder / "install.yaml").write_text("profile: mpi\nlimits:\n  jornal: 1MiB\n")
    work = "--wrap=true" if command.startswith("sbatch") else "true"
    result = slurm.run(*f"{command}install.yaml -J bad-file {work}".split(), check=False)
    complaint = 'jobprof: install.yaml:3:3: unknown key "jornal"; did you mean "journal"?\n'
    assert (result.returncode, result.stderr) == (1, complaint)
    assert not slurm.run("squeue", "-h", "--states=all", "--name=bad-file").stdout


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("change", ["rm job.yaml", "echo 'output: other' > job.yaml"])
def test_the_file_is_frozen_at_submission(slurm, cluster, change):
    (slurm.folder / "job.yaml").write_text("output: é t/%u/%x-%j\nmetadata: {a: 'b, c=d'}")
    script = f"""#SBATCH --jobprof=job.yaml --export=NONE -J a/b
        export SLURM_CONF={cluster.folder}/slurm.conf
        cd /; srun -J first /bin/true; srun --profile=-mpi /bin/true"""
    job = submit(slurm, script, "--hold")
    slurm.run("sh", "-c", change)
    slurm.run("scontrol", "release", job)
    wait_for_job(slurm, job)
    report = slurm.report(f"é t/{pwd.getpwuid(os.getuid()).pw_name}/a_b-{job}/profile.h5")
    assert [(step["metadata"], step["features"]) for step in report["steps"]] == [
        ({"a": "b, c=d"}, ["mpi", "regions", "gpu", "io"]),
        ({"a": "b, c=d"}, ["regions", "gpu", "io"]),
    ]
    assert report["job"]["name"] == "a/b"


def test_a_job_that_keeps_no_rank_files_ends_with_one_file(slurm, programs):
    program = programs.build("slurm/sum.c", compiler="mpicc.openmpi")
    script = f"srun {program}; find jobprof-* -name '*.h5'; mpirun.openmpi -n 2 {program}"
    folder, output = batch(slurm, script, "-N2", "--profile=quiet")
    assert output == f"2 ranks, sum 1\n{folder.name}/step-0/step.h5\n2 ranks, sum 1\n"
    assert [path.name for path in folder.iterdir()] == ["profile.h5"]
    assert [step["complete"] for step in slurm.report(folder)["steps"]] == [True, True]


def test_a_tilde_that_the_shell_left_is_the_home_folder(slurm):
    (slurm.folder / "home").mkdir()
    (slurm.folder / "home/job.yaml").write_text("metadata: {found: yes}")
    home = {"HOME": str(slurm.folder / "home")}
    slurm.run("srun", "--profile=~/job.yaml", "--jobprof-dir=~/out", "true", env=home)
    assert slurm.step("home/out")["metadata"] == {"found": "yes"}


def test_a_job_with_its_own_spec_takes_nothing_from_the_one_that_submits_it(slurm, regions):
    (slurm.folder / "job.yaml").write_text("output: '%A_%a'")
    script = f"{regions} nested; sbatch --parsable --jobprof=job.yaml --wrap=true >child"
    batch(slurm, script, "--array=5", "--jobprof-dir=parent")
    child = (slurm.folder / "child").read_text().strip()
    wait_for_job(slurm, child)
    assert slurm.step(f"{child}_0")["job_id"] == child
    assert slurm.step("parent")["warnings"] == []


@pytest.mark.parametrize(("first", "second"), [("--jobprof=quiet", ""), ("", "--jobprof=quiet")])
def test_a_request_in_a_later_component_is_not_dropped_in_silence(slurm, first, second):
    lines = ["!/bin/sh", f"SBATCH -n1 {first}", "SBATCH hetjob", f"SBATCH -n1 {second}"]
    (slurm.folder / "job.sh").write_text("".join(f"#{line}\n" for line in lines))
    result = slurm.run("sbatch", "--hold", "job.sh")
    assert ("ignoring the request of a later component" in result.stderr) == bool(second)
