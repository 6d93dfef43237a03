"""Other builds of jobprof than the one under test, and the job that each must be able to run."""

import os
import re
import shlex

from harness import ROOT, Cluster, Shell, by_name, by_path

JOBS = str(os.cpu_count())


def build(shell, *options, folder="build", targets=(), env=None):
    """Returns CMake's summary."""
    usual = ("-DJOBPROF_WERROR=ON", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1")
    summary = shell.run("cmake", "-S", ROOT, "-B", folder, *usual, *options, env=env).stdout
    goals = ("--target", *targets) if targets else ()
    shell.run("cmake", "--build", folder, "--parallel", JOBS, *goals, timeout=1200, env=env)
    return summary


def build_heat(shell, prefix):
    ask = ("pkg-config", "--cflags", "--libs", "jobprof")
    flags = shlex.split(shell.run(*ask, env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout)
    source = ROOT / "jobscripts/heat.c"
    shell.run("mpicc.openmpi", "-O3", source, "-o", "heat", *flags)


def check_heat(step):
    assert (step["ranks"], step["complete"]) == (2, True)
    assert by_path(step["regions"])["solve/stencil"]["calls"] == 2000
    assert by_name(step["mpi"])["MPI_Irecv"]["bytes_received"] == 2000 * 8192


def check_main_job(folder, prefix):
    """`srun --profile`, a parallel merge and the report, with nothing but that installation."""
    with Cluster("--prefix", prefix) as cluster:
        shell = Shell(folder, cluster.environment)
        shell.environment = cluster.environment | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
        assert re.search(
            rf"{prefix}/lib/jobprof/spank", (cluster.folder / "plugstack.conf").read_text()
        )
        build_heat(shell, prefix)
        shell.run("srun", "-N2", "-n2", "--profile=sample", "--jobprof-dir=p", "./heat")
        shell.run("srun", "-N2", "-n2", "jobprof", "merge", "p")
        assert "built for this Slurm" in shell.run("jobprof", "doctor", check=False).stdout
        step = shell.step("p")
    check_heat(step)
    assert "main" in by_name(step["functions"])
    assert (folder / "p/report.html").exists()
