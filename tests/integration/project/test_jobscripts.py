"""The examples in jobscripts/ and configs/, as the README gives them."""

import re
import shutil

import pytest
from harness import PREFIX, ROOT, WITH_JOBPROF, by_name, by_path, wait_for_job

pytestmark = pytest.mark.waiting


@pytest.fixture
def heat(programs):
    source = ROOT / "jobscripts/heat.c"
    return programs.build(source, "-O3", *WITH_JOBPROF, compiler="mpicc.openmpi")


def assert_is_heat(step):
    assert (step["ranks"], step["nodes"], step["complete"]) == (2, 2, True)
    assert by_path(step["regions"])["solve/stencil"]["calls"] == 2000
    assert by_name(step["mpi"])["MPI_Irecv"]["bytes_received"] == 2000 * 8192


def test_the_demo_prints_a_report(shell):
    settings = {"JOBPROF_PREFIX": str(PREFIX), "JOBPROF_DEMO_DIR": str(shell.folder)}
    output = shell.run(ROOT / "jobscripts/demo", env=settings).stdout
    assert "Heat left after 1000 steps" in output
    assert re.search(r"^    stencil +2,000 ", output, re.MULTILINE)
    assert_is_heat(shell.step("jobprof-1"))


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(("script", "steps"), [("steps.sbatch", 2), ("mpirun.sbatch", 1)])
def test_the_batch_scripts(slurm, heat, script, steps):
    job = slurm.run("sbatch", "--parsable", ROOT / "jobscripts" / script, heat).stdout
    wait_for_job(slurm, job.strip())
    report = slurm.report(f"jobprof-{job.strip()}/profile.h5")
    assert len(report["steps"]) == steps
    assert_is_heat(report["steps"][-1])


def test_the_example_plugstack_line_names_the_installed_plugin():
    (line,) = re.findall(r"^[^#].*", (PREFIX / "share/jobprof/plugstack.conf").read_text(), re.M)
    assert (PREFIX / line.removeprefix("optional /usr/local/")).is_file()


@pytest.mark.slow
def test_the_example_job_file_and_its_script(slurm, heat):
    slurm.run("cp", ROOT / "configs/job.yaml", ".")
    job = slurm.run("sbatch", "--parsable", ROOT / "jobscripts/settings.sbatch", heat).stdout
    wait_for_job(slurm, job.strip())
    steps = [slurm.step(path) for path in slurm.folder.glob("runs/sweep-*/profile.h5")]
    assert [step["metadata"]["mesh"] for step in steps] == ["fine", "fine"]
    assert_is_heat(steps[0])


def test_the_example_site_file(site, member):
    example = (ROOT / "configs/site.yaml").read_text().replace("/scratch", str(member.folder))
    site.path.write_text(example.replace("10%", "100%").replace("seconds: 10", "seconds: 0"))
    member.run("srun", "hostname")
    member.run("srun", "date")
    (folder,) = member.folder.glob(f"profiles/{member.account.pw_name}/*")
    assert member.step(folder)["command"].endswith("date")


def test_building_alone_needs_no_daemon(shell):
    """With no dpkg on its path, the script only names the packages."""
    for tool in ("bash", "uname"):
        (shell.folder / tool).symlink_to(shutil.which(tool))
    script, env = ROOT / "jobscripts/install-packages", {"PATH": str(shell.folder)}
    build, demo = (shell.run(script, purpose, env=env).stderr for purpose in ("build", "demo"))
    assert "libhdf5-dev" in build and not re.search("slurm|munge|mpi", build)
    assert "libhdf5-dev" in demo and "slurmd" in demo
