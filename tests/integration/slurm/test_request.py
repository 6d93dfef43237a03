"""Every way to ask srun, sbatch and salloc for a profile, and every way not to."""

import pytest
from harness import Cluster, Shell, batch, profiles, wait_for_job

DEFAULT = ["mpi", "regions", "gpu", "io"]


def features(shell, folder=None):
    """The features of each step, read from the profile.h5 that the job itself wrote."""
    (folder,) = [folder] if folder else profiles(shell)
    steps = shell.report(shell.folder / folder / "profile.h5")["steps"]
    return {step["id"]: step["features"] for step in steps}


@pytest.mark.slow(but=7)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--profile", DEFAULT),
        ("--profile --", DEFAULT),
        ("--prof", DEFAULT),
        ("-n 1 -J name --time 5 -l --profile -u", DEFAULT),
        ("--profile=mpi,gpu", DEFAULT),
        ("--profile=-regions", ["mpi", "gpu", "io"]),
        ("--profile=-mpi,-regions,-gpu,-io", []),
        ("--profile=all", DEFAULT),
        ("--profile=Task", DEFAULT),
        ("--profile task", DEFAULT),
        ("--profile energy,task", DEFAULT),
        ("--profile=task,-mpi", ["regions", "gpu", "io"]),
        ("--profile=none --profile", DEFAULT),
        ("--jobprof=-mpi", ["regions", "gpu", "io"]),
        ("--jobprof default", DEFAULT),
        ("--profile=all --jobprof=-mpi", ["regions", "gpu", "io"]),
        ("--jobprof=-mpi --profile=all", DEFAULT),
        ("--profile --export=NONE", DEFAULT),
        ("--profile --export=A=b", DEFAULT),
    ],
)
def test_srun_profiles(slurm, options, expected):
    assert slurm.run("srun", *options.split(), "/bin/echo", "hello").stdout.endswith("hello\n")
    assert features(slurm) == {"0": expected}


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--profile=none",
        "--profile none",
        "--jobprof=none",
        "--profile --profile=none",
        "--profile=energy",
        "--job-name --profile",
    ],
)
def test_srun_does_not_profile(slurm, options):
    result = slurm.run("srun", *options.split(), "env")
    assert result.stderr == ""
    assert "preload.so" not in result.stdout
    assert not list(slurm.folder.iterdir())


def test_plain_batch_and_interactive_jobs_leave_nothing(slurm):
    _, output = batch(slurm, "srun env")
    output += slurm.run("salloc", "srun", "env").stdout
    assert "SLURM_PROCID" in output
    assert "SLURM_JOBPROF" not in output.replace("SLURM_JOBPROF_INDEX=", "")  # the cluster's
    assert "preload.so" not in output
    assert not profiles(slurm)


@pytest.mark.parametrize("options", [[], ["--profile"], ["-n", "1"], ["-l", "--"]])
def test_the_applications_arguments_are_untouched(slurm, options):
    arguments = ["--profile", "--profile=mpi", "--jobprof=nonsense", ":x", "--profile", "task"]
    result = slurm.run("srun", *options, "echo", *arguments)
    assert result.stdout.removeprefix("0: ").split() == arguments
    assert len(profiles(slurm)) == ("--profile" in options)


def test_a_batch_scripts_arguments_are_untouched(slurm):
    script = slurm.folder / "script"
    script.write_text('#!/bin/sh\necho "$@"\n')
    job = slurm.run("sbatch", "--parsable", script, "--profile", "--profile=mpi").stdout.strip()
    assert wait_for_job(slurm, job) == "--profile --profile=mpi\n"
    assert not profiles(slurm)


@pytest.mark.parametrize(
    ("option", "slurms"),
    [
        ("--profile=all", "Energy,Lustre,Network,Task"),
        ("--profile=task,-mpi", "Task"),
        ("--profile=-mpi", None),
    ],
)
def test_slurms_own_profiler_gets_its_words(slurm, option, slurms):
    lines = slurm.run("srun", "-v", option, "true").stderr.splitlines()
    given = [line.split()[-1] for line in lines if line.startswith("srun: profile ")]
    assert given == ([slurms] if slurms else [])
    shown = slurm.run("salloc", option, "printenv", "SLURM_PROFILE", check=False).stdout
    assert shown.split() == given


@pytest.mark.parametrize("command", ["srun", "salloc", "sbatch"])
@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("--profile=smaple", 'unknown feature "smaple"; did you mean "sample"?'),
        ("--jobprof=mpi,regoins", 'did you mean "regions"?'),
        ("--profile=task,zzz", "the features are mpi,regions"),
        ("--profile=install/x.yaml", "install/x.yaml"),
        ("--jobprof-dir=", "empty name"),
    ],
)
def test_a_bad_request_is_refused_before_anything_starts(slurm, command, option, complaint):
    work = ["--wrap=true"] if command == "sbatch" else ["true"]
    result = slurm.run(command, "-J", "refused", option, *work, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("jobprof: ")
    assert complaint in line
    assert not slurm.run("squeue", "-h", "--states=all", "--name=refused").stdout


@pytest.mark.slow(but=3)
@pytest.mark.parametrize(
    ("directive", "options", "expected"),
    [
        ("", "--profile", DEFAULT),
        ("", "--profile=-mpi", ["regions", "gpu", "io"]),
        ("", "--profile task", DEFAULT),
        ("--profile=task", "", DEFAULT),
        ("--profile=all", "", DEFAULT),
        ("--jobprof=-regions", "", ["mpi", "gpu", "io"]),
        ("--jobprof=-regions", "--profile=-mpi", ["regions", "gpu", "io"]),
        ("--jobprof=-regions", "--profile=task", DEFAULT),
        ("--profile=none", "--profile", DEFAULT),
        ("--export=NONE", "--profile=-mpi", ["regions", "gpu", "io"]),
    ],
)
def test_sbatch_profiles_every_step(slurm, cluster, directive, options, expected):
    # --export=NONE also drops what tells srun where the private cluster is.
    script = f"#SBATCH {directive}\nexport SLURM_CONF={cluster.folder}/slurm.conf\n"
    _, output = batch(slurm, script + "srun /bin/true\nsrun /bin/true", *options.split())
    assert features(slurm) == {"0": expected, "1": expected}
    assert output.count("jobprof: job") == 2


@pytest.mark.parametrize("directive", ["--profile=task", "--jobprof=default"])
def test_the_command_line_turns_a_scripts_request_off(slurm, directive):
    _, output = batch(slurm, f"#SBATCH {directive}\nsrun true", "--profile=none")
    assert (output, profiles(slurm)) == ("", [])


STEPS = """
srun true
srun --profile=-mpi true
srun --profile=none printenv LD_PRELOAD
srun --jobprof=default true
srun --export=NONE /bin/true
srun --jobprof-dir=apart true
"""


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("command", ["sbatch", "salloc"])
def test_a_steps_request_comes_before_its_jobs(slurm, command):
    if command == "sbatch":
        _, output = batch(slurm, STEPS, "--profile=-regions")
    else:
        output = slurm.run("salloc", "--profile=-regions", "sh", "-c", STEPS).stdout
    assert "preload.so" not in output
    assert features(slurm) == {
        "0": ["mpi", "gpu", "io"],
        "1": ["regions", "gpu", "io"],
        "3": DEFAULT,
        "4": ["mpi", "gpu", "io"],
    }
    assert features(slurm, "apart") == {"5": ["mpi", "gpu", "io"]}


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("command", ["sbatch", "salloc"])
@pytest.mark.parametrize("options", [[], ["--profile=none"]])
def test_one_profiled_step_gives_its_job_a_profile(slurm, command, options):
    script = "srun true; mkdir elsewhere; cd elsewhere; srun --profile true; srun true"
    if command == "sbatch":
        batch(slurm, script, *options)
    else:
        slurm.run("salloc", *options, "sh", "-c", script)
    assert features(slurm) == {"1": DEFAULT}


@pytest.mark.parametrize("options", ["--profile", "--profile=all", "--profile task"])
def test_salloc_profiles_its_steps(slurm, options):
    slurm.run("salloc", *options.split(), "srun", "true")
    assert features(slurm) == {"0": DEFAULT}


def test_the_folder_is_exact_and_relative_to_the_submission(slurm):
    name = "new/a b,c=d%j\u00e9'"
    slurm.run("srun", "--chdir=/", f"--jobprof-dir={name}", "--profile", "true")
    assert features(slurm, name) == {"0": DEFAULT}
    batch(slurm, "#SBATCH --jobprof-dir=from-script\ncd /\nsrun true", "--profile")
    assert features(slurm, "from-script") == {"0": DEFAULT}
    assert not profiles(slurm)


def test_a_folder_alone_asks_for_a_profile(slurm):
    slurm.run("srun", "--jobprof-dir", "out", "true")
    assert features(slurm, "out") == {"0": DEFAULT}


def test_a_job_submitted_by_a_profiled_job_has_its_own_profile(slurm):
    script = "srun true\nsbatch --parsable --wrap='srun true' >inner"
    folder, _ = batch(slurm, script, "--profile=-mpi")
    wait_for_job(slurm, (slurm.folder / "inner").read_text().strip())
    (inner,) = set(profiles(slurm)) - {folder}
    assert features(slurm, folder) == features(slurm, inner) == {"0": ["regions", "gpu", "io"]}


def test_help_lists_the_options(slurm):
    for command in ("srun", "sbatch", "salloc"):
        text = slurm.run(command, "--help").stdout
        assert "--jobprof=SPEC" in text
        assert "--jobprof-dir=DIR" in text


def test_a_site_can_forbid_rewriting(tmp_path):
    with Cluster("--plugin-args", "rewrite=no") as cluster:
        slurm = Shell(tmp_path, cluster.environment)
        for option in ("--profile", "--profile=mpi"):
            refused = slurm.run("srun", option, "true", "true", check=False)
            assert refused.returncode != 0
            assert "jobprof" not in refused.stderr
        slurm.run("srun", "--profile=task", "--jobprof-dir=a", "true")
        slurm.run("srun", "--jobprof=-mpi", "true")
        assert features(slurm, "a") == {"0": DEFAULT}
        assert features(slurm) == {"0": ["regions", "gpu", "io"]}
