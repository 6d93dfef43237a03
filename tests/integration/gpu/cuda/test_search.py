"""Which CUPTI the CUDA back end loads."""

import os
import shutil
from pathlib import Path

import pytest
from cudas import (
    START,
    launch,
    needs_module,
    play,
)

pytestmark = needs_module


def chosen(shell, cuda, *first, program=None, **env):
    env = {"JOBPROF_CUPTI": ""} | {name: str(value) for name, value in env.items()}
    rank = play(shell, cuda, *first, START, launch("k"), "state", env=env, program=program)
    assert rank.kernels == {"k": 1}, rank.warnings
    return os.path.relpath(rank.states[0]["library"], shell.folder)


def runtime_at(cuda, path):
    """Only its name and place matter."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(cuda.programs.build("process/hello.c", "-shared", "-fPIC"), path)
    return f"load {path}"


def driver_of(shell, cuda, release):
    """The environment in which the driver's file is named as in that release."""
    shutil.copy(cuda.driver, shell.folder / f"libcuda.so.{release}")
    (shell.folder / "libcuda.so.1").symlink_to(f"libcuda.so.{release}")
    return {"LD_LIBRARY_PATH": str(shell.folder)}


@pytest.mark.parametrize(
    ("runtime", "cupti"),
    [
        ("toolkit/lib64/libcudart.so.12", "toolkit/extras/CUPTI/lib64/libcupti.so.12"),
        ("nvidia/cuda_runtime/lib/libcudart.so.12", "nvidia/cuda_cupti/lib/libcupti.so.12"),
        ("nvidia/cu13/lib/libcudart.so.13", "nvidia/cu13/lib/libcupti.so.13"),
        ("app.libs/libcudart-9335f6a2.so.12", "home/lib64/libcupti.so.12"),
    ],
)
def test_cupti_is_of_the_programs_own_release(shell, cuda, runtime, cupti):
    for path in (cupti, "home/lib64/libcupti.so.13"):
        cuda.install(shell.folder / path)
    load = runtime_at(cuda, shell.folder / runtime)
    assert chosen(shell, cuda, load, CUDA_HOME=shell.folder / "home") == cupti


def test_a_loaded_cupti_comes_first_and_then_pythons(shell, cuda):
    wheel = "venv/lib/python3.11/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12"
    for path in ("own/libcupti-1a2b.so.12", wheel, "home/lib64/libcupti.so.13"):
        cuda.install(shell.folder / path)
    home = {"CUDA_HOME": shell.folder / "home"}
    load = f"load {shell.folder}/own/libcupti-1a2b.so.12"
    assert chosen(shell, cuda, load, **home) == "own/libcupti-1a2b.so.12"
    assert chosen(shell, cuda, VIRTUAL_ENV=shell.folder / "venv", **home) == wheel
    python = shell.folder / "venv/bin/python"
    python.parent.mkdir()
    python.symlink_to(cuda.program)
    assert chosen(shell, cuda, program=python, **home) == wheel


@pytest.mark.parametrize(("driver", "major"), [("575.57.08", 12), ("580.65.06", 13)])
def test_cupti_is_no_newer_than_the_driver(shell, cuda, driver, major):
    for each in (12, 13):
        cuda.install(shell.folder / f"home/lib64/libcupti.so.{each}")
    found = chosen(shell, cuda, CUDA_HOME=shell.folder / "home", **driver_of(shell, cuda, driver))
    assert found == f"home/lib64/libcupti.so.{major}"


def test_the_systems_cupti_is_the_last_resort(shell, cuda):
    """It is the real one, which gets as far as finding no driver."""
    rank = play(shell, cuda, START, env={"JOBPROF_CUPTI": ""})
    assert rank.cause.startswith("CUDA: cuptiSubscribe: ")


def test_no_cupti_for_an_old_driver(shell, cuda):
    env = driver_of(shell, cuda, "575.57.08") | {"JOBPROF_CUPTI": ""}
    known = shell.run("/sbin/ldconfig", "-p").stdout
    if "libcupti.so.12" in known or any(Path("/usr/local/cuda").glob("**/libcupti.so.12")):
        pytest.skip("this machine has the CUPTI of CUDA 12")
    if cuda.cupti.version() < 130000:
        pytest.skip("the build's own CUPTI suits every driver")
    rank = play(shell, cuda, START, env=env)
    assert rank.cause == "CUDA: no libcupti for this driver; set JOBPROF_CUPTI"
