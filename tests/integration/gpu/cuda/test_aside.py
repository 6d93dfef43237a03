"""When the CUDA back end steps aside."""

import pytest
from cudas import (
    FATAL_ERROR,
    MODULE,
    START,
    VARIABLE,
    call,
    launch,
    needs_module,
    play,
    region,
    script,
)

pytestmark = needs_module


def test_the_module_exports_its_entry_and_needs_only_libc(shell):
    symbols = shell.run("nm", "-D", "--defined-only", MODULE).stdout
    assert [line.split()[-1] for line in symbols.splitlines()] == [
        "InitializeInjection",
        "jobprof_cuda_join",
    ]
    needed = [
        line for line in shell.run("readelf", "-d", MODULE).stdout.splitlines() if "NEEDED" in line
    ]
    assert needed and not any("libcu" in line for line in needed)


def test_it_is_inert_unless_gpu_work_is_recorded(shell, cuda):
    env = {VARIABLE: str(MODULE), "JOBPROF_CUPTI": str(cuda.stand_in)}
    alone = shell.run(cuda.program, script(shell.folder, START, "state"), env=env)
    assert (alone.stdout, alone.stderr) == ("library=none\n", "")
    rank = play(shell, cuda, START, "state", env=env, spec="-gpu")
    assert (rank.states, rank.gaps) == ([{"library": "none"}], {})


def test_the_variable_is_set_only_for_the_gpu_feature(shell):
    show = ("sh", "-c", f"echo ${{{VARIABLE}-unset}}")
    for spec, value in (("default", MODULE.resolve()), ("-gpu", "unset")):
        result = shell.run("jobprof", "run", f"--profile={spec}", "-o", f"p{spec}", "--", *show)
        assert result.stdout == f"{value}\n"


def test_an_automatic_profile_leaves_the_variable_unset(site, member, public_prefix):
    site.automatic()
    show = ("sh", "-c", f"echo ${{{VARIABLE}-unset}} ${{JOBPROF_FEATURES:+profiled}}")
    assert member.run("srun", *show).stdout == "unset profiled\n"
    asked = member.run("srun", "--profile", *show)
    assert asked.stdout == f"{public_prefix}/lib/jobprof/cuda.so profiled\n"


def test_another_tools_variable_is_left_and_reported(shell):
    env = {VARIABLE: "/opt/tool/injection.so"}
    result = shell.run("jobprof", "run", "-o", "p", "--", "printenv", VARIABLE, env=env)
    assert result.stdout == "/opt/tool/injection.so\n"
    (warning,) = shell.step("p")["warnings"]
    assert "another tool holds" in warning and VARIABLE in warning


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("cuptiSubscribe:39:1", "another profiler or debugger holds CUPTI"),
        ("cuptiSubscribe:15:1", "cuptiSubscribe: NOT_INITIALIZED"),
        ("cuptiEnableDomain:35:2", "cuptiEnableDomain: INSUFFICIENT_PRIVILEGES"),
        ("cuptiActivityRegisterCallbacks:999:1", "offering buffers: UNKNOWN"),
        ("cuptiActivityEnable:14:3", "cuptiActivityEnable: NOT_COMPATIBLE"),
    ],
)
def test_a_failed_start_leaves_cupti_as_it_was(shell, cuda, failure, cause):
    rank = play(shell, cuda, START, launch("k"), "state", env={"STAND_IN_FAILS": failure})
    assert (rank.cause, rank.gaps, rank.tree) == (f"CUDA: {cause}", {"off": 1}, [])
    assert [rank.states[0][key] for key in ("subscribed", "kinds", "clock")] == [
        "0",
        "0",
        "default",
    ]


def test_the_real_library_fails_without_a_driver(shell, each_cuda):
    rank = play(shell, each_cuda, START, env={"JOBPROF_CUPTI": str(each_cuda.cupti.library)})
    assert rank.cause.startswith("CUDA: cuptiSubscribe: ")


def test_libraries_that_will_not_do(shell, cuda):
    for library, cause in {
        "/absent/libcupti.so": "the library in JOBPROF_CUPTI cannot be loaded",
        "libm.so.6": "libcupti lacks cuptiActivityDisable",
        cuda.stand_in_with(
            "-DCLAIMED_VERSION=140000"
        ): "CUPTI version 140000 is not of CUDA 12 or 13",
    }.items():
        rank = play(shell, cuda, START, env={"JOBPROF_CUPTI": str(library)})
        assert rank.cause == f"CUDA: {cause}"


def test_a_fatal_error_in_cupti_is_reported(shell, cuda):
    if cuda.cupti.version() < 22:
        pytest.skip("this CUPTI announces no errors")
    before = (launch("k"), call("cudaDeviceReset"), "enter cudaMalloc")
    rank = play(shell, cuda, START, *before, FATAL_ERROR, region("after", launch("lost")))
    assert rank.cause == "CUDA: CUPTI stopped with a fatal error during the run"
    assert (rank.kernels, rank.counts("region")) == ({"k": 1}, {"after": 1})
