"""What the CUDA back end loses, and how it ends, with a stand-in driver."""

import pytest
from cudas import (
    CONTEXT_CREATED,
    CONTEXT_ENDING,
    KERNEL,
    KILLED,
    NODE_CREATED,
    RUNNING,
    START,
    UNTIMED,
    call,
    launch,
    needs_module,
    play,
    region,
    script,
    work,
)

pytestmark = needs_module


def test_each_kind_of_loss_is_counted_once(shell, each_cuda):
    rank = play(
        shell,
        each_cuda,
        START,
        launch("fine"),
        *[launch("untimed", ns=UNTIMED)] * 2,
        *[call("cudaLaunchKernel", work(0))] * 3,
        *[work(KERNEL, "stray")] * 4,
        call("cudaLaunchKernel", result=9),
        call("cudaMemcpy"),
        f"threads 1 {script(shell.folder, *[launch('running', ns=RUNNING)] * 5)}",
    )
    assert rank.kernels == {"fine": 1, "stray": 4}
    assert rank.gaps == {"untimed": 2, "dropped": 3, "no origin": 4, "unfinished": 5}


def test_a_kernel_whose_record_never_comes_is_unfinished(shell, cuda):
    """So it goes when a profiler with a hidden CUPTI of its own takes the records."""
    capture = (call("cudaStreamBeginCapture"), call("cudaStreamEndCapture", result=901))
    rank = play(shell, cuda, START, *capture, call("cudaLaunchKernel"), call("cuLaunchKernel"))
    assert rank.gaps == {"unfinished": 2}


def test_a_killed_process_keeps_its_kernels(shell, cuda):
    """The hung kernel withholds its own buffer, and no more. Nothing is forced out."""
    empty, captured = call("cudaMemcpyAsync"), call("cudaLaunchKernel", NODE_CREATED)
    rank = play(
        shell,
        cuda,
        START,
        f"threads 1 {script(shell.folder, empty, region('r', *[launch('done')] * 10))}",
        launch("hung", ns=RUNNING),
        launch("behind"),
        "await-drain state",
        captured,
        launch("late"),
        "enter cudaDeviceSynchronize kill",
        status=KILLED,
    )
    assert (rank.kernels, rank.gaps["unfinished"]) == ({"r/done": 10}, 3)
    assert rank.states[0]["forced"] == "0"
    assert shell.step("p")["ended"][0]["inside"] == ["cudaDeviceSynchronize"]


def test_a_gpu_that_is_never_idle_withholds_little(shell, cuda):
    parts = [f"complete 10 {launch('k', ns=RUNNING)}"] * 100
    rank = play(shell, cuda, START, *parts, "kill", status=KILLED)
    assert rank.kernels["k"] + rank.gaps["unfinished"] == 100
    assert rank.gaps["unfinished"] < 40


@pytest.mark.full
def test_memory_is_bounded_when_nothing_finishes(shell, cuda):
    if cuda.cupti.version() < 27:
        pytest.skip("this CUPTI cannot be refused a buffer")
    count = 400_000
    launches = [call("cuLaunchKernel", work(KERNEL, "k", ns=RUNNING))] * count
    rank = play(shell, cuda, START, region("r", *launches), "complete 10")
    assert set(rank.gaps) == {"dropped", "no origin"}
    assert rank.kernels["k"] == rank.gaps["no origin"]
    assert sum(rank.kernels.values()) + rank.gaps["dropped"] == count
    assert sum(rank.kernels.values()) * 200 < 64 << 20


def before_12_9(cuda):
    """The stand-in then aborts if it is refused a buffer."""
    return {"JOBPROF_CUPTI": str(cuda.stand_in_with("-DCLAIMED_VERSION=26"))}


def test_an_old_cupti_gets_a_buffer_in_the_child_of_a_fork(shell, cuda):
    child = script(shell.folder, launch("child"))
    rank = play(shell, cuda, START, f"fork {child}", launch("parent"), env=before_12_9(cuda))
    assert (rank.kernels, rank.gaps) == ({"parent": 1}, {})


@pytest.mark.full
def test_an_old_cupti_has_its_buffers_forced_out_in_place_of_a_refusal(shell, cuda):
    count = 400_000
    launches = [call("cuLaunchKernel", work(KERNEL, "k", ns=RUNNING))] * count
    ending = (launch("k", ns=RUNNING), "sleep 2500000 state complete 10")
    rank = play(shell, cuda, START, *launches, *ending, env=before_12_9(cuda))
    assert rank.states[0]["forced"] == "1"
    assert rank.kernels.get("k", 0) + rank.gaps["unfinished"] == count + 1


@pytest.mark.parametrize(
    "ending",
    ["enter cudaDeviceReset", "enter cuCtxDestroy_v2", f"enter cudaFree {CONTEXT_ENDING}"],
    ids=["reset", "destroy", "release"],
)
def test_records_are_fetched_before_a_context_ends(shell, cuda, ending):
    rank = play(shell, cuda, START, launch("k"), ending, "kill", status=KILLED)
    assert (rank.kernels, rank.gaps.get("unfinished")) == ({"k": 1}, None)


def test_exit_handlers_that_use_cuda(shell, cuda):
    """The stand-in aborts if it is flushed after its own handler has run."""
    last = script(shell.folder, launch("too-late"), call("cudaDeviceReset"))
    rank = play(shell, cuda, f"at-exit {last}", START, launch("k"))
    assert (rank.kernels, rank.gaps) == ({"k": 1}, {"unfinished": 1})

    destructor = script(shell.folder, "complete 10", launch("destructor"))
    rank = play(
        shell, cuda, f"init at-exit {destructor} {CONTEXT_CREATED}", launch("k", ns=RUNNING)
    )
    assert (rank.kernels, rank.gaps) == ({"k": 1, "destructor": 1}, {})


def test_the_child_of_a_fork_leaves_cupti_alone(shell, cuda):
    """The stand-in aborts if a child flushes it."""
    child = script(shell.folder, launch("child"), call("cudaDeviceReset"))
    rank = play(shell, cuda, START, launch("parent"), f"fork {child}", launch("parent"))
    assert (rank.kernels, rank.gaps) == ({"parent": 2}, {})


@pytest.mark.full
def test_exit_does_not_hang_on_a_lock_of_cuptis(shell, cuda):
    rank = play(shell, cuda, START, launch("k", ns=RUNNING), "jam")
    assert rank.gaps == {"unfinished": 1}
