"""Other compilers, libraries and CPUs. mpis.py has the other MPIs."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from builds import JOBS, build, build_heat, check_heat
from glibcs import compile_flags, newest_version, on_x86, own_glibc_flags
from harness import PREFIX, ROOT
from mpis import download, from_conda

pytestmark = pytest.mark.full


def run_unit_tests(shell):
    ctest = (
        "ctest",
        "--label-regex",
        "unit",
        "--output-on-failure",
        "--no-tests=error",
        "-j",
        JOBS,
    )
    output = shell.run(*ctest, cwd=shell.folder / "build", timeout=900).stdout
    assert int(re.search(r"0 tests failed out of (\d+)", output)[1]) > 30


@pytest.mark.alone
def test_clang_with_the_newest_hdf5(shell, five_ranks_copy):
    hdf5 = from_conda("newest-hdf5", "hdf5>=1.14=nompi*")
    build(
        shell,
        "-DCMAKE_C_COMPILER=clang",
        f"-DHDF5_ROOT={hdf5}",
        f"-DCMAKE_INSTALL_RPATH={hdf5}/lib",  # CMake adds none that lies in the source tree
        "-DHDF5_NO_FIND_PACKAGE_CONFIG_FILE=ON",
    )
    run_unit_tests(shell)
    prefix = shell.folder / "prefix"
    shell.run("cmake", "--install", "build", "--prefix", prefix)
    jobprof = prefix / "bin/jobprof"
    assert f"{hdf5}/lib/libhdf5" in shell.run("ldd", jobprof).stdout

    # Each HDF5 reads what the other wrote.
    expected = shell.report(five_ranks_copy)
    shell.run(jobprof, "merge", five_ranks_copy)
    assert shell.report(five_ranks_copy / "profile.h5") == expected

    files = [f"store/test_{name}.py" for name in ("files", "merge", "old_formats", "trace")]
    files += ["annotations/test_regions.py", "sampling/test_call_paths.py", "mpi/test_counts.py"]
    env = {"JOBPROF_PREFIX": str(prefix), "JOBPROF_TEST_TOOLS": f"{shell.folder}/build/tests/tools"}
    tests = (f"tests/integration/{name}" for name in files)
    options = ("-q", "--slow", "--tb=short", f"--basetemp={shell.folder}/tests")
    env["PYTEST_ADDOPTS"] = ""
    shell.run(sys.executable, "-m", "pytest", *options, *tests, env=env, cwd=ROOT, timeout=900)


@on_x86
def test_the_preloaded_library_built_on_glibc_2_28(shell):
    build(shell, f"-DCMAKE_C_FLAGS=-O2 {' '.join(compile_flags('2.28'))}", targets=["preload"])
    library = shell.folder / "build/libprof/preload.so"
    assert newest_version(shell, library) <= 4

    # It records a program that runs on that libc, and an MPI program on this one.
    prefix = shutil.copytree(PREFIX, shell.folder / "prefix", symlinks=True)
    shutil.copy(library, prefix / "lib/jobprof")
    source = ROOT / "tests/apps/roofline/shared.c"
    shell.run("cc", "-O2", *own_glibc_flags("2.28"), source, "-pthread", "-o", "old")
    run = (prefix / "bin/jobprof", "run", "--profile=sample", "-o")
    shell.run(*run, "old-p", "--", "./old", "brief thread")
    assert shell.step("old-p")["functions"][0]["name"] == "work"
    build_heat(shell, prefix)
    shell.run(*run, "p", "--", "mpirun.openmpi", "-n", 2, "./heat")
    check_heat(shell.step("p"))


def aarch64_root():
    """Debian's libraries for arm64, unpacked with no change to the system."""
    packages = "libc6-dev libhdf5-dev libjansson-dev libyaml-dev libdw-dev libcmocka-dev libstdc++6"
    packages += " libslurm-dev opencl-c-headers"
    script = f"""set -e; mkdir -p aarch64/{{lists,archives}}/partial; cd aarch64; touch status
        apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
            -o Debug::NoLocking=1
            -o Dir::State::Lists=$PWD/lists -o Dir::State::status=$PWD/status -o Dir::Cache=$PWD)
        "${{apt[@]}}" update
        "${{apt[@]}}" install --download-only --no-install-recommends {packages}
        for package in archives/*.deb; do dpkg-deb --extract $package root; done
        find root -lname '/*' | while read -r at; do ln -sfn $PWD/root$(readlink $at) $at; done
        rm -r lists archives"""
    return download("aarch64", ("bash", "-c", script)) / "root"


@on_x86
def test_the_unit_tests_on_aarch64(shell):
    if "ID=debian" not in Path("/etc/os-release").read_text().split():
        pytest.skip("only Debian has its libraries for arm64 in the same archive")
    root = aarch64_root()
    libraries = root / "usr/lib/aarch64-linux-gnu"
    folders = os.pathsep.join(map(str, (libraries, root / "lib/aarch64-linux-gnu")))
    options = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_SYSROOT": root,
        "CMAKE_CROSSCOMPILING_EMULATOR": f"qemu-aarch64;-L;{root}",
        "CMAKE_EXE_LINKER_FLAGS": f"-Wl,-rpath-link,{folders}",
        "HDF5_ROOT": libraries / "hdf5/serial",
        **{f"CMAKE_FIND_ROOT_PATH_MODE_{kind}": "ONLY" for kind in ("INCLUDE", "LIBRARY")},
        **{f"JOBPROF_WITH_{part}": "OFF" for part in ("MPI", "PYTHON", "FORTRAN", "CUDA")},
        **{f"JOBPROF_WITH_{part}": "ON" for part in ("SLURM", "OPENCL")},
    }
    env = {"PKG_CONFIG_LIBDIR": f"{libraries}/pkgconfig", "PKG_CONFIG_SYSROOT_DIR": str(root)}
    build(shell, *(f"-D{name}={value}" for name, value in options.items()), env=env)
    assert "aarch64" in shell.run("file", "build/libprof/preload.so").stdout
    assert newest_version(shell, "build/libprof/preload.so") == 17
    assert newest_version(shell, "build/libprof/gpu/opencl/opencl.so") <= 28
    run_unit_tests(shell)
