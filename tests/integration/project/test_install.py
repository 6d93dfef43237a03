"""What an installation has for its users, and installing it from a clone and from packages."""

import re
import shutil
from pathlib import Path

import pytest
from builds import JOBS, build, build_heat, check_heat, check_main_job
from harness import PREFIX, ROOT, Shell, local_environment
from manual import commands_under

LMOD = Path("/usr/share/lmod/lmod/init/bash")


def subcommands(shell):
    return re.findall(r"^  (\w+) ", shell.run("jobprof", "--help").stdout, re.MULTILINE)


def options_of(shell, command):
    text = shell.run("jobprof", command, "--help").stdout
    lines = re.findall(r"^  (-\S+(?: \S+)*)", text, re.MULTILINE)
    return set(re.findall(r"--[a-z-]+", " ".join(lines)))


def test_each_command_has_a_manual_page_with_its_options(shell):
    def page(name):
        env = {"MANPATH": f"{PREFIX}/share/man", "MANWIDTH": "200", "LC_ALL": "C"}
        result = shell.run("man", "--warnings", "--no-hyphenation", name, env=env)
        assert result.stderr == ""
        return result.stdout

    overview = page("jobprof")
    for command in subcommands(shell):
        assert f"jobprof-{command}(1)" in overview
        assert options_of(shell, command) <= set(
            re.findall(r"--[a-z-]+", page(f"jobprof-{command}"))
        )
    assert "watch.checkpoint (time" in page("jobprof.yaml")


def complete(shell, *words):
    script = """source "$0"; COMP_WORDS=(jobprof "$@"); COMP_CWORD=$#; _jobprof
        echo "${COMPREPLY[@]}" """
    path = PREFIX / "share/bash-completion/completions/jobprof"
    return shell.run("bash", "-c", script, path, *words).stdout.split()


def test_completion(shell):
    assert complete(shell, "ro") == ["roofline", "roofs"]
    assert complete(shell, "report", "--table", "gpu_d") == ["gpu_devices"]
    assert complete(shell, "report", "--format", "=", "j") == ["json"]
    assert complete(shell, "run", "--", "ls", "--") == []
    assert complete(shell, "run", "--profile", "sample,li") == ["sample,light"]
    assert complete(shell, "site", "--by", "user,ac") == ["user,account"]
    for command in subcommands(shell):
        options = set(complete(shell, command, "--"))
        assert options == options_of(shell, command) | {"--help"}
        for name in complete(shell, command, "--format", "") if "--format" in options else ():
            call = ("jobprof", command, "--format", name, "--cores" if command == "roofs" else "?")
            assert f'"{name}"' not in shell.run(*call, check=False).stderr


@pytest.mark.slow
def test_the_module_file_of_a_moved_installation(shell, public_prefix):
    if not LMOD.exists():
        pytest.skip("Lmod is not installed")
    script = f"""set -e; source {LMOD}; module use {public_prefix}/share/jobprof/modulefiles
        module load jobprof; command -v jobprof; man -w jobprof; man -w man >&2
        python3 -c 'import jobprof; print(jobprof.__file__)'
        mpicc.openmpi -O3 {ROOT}/jobscripts/heat.c -o heat -ljobprof
        jobprof run -o p -- mpirun.openmpi -n 2 ./heat >&2"""
    env = {"HOME": str(shell.folder), "PATH": "/usr/bin:/bin", "PYTHONPATH": ""}
    for path in shell.run("bash", "-c", script, env=env).stdout.split():
        assert path.startswith(f"{public_prefix}/")
    check_heat(shell.step("p"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The README's commands on a clone, and the packages. The clone and its build are then gone."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git clone")
    top = tmp_path_factory.mktemp("install")
    env = local_environment() | {"CMAKE_BUILD_PARALLEL_LEVEL": JOBS}
    Shell(top, env).run("git", "-c", "safe.directory=*", "clone", "-q", ROOT.as_uri(), "clone")
    shell = Shell(top / "clone", env)
    (top / "etc/slurm").mkdir(parents=True)
    for line in commands_under("Install on a cluster"):
        line = line.replace("/opt/", f"{top}/opt/").replace("/etc/", f"{top}/etc/")
        shell.run("bash", "-c", line, timeout=1200)
    shell.run(
        "cpack", "-G", "DEB;RPM", "-B", top / "packages", cwd=top / "clone/build", timeout=600
    )
    shutil.rmtree(top / "clone")
    return top


@pytest.mark.full
def test_from_a_clone_and_then_moved(installed, tmp_path):
    assert Path((installed / "etc/slurm/plugstack.conf").read_text().split()[1]).is_file()
    check_main_job(tmp_path, (installed / "opt/jobprof").rename(tmp_path / "moved"))


@pytest.mark.full
def test_from_debian_packages(installed, shell):
    packages = {path.name.split("_")[0]: path for path in (installed / "packages").glob("*.deb")}
    release = shell.run("slurmd", "-V", env={"PATH": "/usr/sbin:/usr/bin"}).stdout.split()[1][:5]
    assert set(packages) == {"jobprof", "jobprof-mpi", f"jobprof-slurm-{release}"}
    needs = shell.run("dpkg-deb", "--field", packages["jobprof"], "Depends").stdout
    assert "libhdf5" in needs and "mpi" not in needs and "slurm" not in needs
    for package in packages.values():
        shell.run("dpkg-deb", "--extract", package, "root")
    check_main_job(shell.folder, shell.folder / "root/usr")


@pytest.mark.full
def test_from_rpm_packages(installed, shell):
    packages = sorted((installed / "packages").glob("*.rpm"))
    place = ("--dbpath", shell.folder / "database", "--prefix", shell.folder / "prefix")
    # This system's libraries are in no RPM database.
    shell.run("rpm", "--install", "--nodeps", *place, *packages)
    assert len(packages) == 3
    check_main_job(shell.folder, shell.folder / "prefix")


@pytest.mark.full
def test_with_no_optional_part(shell):
    parts = ["SLURM", "MPI", "CUDA", "ROCM", "OPENCL", "PYTHON", "CAIRO", "COUNTER", "FORTRAN"]
    parts += ["OTF2"]
    options = [f"-DJOBPROF_WITH_{part}=OFF" for part in parts]
    summary = build(shell, *options, "-DBUILD_TESTING=OFF", "-DCMAKE_C_FLAGS=-O0")
    assert set(re.findall(r"\* (\w+),", summary.split("have been disabled")[1])) == set(parts)
    shell.run("cmake", "--install", "build", "--prefix", shell.folder / "prefix")
    jobprof = shell.folder / "prefix/bin/jobprof"
    assert shell.run(jobprof, "doctor").stdout.count("is not installed") == len(parts)

    build_heat(shell, shell.folder / "prefix")
    run = (
        jobprof,
        "run",
        "--profile=roofline",
        "-o",
        "p",
        "--",
        "mpirun.openmpi",
        "-n",
        2,
        "./heat",
    )
    assert "FLOPs were not counted" in shell.run(*run, env={"HOME": str(shell.folder)}).stderr
    check_heat(shell.step("p"))

    needy = ("cmake", "build", "-DJOBPROF_WITH_SLURM=ON", "-DSLURM_INCLUDE_DIR=OFF")
    assert "slurm/spank.h" in shell.run(*needy, check=False).stderr
