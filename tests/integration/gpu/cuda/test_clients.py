"""A profiler inside the program gets CUPTI, and the report says so. client.c plays Kineto."""

import pytest
from cudas import RUNNING, START, launch, needs_module, play, region, script

pytestmark = needs_module

STARTS = ["start_with_subscription", "start_with_clock", "start_with_buffers"]
THREE_KERNELS = {"errors": "0", "kernels": "3", "foreign_buffers": "0", "on_another_clock": "0"}


def client_of(stage, cupti):
    """Returns a function that gives the words which call into the client."""
    link = (cupti, stage.cupti.library, f"-Wl,-rpath,{cupti.parent}:{stage.cupti.library.parent}")
    flags = (*stage.cupti.newest_records(), "-Wl,-z,now", *link)
    library = stage.library("client.c", "libclient.so", *flags)
    return lambda function: f"call-in {library} {function}"


@pytest.mark.parametrize("start", STARTS)
def test_a_profiler_that_starts_in_mid_run(shell, each_cuda, start):
    client = client_of(each_cuda, each_cuda.stand_in)
    before = region("before", launch("ours"), launch("ours"), launch("running", ns=RUNNING))
    during = (client(start), *[launch("theirs")] * 3, client("stop"))
    rank = play(shell, each_cuda, START, before, *during, region("after", launch("nobodys")))
    assert rank.states == [THREE_KERNELS]
    assert rank.kernels == {"before/ours": 2}
    assert rank.gaps == {"off": 1, "unfinished": 1}
    assert rank.cause == "CUDA: the program's own profiler took over CUPTI in mid-run"
    assert rank.counts("region") == {"before": 1, "after": 1}


@pytest.mark.parametrize("start", STARTS)
def test_a_profiler_that_starts_before_cuda(shell, cuda, start):
    client = client_of(cuda, cuda.stand_in)
    rank = play(shell, cuda, client(start), START, *[launch("theirs")] * 3, client("stop"))
    assert rank.states == [THREE_KERNELS]
    assert (rank.kernels, rank.gaps) == ({}, {"off": 1})
    assert rank.cause == "CUDA: the program's own profiler holds CUPTI"


def test_a_profiler_that_is_only_loaded_takes_nothing(shell, cuda):
    library = client_of(cuda, cuda.stand_in)("stop").split()[1]
    rank = play(shell, cuda, f"load {library}", START, launch("ours"))
    assert (rank.kernels, rank.gaps) == ({"ours": 1}, {})


def test_a_call_that_another_thread_is_in_is_followed_to_its_end(shell, cuda):
    client = client_of(cuda, cuda.stand_in)
    waiting = script(shell.folder, "enter cudaDeviceSynchronize sleep 500000 leave 0", region("r"))
    starting = script(shell.folder, "sleep 200000", client("start_with_subscription"))
    rank = play(shell, cuda, START, f"threads 2 {waiting} {starting}")
    assert (rank.counts("region"), rank.gaps) == ({"r": 1}, {"off": 1})


def test_the_real_library_gets_the_call_and_answers_as_it_would(shell, each_cuda):
    """With no driver, it refuses."""
    real = each_cuda.cupti.library
    words = (client_of(each_cuda, real)("start_with_subscription"), START)
    rank = play(shell, each_cuda, *words, env={"JOBPROF_CUPTI": str(real)})
    bare = shell.run(each_cuda.program, script(shell.folder, *words)).stdout
    assert rank.result.stdout == bare and bare.startswith("refused=")
    assert rank.cause == "CUDA: the program's own profiler holds CUPTI"
