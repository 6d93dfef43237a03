"""Counted FLOPs and bytes, against analytic counts and callgrind's."""

import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import APPS
from rooflines import (
    SCALAR,
    VECTOR,
    build_kernels,
    count,
    job_file,
    known,
    loop_at,
    needs_counter,
    needs_cpu,
    roofline,
)

pytestmark = needs_counter
AVX512 = ("-O3", "-march=native", "-mprefer-vector-width=512")


@pytest.mark.slow(but=2)
@pytest.mark.alone
@pytest.mark.parametrize("real", ["double", "float"])
@pytest.mark.parametrize(
    "flags",
    [SCALAR, ("-O3", "-no-pie"), VECTOR, pytest.param(AVX512, marks=needs_cpu("avx512f"))],
    ids=["scalar", "sse", "native", "avx512"],
)
def test_exact_counts_are_the_analytic_ones(shell, programs, flags, real):
    command = (build_kernels(programs, *flags, f"-DREAL={real}"), 0, "triad", "stencil", "copy")
    kernels = known(count(shell, *command).stdout)
    bare = known(shell.run(*command).stdout)
    found = roofline(shell)
    for name in ("triad", "stencil"):
        loop = loop_at(found, name)
        assert kernels[name].checksum == bare[name].checksum
        assert loop["flops"] == loop["single_flops" if real == "float" else "double_flops"]
        assert loop["flops"] == pytest.approx(kernels[name].flops, rel=1e-4)
        assert loop["bytes"] == pytest.approx(kernels[name].bytes, rel=1e-4)
        assert loop["vector_share"] == pytest.approx(flags != SCALAR, abs=1e-4)
    copied = roofline(shell, "--region", "copy")["overview"]
    assert copied["bytes"] == pytest.approx(kernels["copy"].bytes, rel=1e-3)
    assert (found["counting"], found["uncounted_share"]) == ("exact", pytest.approx(0, abs=0.1))


@pytest.mark.slow
@pytest.mark.parametrize(
    "kernel",
    [
        pytest.param("masked", marks=needs_cpu("avx2")),
        pytest.param("masked_512", marks=needs_cpu("avx512f")),
    ],
)
def test_masked_lanes_do_not_count(shell, programs, kernel):
    expected = known(count(shell, build_kernels(programs, *VECTOR), 0, kernel).stdout)[kernel]
    (loop,) = (
        x for x in roofline(shell)["loops"] if (x["function"], x["kind"]) == (kernel, "loop")
    )
    assert (loop["flops"], loop["bytes"]) == (expected.flops, expected.bytes)


def test_each_loop_of_a_nest_and_each_callee_has_its_own_work(shell, programs):
    kernels = known(count(shell, build_kernels(programs, *SCALAR), 0, "nest", "calls").stdout)
    found = roofline(shell)
    assert loop_at(found, "outer")["flops"] == 5 * 1024
    assert loop_at(found, "inner")["flops"] == kernels["nest"].flops - 5 * 1024
    (callee,) = (loop for loop in found["loops"] if loop["name"] == "tiny (outside loops)")
    assert (callee["flops"], loop_at(found, "calls")["flops"]) == (kernels["calls"].flops, 0)


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize(
    "core",
    [
        "Nehalem",
        pytest.param("Haswell", marks=needs_cpu("avx2")),
        pytest.param("SkylakeX", marks=needs_cpu("avx512f")),
    ],
)
def test_openblas_dgemm_on_two_threads(shell, programs, core):
    program = build_kernels(programs, *SCALAR, "-DWITH_BLAS", "-Wl,--no-as-needed", "-lopenblas")
    env = {"OPENBLAS_CORETYPE": core, "OPENBLAS_NUM_THREADS": "2"}
    expected = known(count(shell, program, 0, "dgemm", env=env).stdout)["dgemm"]
    loops = [loop for loop in roofline(shell)["loops"] if "openblas" in (loop["module"] or "")]
    assert sum(loop["flops"] for loop in loops) == pytest.approx(expected.flops, rel=0.005)
    assert loops[0]["vector_share"] == 1
    assert (
        expected.checksum == known(shell.run(program, 0, "dgemm", env=env).stdout)["dgemm"].checksum
    )


def test_the_reference_blas_is_scalar(shell, programs):
    (library,) = Path("/usr/lib").glob("*/blas/libblas.so.3")
    flags = (
        "-DWITH_BLAS",
        "-DMATRIX=512",
        "-Wl,--no-as-needed",
        str(library),
        f"-Wl,-rpath,{library.parent}",
    )
    expected = known(count(shell, build_kernels(programs, *SCALAR, *flags), 0, "dgemm").stdout)
    found = roofline(shell, "--region", "dgemm")["overview"]
    assert found["flops"] == pytest.approx(expected["dgemm"].flops, rel=0.005)
    assert found["vector_share"] < 0.01


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_threads_are_counted_in_their_region(shell, programs, compiler):
    program = build_kernels(programs, *VECTOR, "-fopenmp", "-w", compiler=compiler)
    expected = known(count(shell, program, 0.4, "triad", env={"OMP_NUM_THREADS": "3"}).stdout)
    found = roofline(shell, "--region", "triad")
    assert found["overview"]["flops"] == pytest.approx(expected["triad"].flops, rel=0.005)
    cores = min(3, int(shell.run("nproc").stdout))
    assert (found["loops"][0]["threads"], found["cores"]) == pytest.approx((cores, cores), rel=0.25)


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.parametrize("way", ["brief thread", "brief child", "child first", "together"])
def test_only_those_that_work_side_by_side_shorten_a_loops_time(shell, programs, way):
    count(shell, programs.build("roofline/shared.c", *SCALAR, "-pthread"), way, exact=False)
    found = roofline(shell)
    # On a busy machine, two processes take turns.
    assert found["loops"][0]["threads"] == found["cores"] in ((1, 2) if way == "together" else (1,))


@pytest.mark.slow
@pytest.mark.alone
def test_windows_give_the_counts_and_mark_what_they_distort(shell, programs):
    """The rate's own accuracy is for the benchmark: here it is against the slowed run."""
    names = ("small_triad", "stencil", "calls")
    kernels = known(count(shell, build_kernels(programs, *VECTOR), 1, *names, exact=False).stdout)
    found = roofline(shell)
    assert found["counting"] == "windows"
    for name, comment in (("small_triad", "triad"), ("stencil", "stencil")):
        loop = loop_at(found, comment)
        assert loop["ai"] == pytest.approx(kernels[name].flops / kernels[name].bytes, rel=0.02)
        assert loop["flops"] == pytest.approx(kernels[name].flops, rel=0.25)
        assert loop["doubts"] == []
    assert "distorted" in roofline(shell, "--region", "calls")["overview"]["doubts"]


@pytest.mark.slow
def test_ranks_on_two_nodes_add_up_and_mpi_is_left_out(slurm, programs):
    program = build_kernels(programs, *VECTOR, "-DWITH_MPI", compiler="mpicc.openmpi")
    spec = job_file(slurm, True, "output: p\ncostly_ranks: 0-2")
    output = slurm.run("srun", "-N2", "-n4", f"--profile={spec}", program, 0, "stencil").stdout
    found = roofline(slurm)
    assert loop_at(found, "stencil")["flops"] == known(output)["stencil"].flops * 3 / 4
    assert not any(
        "libpmix" in (loop["module"] or "") and loop["bytes"] > 1e6 for loop in found["loops"]
    )
    assert found["roofs"]["DRAM"] > 0
    assert roofline(slurm, "--ranks", "0") is None
    slurm.run("jobprof", "merge", "-j", 3, "p")
    assert roofline(slurm) == found


def test_a_kernel_that_python_compiles_loads_and_deletes(shell):
    result = count(shell, sys.executable, APPS / "roofline/compiled.py")
    found = roofline(shell, "--region", "solve")
    (loop,) = (loop for loop in found["loops"] if loop["name"] == "relax kernel.c:3")
    assert loop["flops"] == float(result.stdout)
    assert found["overview"]["flops"] == pytest.approx(loop["flops"], rel=1e-6)
    assert roofline(shell)["overview"]["bytes"] > found["overview"]["bytes"] + 1e6


def test_pauses_are_left_out(shell):
    result = count(shell, sys.executable, APPS / "roofline/compiled.py", "pause")
    (loop,) = (loop for loop in roofline(shell)["loops"] if loop["name"] == "relax kernel.c:3")
    assert loop["flops"] == float(result.stdout) / 2


def test_a_full_table_keeps_the_totals(shell):
    text = "limits: {journal: 256KiB}"
    result = count(shell, sys.executable, APPS / "roofline/compiled.py", text=text)
    step = shell.step("p")
    assert step["roofline"]["overview"]["flops"] == pytest.approx(float(result.stdout), rel=0.005)


def runs_by_callgrind(path, function):
    runs, names, is_inside, is_call = Counter(), {}, False, False
    for line in path.read_text().splitlines():
        if named := re.match(r"(c?fn)=\((\d+)\) ?(.*)", line):
            names.setdefault(named[2], named[3])
            is_inside = names[named[2]].startswith(function) if named[1] == "fn" else is_inside
        elif line.startswith("0x") and is_inside and not is_call:
            runs[int(line.split()[0], 16)] += int(line.split()[-1])
        is_call = line.startswith("calls=")
    return runs


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_lammps_has_callgrinds_counts(shell):
    function = "LAMMPS_NS::PairLJCut::compute"
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (shell.folder / "in").write_text(re.sub(r"(?m)^run.*", "run 40", melt))
    lmp = ("lmp", "-in", "in", "-log", "none")
    tool = ("--tool=callgrind", "--dump-instr=yes", "--compress-pos=no", "--skip-plt=no")
    theirs = shell.run("valgrind", *tool, "--callgrind-out-file=out", *lmp, timeout=600).stdout
    runs = runs_by_callgrind(shell.folder / "out", function)
    (library,) = re.findall(r"=> (\S*/liblammps\S*)", shell.run("ldd", shutil.which("lmp")).stdout)
    span = (f"--start-address={min(runs)}", f"--stop-address={max(runs) + 16}")
    listing = shell.run("objdump", "-d", "--no-show-raw-insn", *span, library).stdout
    arithmetic = re.findall(r"(?m)^ *(\w+):\s+(?:add|sub|mul|div|sqrt|min|max)([sp])d ", listing)
    flops = sum(
        runs[int(address, 16)] * (2 if width == "p" else 1) for address, width in arithmetic
    )

    ours = count(shell, *lmp).stdout
    loops = [loop for loop in roofline(shell)["loops"] if loop["function"] == function]
    assert sum(loop["flops"] for loop in loops) == flops > 1e8
    assert sum(loop["instructions"] for loop in loops) == pytest.approx(runs.total(), rel=1e-5)
    assert re.findall(r"(?s)Step.*Loop time", ours) == re.findall(r"(?s)Step.*Loop time", theirs)
