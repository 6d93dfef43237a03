"""What the CUDA back end records, with NVIDIA's own records and parser and a stand-in driver."""

import random
import statistics
from collections import Counter

import pytest
from cudas import (
    CONTEXT_CREATED,
    COPY,
    KERNEL,
    MEMSET,
    NODE_CREATED,
    PEER_COPY,
    RUNNING,
    START,
    call,
    launch,
    needs_module,
    play,
    region,
    script,
    work,
)

pytestmark = needs_module


def test_kernels_by_region_device_and_stream(shell, each_cuda):
    times = [1000, 2000, 4000, 9000]
    rank = play(
        shell,
        each_cuda,
        "begin early",
        START,
        launch("first"),
        "end early",
        region("solve", *(launch("_Z4stepPf", ns=ns) for ns in times)),
        region("solve", region("halo", launch("pack", device=2, stream=13, ns=RUNNING))),
        region("other", "complete 500", launch("pack", device=2, stream=14)),
        call("cuLaunchKernelEx_ptsz", work(KERNEL, "outside")),
        "state",
    )
    assert rank.gaps == {}
    assert {key: row["calls"] for key, row in rank.streams.items()} == {
        ("early/first", 0, 7): 1,
        ("solve/_Z4stepPf", 0, 7): 4,
        ("solve/halo/pack", 2, 13): 1,
        ("other/pack", 2, 14): 1,
        ("outside", 0, 7): 1,
    }
    step = rank.streams["solve/_Z4stepPf", 0, 7]
    figures = [step[key] * 1e9 for key in ("time_s", "shortest_s", "longest_s", "stddev_s")]
    assert figures == pytest.approx([16000, 1000, 9000, statistics.stdev(times)])
    assert rank.streams["solve/halo/pack", 2, 13]["time_s"] == pytest.approx(500e-9)
    assert (rank.states[0]["clock"], rank.states[0]["kinds"]) == ("monotonic", "4")
    columns = ("backend", "device", "id", "model", "operations")
    assert [tuple(row[key] for key in columns) for row in rank.table("gpu_devices")] == [
        ("cuda", 0, "GPU-00102030-4050-6070-8090-a0b0c0d0e0f0", "Model 0", 6),
        ("cuda", 1, "GPU-01112131-4151-6171-8191-a1b1c1d1e1f1", "Model 1", 0),
        ("cuda", 2, "GPU-02122232-4252-6272-8292-a2b2c2d2e2f2", "Model 2", 2),
    ]
    reported = {row["mangled_name"] or row["name"]: row["calls"] for row in shell.step("p")["gpu"]}
    assert reported["_Z4stepPf"] == 4


def test_copies_and_memsets(shell, each_cuda):
    # One call may make several records, as a batch does. Each direction has a bit of the size.
    copies = (work(COPY, direction=kind, size=1 << kind) for kind in range(11))
    rank = play(
        shell,
        each_cuda,
        START,
        region("all", call("cudaMemcpyAsync", *copies)),
        region("peer", call("cudaMemcpyPeerAsync", work(PEER_COPY, size=5 << 32, device=1))),
        region("fill", *(call("cudaMemset", work(MEMSET, size=n, stream=9)) for n in (10, 30))),
    )
    assert rank.gaps == {}
    assert {key: (row["calls"], row["bytes"]) for key, row in rank.streams.items()} == {
        ("all/other copy", 0, 7): (1, 1),
        ("all/host to device", 0, 7): (2, 2 + 8),
        ("all/device to host", 0, 7): (2, 4 + 16),
        ("all/device to device", 0, 7): (4, 32 + 64 + 128 + 256),
        ("all/host to host", 0, 7): (1, 512),
        ("all/peer to peer", 0, 7): (1, 1024),
        ("peer/peer to peer", 1, 7): (1, 5 << 32),
        ("fill/memset", 0, 9): (2, 40),
    }
    assert rank.counts("memset") == {"fill/memset": 2}


def test_calls_are_outermost_plainly_named_and_told_from_waits(shell, each_cuda):
    waits = ["cudaDeviceSynchronize", "cuStreamSynchronize", "cudaEventSynchronize", "cudaFree"]
    waits += ["cudaFreeHost", "cuMemFree", "cudaMemcpy2D", "cuMemcpyDtoH", "cudaDeviceReset"]
    others = ["cudaMalloc", "cudaMemset", "cudaMemcpyAsync", "cudaFreeAsync", "cuMemFreeAsync"]
    others += ["cudaStreamWaitEvent", "cudaEventQuery", "cudaLaunchHostFunc", "cuMemAddressFree"]
    others += ["cudaGraphAddMemcpyNode"]
    rank = play(
        shell,
        each_cuda,
        START,
        *map(call, waits + others),
        call("cudaGetLastError"),
        call("cuCtxGetCurrent"),
        region("r", call("cudaMemcpy_ptds", call("cuMemcpyHtoD_v2", "sleep 20000"))),
        region("r", call("cudaMemcpy"), call("cuMemAlloc_v2"), call("cudaMalloc", result=2)),
        "enter cudaStreamQuery jump-out",
        call("cudaStreamQuery"),
        call("cudaStreamCreate"),
    )
    assert rank.gaps == {}
    assert rank.counts("gpu_wait") == dict.fromkeys(waits, 1) | {"r/cudaMemcpy": 2}
    assert rank.counts("gpu_call") == dict.fromkeys(others, 1) | {
        "r/cuMemAlloc": 1,
        "r/cudaMalloc": 1,
        "cudaStreamQuery": 2,
        "cudaStreamCreate": 1,
    }
    (row,) = rank.table("ranks")
    assert 0.019 < row["gpu_wait_s"] < row["gpu_call_s"] < row["elapsed_s"]


def test_the_calls_that_cuda_13_adds(shell, each_cuda):
    if each_cuda.cupti.version() < 130000:
        pytest.skip("CUDA 12 has other calls for this")
    batch = (work(COPY, direction=1, size=100), work(COPY, direction=1, size=28))
    rank = play(
        shell,
        each_cuda,
        START,
        call("__cudaPushCallConfiguration"),
        call("__cudaGetKernel"),
        region("r", call("__cudaLaunchKernel", work(KERNEL, "k")), launch("k")),
        region("r", call("cudaMemcpyBatchAsync", *batch)),
    )
    assert rank.counts("gpu_call") == {"r/cudaLaunchKernel": 2, "r/cudaMemcpyBatchAsync": 1}
    assert (rank.kernels, rank.gaps) == ({"r/k": 2}, {})
    assert rank.streams["r/host to device", 0, 7]["bytes"] == 128


@pytest.mark.parametrize("announced", [NODE_CREATED, ""], ids=["announced", "unannounced"])
def test_a_graphs_nodes_belong_to_the_region_that_launched_it(shell, each_cuda, announced):
    nodes = [work(KERNEL, "node")] * 100 + [work(COPY, direction=2, size=8)]
    replay = call("cudaGraphLaunch", call("cuGraphLaunch", *nodes))
    rank = play(
        shell,
        each_cuda,
        START,
        call("cudaStreamBeginCapture", call("cuStreamBeginCapture_v2")),
        region("capture", call("cudaLaunchKernel", announced), call("cudaMemcpyAsync", announced)),
        call("cudaStreamEndCapture", call("cuStreamEndCapture")),
        region("a", replay, replay),
        region("b", replay, call("cudaGraphLaunch")),
    )
    assert (rank.kernels, rank.gaps) == ({"a/node": 200, "b/node": 100}, {})
    assert rank.counts("copy") == {"a/device to host": 2, "b/device to host": 1}
    assert rank.counts("gpu_call")["a/cudaGraphLaunch"] == 2


def test_records_may_carry_the_id_of_the_inner_call(shell, cuda):
    inner = f"enter-apart cuLaunchKernel {work(KERNEL, 'k')} leave 0"
    hidden = call("cudaMalloc", call("cuMemsetD8_v2", work(MEMSET)))
    rank = play(shell, cuda, START, region("r", call("cudaLaunchKernel", inner), hidden))
    assert (rank.counts("kernel", "memset"), rank.gaps) == ({"r/k": 1, "r/memset": 1}, {})


def test_a_pause_leaves_out_what_it_launches(shell, cuda):
    before, during = launch("before", ns=RUNNING), launch("during", ns=RUNNING)
    rank = play(shell, cuda, START, before, "pause", during, "complete 10 resume", launch("after"))
    assert (rank.kernels, rank.gaps) == ({"before": 1, "after": 1}, {})


@pytest.mark.parametrize("seed", range(2))
def test_random_threads_add_up(shell, each_cuda, seed):
    """Ids leap as they do in a loop that polls, by strides that would collide, and wrap around."""
    rng = random.Random(seed)
    times, scripts = Counter(), []
    for _ in range(4):
        parts = []
        for _ in range(1500):
            where, name, ns = rng.choice("abc"), rng.choice("xyz"), rng.randrange(1, 10**6)
            facts = {"device": rng.randrange(3), "stream": rng.randrange(2)}
            parts.append(region(where, launch(name, ns=ns, **facts)))
            parts.append(f"skip-ids {rng.choice([0, 0, 7, 2**15 - 1, 2**18 - 1])}")
            times[(f"{where}/{name}", *facts.values())] += ns
        scripts.append(script(shell.folder, *parts))
    threads = f"threads 4 {' '.join(map(str, scripts))}"
    rank = play(shell, each_cuda, START, f"skip-ids {2**32 - 10**8}", threads)
    assert (sum(rank.kernels.values()), rank.gaps) == (6000, {})
    assert {key: round(row["time_s"] * 1e9) for key, row in rank.streams.items()} == times


@pytest.mark.parametrize(
    ("refusals", "models"), [("1", ["Model 0", "Model 1", "Model 2"]), ("99", ["unknown"])]
)
def test_a_driver_that_will_not_name_its_devices(shell, cuda, refusals, models):
    parts = ("init", call("cudaGetDeviceCount"), CONTEXT_CREATED, launch("k", device=1))
    rank = play(shell, cuda, *parts, env={"DRIVER_REFUSALS": refusals})
    assert [device["model"] for device in rank.table("gpu_devices")] == models
    assert list(rank.streams) == [("k", 1, 7)]


def test_a_process_that_only_starts_the_driver_names_its_devices(shell, cuda):
    rank = play(shell, cuda, "init")
    assert (len(rank.table("gpu_devices")), rank.tree, rank.gaps) == (3, [], {})
