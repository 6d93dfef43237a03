"""A counted program does what it does alone, and what cannot be counted is said to be so."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from call_paths import STRESSES, build_native
from harness import PREFIX, WITH_JOBPROF, profile_unharmed
from rooflines import count, job_file, needs_counter, roofline

pytestmark = needs_counter
both_ways = pytest.mark.parametrize("exact", [True, False], ids=["exact", "windows"])


@pytest.fixture(scope="module")
def habits(programs):
    return programs.build("roofline/habits.cpp", "-O2", "-pthread", compiler="c++")


@pytest.fixture(scope="module")
def answers(programs):
    shared = ("-shared", "-fPIC", "-Wl,--build-id=none")
    return [programs.build("roofline/answer.c", *shared, f"-DANSWER={n}") for n in (1, 2)]


def work_of(step):
    loops = step["roofline"]["loops"]
    return sum(loop["flops"] for loop in loops if (loop["function"] or "").endswith("work"))


@pytest.mark.slow(but=3)
@both_ways
@pytest.mark.parametrize(
    ("habit", "flops"),
    [
        ("exceptions", 20000 * 200),
        ("timers", None),
        ("jumps", None),
        ("faults", 2000 * 40000),
        ("reloading", None),
        ("patching", None),
        ("forks", None),
        ("churn", 400 * 500000),
        ("cancelling", 20 * 6000000),
        ("coroutines", 50000 * 2000),
        ("sleeps", 500 * 400000),
    ],
)
def test_habits(shell, habits, answers, habit, flops, exact):
    step = profile_unharmed(shell, habits, habit, *answers, spec=job_file(shell, exact))
    assert step["complete"]
    if exact and flops:
        assert work_of(step) == pytest.approx(flops, rel=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("exact", [True, pytest.param(False, marks=pytest.mark.full)])
@pytest.mark.parametrize("case", STRESSES)
def test_the_samplers_stresses(shell, programs, stress, case, exact):
    command = (stress, case, build_native(programs))
    assert count(shell, *command, exact=exact, text="sample: {rate: 2000}").stdout == "0 faults\n"


@pytest.mark.slow(but=1)
@both_ways
def test_code_in_no_file_runs_in_place_and_its_time_is_told(shell, habits, exact):
    step = profile_unharmed(shell, habits, "generated", spec=job_file(shell, exact))
    assert step["roofline"]["uncounted_share"] > 0.7
    assert "uncounted" in step["roofline"]["overview"]["doubts"]
    assert re.search(r"[\d.]+% of the time uncounted", shell.run("jobprof", "report", "p").stdout)


def test_a_system_that_forbids_writable_code(shell, habits):
    if not shell.run(habits, "hardened").stdout.startswith("0"):
        pytest.skip("this kernel lacks PR_SET_MDWE")
    step = profile_unharmed(shell, habits, "hardened", spec=job_file(shell, True))
    assert "refused it memory that can be written and executed" in step["warnings"][0]
    assert step["roofline"]["uncounted_share"] == 1


def test_a_killed_rank_keeps_its_counts(shell, habits):
    count(shell, habits, "killed", check=False)
    assert work_of(shell.step("p")) == pytest.approx(4e8, rel=0.1)


@pytest.mark.slow
def test_a_cache_that_fills_up_starts_again(shell, programs):
    """More blocks than a thread's cache holds, twice over."""
    source = shell.folder / "many.c"
    blocks = r'".rept 70000\n addsd %%xmm1,%%xmm0\n jmp 1f\n 1:\n .endr"'
    source.write_text(f'int main(void) {{ for (int i = 0; i < 2; i++) asm({blocks} ::: "xmm0"); }}')
    count(shell, programs.build(source))
    assert roofline(shell)["overview"]["flops"] == 140000


def test_without_the_module_there_are_roofs_and_a_warning(shell, programs, tmp_path):
    prefix = shutil.copytree(PREFIX, tmp_path / "prefix", symlinks=True)
    for module in ("counter", "painter"):
        (prefix / f"lib/jobprof/{module}.so").unlink()
    env = {"PATH": f"{prefix}/bin:{shell.environment['PATH']}"}
    count(shell, programs.build("roofline/declared.c", "-pthread", *WITH_JOBPROF), env=env)
    step = shell.step("p")
    assert any("FLOPs were not counted: that needs x86-64" in text for text in step["warnings"])
    assert (step["roofline"]["declared"][0]["flops"], step["roofline"]["cores"]) == (3e9, 1)
    result = shell.run("jobprof", "roofline", "p", env=env, check=False)
    assert (result.returncode, "built without cairo" in result.stderr) == (1, True)


@pytest.mark.slow
@both_ways
def test_python_with_numpy_and_children(shell, exact):
    script = (
        "import hashlib, os, subprocess, multiprocessing as m\n"
        "os.environ['OPENBLAS_NUM_THREADS'] = '1'\n"  # a fork beside its threads is not safe
        "import numpy\n"
        "a = numpy.random.default_rng(1).random((300, 300))\n"
        "print(hashlib.sha256(numpy.linalg.inv(numpy.exp(a) @ a).tobytes()).hexdigest())\n"
        "pool = m.Pool(2)\n"
        "print(subprocess.getoutput('seq 1000 | sort | tail -1'), pool.map(abs, [-1, -2]))\n"
        "pool.close(), pool.join()"
    )
    assert profile_unharmed(shell, sys.executable, "-c", script, spec=job_file(shell, exact))[
        "complete"
    ]


@pytest.mark.slow
@both_ways
def test_lammps_on_two_ranks_gives_the_same_bits(shell, exact):
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (shell.folder / "in").write_text(f"{melt}\nwrite_restart ${{name}}\n")
    lmp = ("mpirun.openmpi", "-n", 2, "lmp", "-in", "in", "-log", "none", "-var", "name")
    shell.run(*lmp, "bare")
    count(shell, *lmp, "counted", exact=exact)
    assert (shell.folder / "counted").read_bytes() == (shell.folder / "bare").read_bytes()
    assert roofline(shell)["loops"][0]["function"] == "LAMMPS_NS::PairLJCut::compute"
