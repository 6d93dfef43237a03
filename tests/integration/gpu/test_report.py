"""GPU work from the recorder to the reports, with made-up operations whose times are exact."""

import random
import re
import shutil
import statistics

import h5py
import pytest
from gpus import (
    AXPY,
    MIB,
    device,
    exactly,
    in_turn,
    kernel,
    operation,
    play,
    region,
    table_in,
    write_scripts,
)
from harness import by_name, by_path
from hostile import HOSTILE_NAMES, assert_fit_for_a_terminal


def text_of(shell, path="out"):
    text = shell.run("jobprof", "report", path).stdout
    assert_fit_for_a_terminal(text)
    return text


def test_operations_are_booked_to_the_regions_that_launched_them(three_ranks):
    gpu = three_ranks.step("out")["gpu"]
    found = [(g["name"], g["kind"], "/".join(g["region"]), g["calls"], g["bytes"]) for g in gpu]
    assert found == [
        ("host to device", "copy", "main", 2, 4 * MIB),
        (AXPY, "kernel", "main/solve", 3, None),
        (AXPY, "kernel", "main/output", 1, None),
        ("memset", "memset", "main", 1, 4096),
        ("reduce", "kernel", "main/solve", 1, None),
        ("warm_up", "kernel", "", 1, None),
    ]
    axpy = gpu[1]
    assert (axpy["mangled_name"], gpu[0]["mangled_name"]) == ("_ZN4blas4axpyIfEEvPT_i", None)
    stat = {"sum": 900, "min": 0, "mean": 300, "max": 500}
    assert axpy["time_s"] == {key: exactly(us) for key, us in stat.items()} | {"max_rank": 1}
    spread = [axpy[key] for key in ("shortest_s", "longest_s", "stddev_s")]
    assert spread == [exactly(100), exactly(500), exactly(200)]
    keys = ("backend", "device", "stream", "calls", "sum_s")
    assert [[stream[key] for key in keys] for stream in axpy["streams"]] == [
        ["cuda", 0, 7, 2, exactly(600)],
        ["cuda", 0, 8, 1, exactly(300)],
    ]


def test_totals_are_over_all_regions(three_ranks):
    totals = by_name(three_ranks.step("out")["gpu_totals"])
    assert list(totals) == [AXPY, "host to device", "memset", "reduce", "warm_up"]
    axpy, copy = totals[AXPY], totals["host to device"]
    assert (axpy["calls"], axpy["time_s"]["sum"]) == (4, exactly(1300))
    assert axpy["stddev_s"] == exactly(statistics.stdev([100, 300, 500, 400]))
    assert axpy["median_s"] == pytest.approx(350e-6, rel=0.125)
    assert [copy[key] for key in ("bytes", "least_bytes", "most_bytes")] == [4 * MIB, MIB, 3 * MIB]
    assert copy["median_s"] == exactly(500)


def test_regions_have_the_gpu_time_of_all_below_them(three_ranks):
    step = three_ranks.step("out")
    regions = by_path(step["regions"])
    assert {path: region["gpu_s"]["sum"] for path, region in regions.items()} == {
        "main": exactly(2750),
        "main/solve": exactly(1100),
        "main/output": exactly(400),
    }
    calls = by_name(step["gpu_calls"])
    assert {name: (call["calls"], call["blocking"]) for name, call in calls.items()} == {
        "cudaDeviceSynchronize": (1, True),
        "cudaLaunchKernel": (1, False),
    }
    assert sum(call.pop("share") for call in calls.values()) == pytest.approx(1)
    assert all(call.pop("mean_s") == call["time_s"]["sum"] for call in calls.values())
    assert (by_name(regions["main/solve"]["gpu_calls"]), regions["main"]["gpu_calls"]) == (
        calls,
        [],
    )
    waited, launched = (calls[name]["time_s"]["sum"] for name in sorted(calls))
    assert regions["main"]["mean_gpu_wait_s"] == pytest.approx(waited / 3)
    assert regions["main"]["mean_gpu_call_s"] == pytest.approx((waited + launched) / 3)
    assert calls["cudaDeviceSynchronize"]["time_s"]["sum"] >= 0.0099
    assert regions["main/solve"]["self_s"] == regions["main/solve"]["time_s"]
    assert not [call for call in step["mpi"] + step["pmix"] if "MPI" not in call["name"].upper()]


def test_overlap_is_counted_once_over_the_ranks(three_ranks):
    step = three_ranks.step("out")
    keys = ("id", "ranks", "operations", "busy_s", "kernel_s", "window_busy_s", "window_kernel_s")
    assert [[device[key] for key in keys] for device in step["gpu_devices"]] == [
        ["GPU-0", [0, 1], 8, *map(exactly, (1050, 850, 1000, 800))],
        ["GPU-1", [2], 1, *[exactly(400)] * 4],
        ["GPU-2", [], 0, 0, 0, 0, 0],
    ]
    used = [[d["operations"] for d in rank["gpu_devices"]] for rank in step["per_rank"]]
    assert used == [[5, 0, 0], [3, 0, 0], [0, 1, 0]]


def test_efficiencies(three_ranks):
    step = three_ranks.step("out")
    ranks = step["per_rank"]
    window = max(rank["window_s"] for rank in ranks)
    compute = sum(rank["window_s"] - rank["mpi_s"] for rank in ranks)
    in_calls = sum(call["time_s"]["sum"] for call in step["gpu_calls"])
    assert sum(rank["gpu_call_s"] for rank in ranks) == pytest.approx(in_calls, abs=1e-8)
    assert [rank["gpu_wait_s"] > 0 for rank in ranks] == [True, False, False]
    assert step["gpu_efficiency"] == pytest.approx(
        {
            "load_balance": 0.75,
            "communication": 0.8,
            "orchestration": 1000e-6 / window,
            "parallel": 600e-6 / window,
            "offload": 1 - in_calls / compute,
            "busy_share": sum(device["window_busy_s"] for device in step["gpu_devices"])
            / 2
            / window,
            "wait_share": ranks[0]["gpu_wait_s"] / compute,
            "used_devices": 2,
            "idle_devices": 0,
        },
        rel=1e-5,
    )


def test_the_tables_in_text(three_ranks):
    text = text_of(three_ranks)
    kernels = table_in(text, "GPU kernels")
    assert re.fullmatch(
        r"blas::axpy<float> 83.9% 1.30 ms 4 325 us 3\d\d us 100 us 500 us 171 us", kernels[0]
    )
    assert kernels[1] == "reduce 12.9% 200 us 1 200 us 200 us 200 us 200 us 0"
    assert table_in(text, "GPU copies") == [
        "host to device 80.0% 1.00 ms 2 500 us 500 us 250 us 750 us 354 us",
        "memset 20.0% 250 us 1 250 us 250 us 250 us 250 us 0",
    ]
    assert table_in(text, "GPU copy sizes")[0] == (
        "host to device 4.00 MiB 2.00 MiB 1.00 MiB 3.00 MiB 4.19 GB/s"
    )
    for title, name in ("Blocking", "cudaDeviceSynchronize"), ("Other", "cudaLaunchKernel"):
        assert [line.split()[0] for line in table_in(text, f"{title} GPU calls")] == [name]
    first, _, idle = table_in(text, "GPU devices")
    assert " 0-1 8 850 us 1.05 ms " in first
    assert idle.startswith("and 1 that the ranks saw and did not use")
    assert table_in(text, "Regions")[0].endswith(" 917 us")
    assert "load balance 75.0% x communication 80.0% x orchestration" in text


def test_the_summary_gains_three_lines_and_a_warning(three_ranks):
    summary = three_ranks.summary
    assert_fit_for_a_terminal(summary)
    labels = [line[:14].strip() for line in summary.split("  Warning")[0].splitlines()[1:]]
    assert labels[labels.index("GPU") :][:3] in (["GPU", "", "Start-up"], ["GPU", "", "In MPI"])
    assert labels[-2:] == ["Top kernels", "Resources"]
    kernels = "kernels blas::axpy<float> 433 us, reduce 66.7 us, warm_up 16.7 us (per rank)\n"
    assert kernels in summary
    (warning,) = three_ranks.step("out")["warnings"]
    assert re.match(r"ranks 0-1 share cuda device 0 \(G100\) on \S+ while device 2 idles;", warning)
    assert "--gpus-per-task" in summary


def test_a_parallel_merge_gives_the_same_report(three_ranks, shell):
    shutil.copytree(three_ranks.folder / "out", shell.folder / "out")
    for name in ("profile.h5", "step-0/step.h5"):
        (shell.folder / "out" / name).unlink()
    shell.run("mpirun.openmpi", "-n", 2, "jobprof", "merge", "out")
    assert shell.report("out/profile.h5") == three_ranks.report("out")


def covered(spans):
    return len({us for begin, end in spans for us in range(begin, end)})


@pytest.mark.parametrize("seed", range(2))
def test_random_operations_add_up(shell, player, seed):
    """More than a batch of them on each rank, out of order, and settled at random."""
    chance = random.Random(seed)
    scripts, played = [[device(0), device(1)] for _ in range(3)], []
    for _ in range(15000):
        kind, name = chance.choice([("kernel", "a"), ("kernel", "b"), ("copy", "a")])
        begin, index = chance.randrange(19000), int(chance.random() < 0.1)
        span = (begin, begin + int(chance.expovariate(0.5)) + (name == "b"))
        script = chance.choice(scripts)
        made = operation(kind, name, *span, device=index, stream=chance.randrange(300))
        script += region(chance.choice("xyz"), made) + [("settle",)] * (chance.random() < 0.0005)
        played.append((kind, name, index, span))
    turns = [[("init",), *in_turn(rank, *own), ("finalize",)] for rank, own in enumerate(scripts)]
    play(shell, player, *turns)
    step = shell.step("out")
    assert (step["warnings"], len(step["gpu"]), len(step["gpu_totals"])) == ([], 9, 3)
    for total in step["gpu_totals"]:
        key = (total["kind"], total["name"])
        times = [end - begin for kind, name, _, (begin, end) in played if (kind, name) == key]
        assert (total["calls"], total["time_s"]["sum"]) == (len(times), exactly(sum(times)))
        assert (total["shortest_s"], total["longest_s"]) == (
            exactly(min(times)),
            exactly(max(times)),
        )
        assert total["stddev_s"] == exactly(statistics.stdev(times))
        assert total["median_s"] == pytest.approx(statistics.median(times) / 1e6, rel=0.125)
    assert all(sum(s["calls"] for s in part["streams"]) == part["calls"] for part in step["gpu"])
    assert None in {stream["stream"] for stream in step["gpu"][0]["streams"]}
    for index, found in enumerate(step["gpu_devices"]):
        own = [(kind, span) for kind, _, on, span in played if on == index]
        assert found["busy_s"] == exactly(covered(span for _, span in own))
        assert found["kernel_s"] == exactly(covered(span for kind, span in own if kind == "kernel"))


def test_a_rank_whose_back_end_stepped_aside_is_not_measured(shell, player):
    waiting = [device(0), ("wait", "sync"), ("sleep", 10), ("return",), kernel("k", 0, 100)]
    scripts = [[("init",), *script, ("finalize",)] for script in (waiting, [("step aside",)])]
    play(shell, player, *scripts)
    step = shell.step("out")
    measured, other = step["per_rank"]
    assert (other["gpu_call_s"], other["gpu_wait_s"]) == (None, None)
    in_calls = measured["gpu_call_s"] / (measured["window_s"] - measured["mpi_s"])
    assert step["gpu_efficiency"]["offload"] == pytest.approx(1 - in_calls, abs=1e-6)


def test_devices_of_different_nodes_are_apart_and_warned_of_once(slurm, player):
    """As under a cgroup, no rank sees the second GPU that Slurm allotted."""
    scripts = [[device(0), kernel("k", 200 * rank, 200 * rank + 100)] for rank in range(4)]
    write_scripts(slurm, scripts)
    srun = ("srun", "-N2", "-n4", "--ntasks-per-node=2", "--jobprof-dir=out")
    slurm.run(*srun, "env", "SLURM_GPUS_ON_NODE=2", player)
    step = slurm.step("out")
    found = [(device["ranks"], device["busy_s"]) for device in step["gpu_devices"]]
    assert found == [([0, 1], exactly(200)), ([2, 3], exactly(200))]
    efficiency = step["gpu_efficiency"]
    assert [efficiency[key] for key in ("used_devices", "idle_devices", "offload")] == [2, 2, None]
    assert efficiency["load_balance"] == pytest.approx(0.5)
    (warning,) = step["warnings"]
    assert warning.startswith("ranks 0-3 share GPUs while others idle, on 2 nodes; for example, ")
    assert "while 1 of the 2 GPUs that Slurm allotted idles" in warning
    assert "4 devices (2 idle)" in text_of(slurm)


def test_a_killed_rank_keeps_its_kernels_and_no_share_exceeds_one(shell, player):
    overlapping = [kernel("k", 0, 10**4, stream=stream % 8) for stream in range(2000)]
    script = [device(0), ("begin", "solve"), *overlapping, ("wait", "cuCtxSynchronize"), ("die",)]
    summary = play(shell, player, script, check=False)
    assert "in cuCtxSynchronize for " in " ".join(summary.split())
    step = shell.step("out")
    assert [(g["calls"], g["time_s"]["sum"]) for g in step["gpu"]] == [(2000, 20)]
    assert [ending["inside"] for ending in step["ended"]] == [["solve", "cuCtxSynchronize"]]
    assert 0.01 <= step["gpu_devices"][0]["busy_s"] <= step["elapsed_s"] + 1e-5
    assert all(0 <= share <= 1 for share in step["gpu_efficiency"].values())


def test_a_thread_in_a_gpu_call_tells_where_a_rank_hung(shell, player):
    script = [("begin", "main"), ("thread waits", "cuEventSynchronize"), ("die",)]
    play(shell, player, script, check=False)
    assert [ending["inside"] for ending in shell.step("out")["ended"]] == [
        ["main", "cuEventSynchronize"]
    ]
    assert "Blocking GPU calls" in text_of(shell)


def test_a_thread_that_waits_for_the_gpu_at_exit_is_no_unbalanced_region(shell, player):
    play(shell, player, [("thread waits", "cuEventSynchronize")])
    step = shell.step("out")
    assert (step["complete"], step["warnings"], step["ended"]) == (True, [], [])


def test_what_is_launched_in_a_pause_is_left_out(shell, player):
    before = [("launch",), ("pause",), kernel("before", 0, 10)]
    during = [("launch",), ("resume",), kernel("during", 20, 30)]
    play(shell, player, [device(0), *before, *during])
    assert [total["name"] for total in shell.step("out")["gpu_totals"]] == ["before"]


def test_with_no_gpu_work_nothing_is_zero_and_the_text_is_silent(shell, player):
    summary = play(shell, player, [device(0), *region("main")], env={"SLURM_GPUS_ON_NODE": "4"})
    step = shell.step("out")
    assert [step[key] for key in ("gpu", "gpu_totals", "gpu_calls")] == [[], [], []]
    assert set(step["gpu_efficiency"].values()) == {None}
    (main,), (rank,) = step["regions"], step["per_rank"]
    assert {main["gpu_s"], main["mean_gpu_call_s"], rank["gpu_call_s"], rank["gpu_wait_s"]} == {
        None
    }
    assert "GPU" not in summary + text_of(shell)


def test_many_kernels_and_devices_give_a_short_report(shell, player):
    scripts = [
        [device(index, f"GPU-{rank}-{index}") for index in range(12)]
        + [kernel(f"k{n}", 0, 1 + n + rank, device=n % 12) for n in range(300)]
        for rank in range(2)
    ]
    play(shell, player, *(script + [("settle",)] for script in scripts))
    text = text_of(shell)
    kernels, devices = table_in(text, "GPU kernels"), table_in(text, "GPU devices")
    assert (kernels[0].split()[0], len(kernels), len(devices)) == ("k299", 21, 17)
    assert kernels[-1].startswith("and 280 more")
    assert devices[8].startswith("and 8 more")
    assert ("301 us" in devices[0], "289 us" in devices[-1]) == (True, True)


def test_a_long_node_name_leaves_the_devices_apart(shell, player):
    node = "queue-dy-p4d24xlarge-123.cluster.example.org"
    script = [device(0), device(1), kernel("k", 0, 1), kernel("k", 0, 1, device=1)]
    play(shell, player, script, env={"SLURMD_NODENAME": node})
    names = table_in(text_of(shell), "GPU devices")[::2]
    assert names == [f"{node} cuda {index}: G100" for index in (0, 1)]


def doubling_name(steps):
    """Each template argument is a pair of the one before, so each step doubles the plain name."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z4bombI1PIiiE" + "".join(f"S0_IS{n}_S{n}_E" for n in digits[1:steps]) + "Evv"


def test_long_and_hostile_names(shell, player):
    long = [f"_ZN7cutlass6KernelI{'3Tag' * 400}Li{n}EEEvv" for n in (1, 2)]
    hostile = [name for name in HOSTILE_NAMES if "\n" not in name] + ["\x1b[2J\r", "_Z", "<" * 200]
    names = [*long, doubling_name(36), "_Z1fPf", "_Z1fPd", *hostile]
    script = [device(0, "\x1b[1m", "\x1b[2J" + HOSTILE_NAMES[1])]
    script += [kernel(name, 0, 100 - n) for n, name in enumerate(names)]
    assert_fit_for_a_terminal(play(shell, player, script))
    shown = [total["name"] for total in shell.step("out")["gpu_totals"]]
    assert len(set(shown)) == len(names)
    plain = [re.sub(r" \[[0-9a-f]{8}\]$", "", name) for name in shown[:5]]
    assert plain == ["cutlass::Kernel<...>"] * 2 + ["bomb<...>", "f(float*)", "f(double*)"]
    text = text_of(shell)
    assert all(f"\n  {name}" in text for name in [*shown[:2], "bomb<...> ", *shown[3:5]])


@pytest.mark.parametrize("seed", range(3))
def test_any_figures_in_a_file_give_a_report(three_ranks, shell, seed):
    """A file with good checksums can hold anything but references that lead nowhere."""
    chance = random.Random(seed)
    odd = {
        "i": [0, -1, 1, 2**63 - 1, -(2**63), 2**40],
        "f": [0, -1, 1e300, -1e300, 1e-300, float("nan"), float("inf")],
    }
    for _ in range(5):
        shutil.copy(three_ranks.folder / "out/profile.h5", shell.folder / "odd.h5")
        with h5py.File(shell.folder / "odd.h5", "r+") as file:
            del file["step-0"].attrs["digest_revision"]
            for name in ("gpu_streams", "gpu_durations", "gpu_devices", "calls", "ranks"):
                rows = file[f"step-0/{name}"][()]
                fixed = "rank" if name in ("ranks", "gpu_devices") else "node"
                for column in rows.dtype.names:
                    values = odd.get(rows.dtype[column].kind)
                    if values and column != fixed and chance.random() < 0.5:
                        rows[column][chance.randrange(len(rows))] = chance.choice(values)
                if fixed != "rank" and chance.random() < 0.3:
                    rows = rows[::-1]
                file[f"step-0/{name}"][...] = rows
        text = shell.run("jobprof", "report", "odd.h5").stdout
        assert "GPU devices" in text
        efficiency = shell.step("odd.h5")["gpu_efficiency"]
        shares = [v for k, v in efficiency.items() if v and "devices" not in k]
        assert all(0 <= share <= 1 for share in shares)
