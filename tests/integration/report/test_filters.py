"""The filters of `jobprof report`: steps, ranks, regions and the top rows."""

import random
import shutil

import pytest
from gpus import AXPY, exactly, table_in
from harness import WITH_JOBPROF, Shell, by_name, by_path, generate, local_environment
from hostile import HOSTILE_NAMES, assert_fit_for_a_terminal

LARGE = 60  # ranks, whose rows then stay in the file


def text_of(shell, *words):
    text = shell.run("jobprof", "report", *words).stdout
    assert_fit_for_a_terminal(text)
    return text


def refusal(shell, *words):
    result = shell.run("jobprof", "report", *words, check=False)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    """Step 0 is held in memory, and step 1 is not."""
    shell = Shell(tmp_path_factory.mktemp("made-up"), local_environment())
    generate(shell, "out", 8, step=0, rows=30, per_node=2)
    generate(shell, "out", LARGE, step=1, per_node=4)
    shell.run("jobprof", "merge", "out")
    return shell


@pytest.fixture
def gpu(request):
    return request.getfixturevalue("three_ranks")


def test_steps(made_up):
    whole = made_up.report("out")
    assert "filter" not in whole and not text_of(made_up, "out").startswith("Filtered")
    one = made_up.report("out", "--step", "1")
    assert one["steps"] == whole["steps"][1:]
    assert one["filter"] == {"step": "1", "ranks": None, "region": None, "top": None}
    for both in (["--step=1,0"], ["--step=0", "--step=1"]):
        assert made_up.report("out", *both)["steps"] == whole["steps"]
    assert text_of(made_up, "--step=1", "out").startswith("Filtered to step 1\n\nJob 1, step 1")
    assert 'no step "2"; it has 0, 1' in refusal(made_up, "--step=0,2", "out")


@pytest.mark.parametrize("seed", range(6))
def test_some_ranks_are_the_merge_of_their_files_alone(made_up, shell, seed):
    chance = random.Random(seed)
    step, size = (1, LARGE) if seed % 2 else (0, 8)
    ranks = sorted(chance.sample(range(size), chance.randrange(1, size)))
    alone = shell.folder / "alone/step-0"
    alone.mkdir(parents=True)
    for rank in ranks:
        shutil.copy(made_up.folder / f"out/step-{step}/rank-{rank}.h5", alone)
    expected = shell.step("alone")
    found = made_up.step("out", f"--step={step}", "--ranks", ",".join(map(str, ranks)))
    for call in expected["mpi"]:
        call["sizes"] = None
    same = "regions mpi per_rank efficiency slowest_rank mpi_share nodes ranks elapsed_s metadata"
    assert {key: found[key] for key in same.split()} == {key: expected[key] for key in same.split()}
    assert (found["missing_ranks"], found["complete"]) == ([], True)
    assert found["selected_ranks"] == len(ranks)
    whole = made_up.step("out", f"--step={step}")
    assert all(found[key] == whole[key] for key in ("findings", "healthy", "verdict"))
    (warning,) = found["warnings"]
    assert warning.startswith("filtered to rank") and "message sizes" in warning


def test_every_rank_loses_nothing(made_up):
    whole = made_up.report("out")
    assert made_up.report("out", "--ranks=all") == whole
    steps = made_up.report("out", "--ranks=0-")["steps"]
    for found, expected in zip(steps, whole["steps"], strict=True):
        assert found.pop("selected_ranks") == expected["ranks"]
        assert found | {"warnings": [], "warning_codes": []} == expected


def test_lists_of_ranks(made_up):
    def ranks(*options):
        steps = made_up.report("out", *options)["steps"]
        return [[rank["rank"] for rank in step["per_rank"]] for step in steps]

    assert ranks("--rank", "3") == [[3], [3]]
    assert ranks("--ranks=0-:25", "--rank=7") == [[0, 7], [0, 7, 25, 50]]
    assert ranks("--ranks=58-99") == [[58, 59]]
    assert "leaving out 1 of the 2" in made_up.run("jobprof", "report", "--rank=9", "out").stderr
    assert "the largest step has ranks 0-59" in refusal(made_up, "--ranks=60-", "out")
    text = text_of(made_up, "--ranks=2-4", "--step=0", "out")
    assert text.startswith("Filtered to step 0; ranks 2-4\n")
    assert "3 ranks on 2 nodes\n" in text and "missing" not in text


def test_a_missing_rank_is_missing_only_if_it_is_selected(shell):
    (generate(shell, "out", 4, rows=10) / "step-0/rank-2.h5").unlink()
    assert shell.step("out", "--ranks=1-2")["missing_ranks"] == [2]
    assert shell.step("out", "--ranks=0-1")["complete"]
    assert "all missing" in refusal(shell, "--ranks=2", "out")


def test_a_real_ranks_own_tree_and_bytes(shell, five_ranks):
    step = shell.step(five_ranks, "--ranks=1")
    paths = {"main", "main/part 0", "main/part 1", "main/odd", "main/odd/exchange"}
    assert set(by_path(step["regions"])) == paths
    call = by_name(step["mpi"])["MPI_Sendrecv"]
    assert (call["calls"], call["bytes_sent"], call["bytes_received"]) == (1, 16, 8)


@pytest.mark.parametrize(
    ("patterns", "paths"),
    [
        ("odd", "odd odd/exchange"),
        ("exchange", "odd/exchange even/exchange"),
        ("odd/exchange", "odd/exchange"),
        ("/main/even", "even even/exchange"),
        ("main/*/exch*", "odd/exchange even/exchange"),
        ("part?[34]", "part_3 part_4"),
        ("*d odd/exchange part?0", "odd odd/exchange part_0"),
    ],
)
def test_patterns(shell, five_ranks, patterns, paths):
    whole = by_path(shell.step(five_ranks)["regions"])
    step = shell.step(five_ranks, *(f"--region={pattern}" for pattern in patterns.split()))
    expected = (f"main/{path}".replace("_", " ") for path in paths.split())
    assert by_path(step["regions"]) == {path: whole[path] for path in expected}


def test_a_name_matches_itself_whatever_is_in_it(shell, programs):
    names = ["top", "I/O", "/tmp/x", "a[0]", "x,y", "\u6f22", *HOSTILE_NAMES[4:]]
    shell.run("jobprof", "run", "-o", "out", programs.build("slurm/names.c", *WITH_JOBPROF), *names)
    for depth, name in enumerate(names, 1):
        for pattern in (name, "/" + "/".join(names[:depth])):
            assert len(shell.step("out", "--region", pattern)["regions"][0]["path"]) == depth
        text_of(shell, "--region", name, "out")
    assert len(shell.step("out", "--region=top/*/*x/*/x,y/?")["regions"][0]["path"]) == 6
    assert "\x1b" not in refusal(shell, "--region=\x1b", "out")


def test_calls_are_those_inside_the_region(shell, five_ranks):
    whole, step = shell.step(five_ranks), shell.step(five_ranks, "--region=odd")
    (call,) = step["mpi"]
    (expected,) = by_path(whole["regions"])["main/odd/exchange"]["mpi"]
    # Ranks 1 and 3 send 16 and 32 bytes, and receive 8 and 24.
    sizes = [{"from_bytes": size, "messages": n} for size, n in ((8, 1), (16, 2), (32, 1))]
    mean_s = pytest.approx(expected["time_s"]["sum"] / expected["calls"])
    assert (call, step["pmix"]) == (expected | {"sizes": sizes, "mean_s": mean_s}, [])
    assert all(step[key] == whole[key] for key in ("efficiency", "per_rank", "advice"))
    text = text_of(shell, "--region=odd", five_ranks)
    assert [line.split()[0] for line in table_in(text, "Regions")] == ["main", "odd", "exchange"]
    assert "\n  main\n" in text and "\nInside the region\n" in text


@pytest.mark.parametrize("step_id", "01")
def test_the_efficiencies_of_a_region(made_up, step_id):
    step = made_up.step("out", f"--step={step_id}", "--region=main")
    own = {key: step[key] for key in ("mpi_share", "slowest_rank")}
    own |= {key: step["efficiency"][key] for key in ("parallel", "load_balance", "communication")}
    assert step["region_efficiency"] == pytest.approx(own)
    step = made_up.step("out", f"--step={step_id}", "--region=phase 1/kernel 2", "--ranks=1-")
    (time,) = (region["time_s"] for region in step["regions"])
    balance = time["mean"] / time["max"]
    expected = {"parallel": balance, "load_balance": balance, "communication": 1, "mpi_share": 0}
    assert step["region_efficiency"] == pytest.approx(expected | {"slowest_rank": time["max_rank"]})


def test_a_region_that_is_not_there(shell, five_ranks):
    said = refusal(shell, "--region=exchnage", five_ranks)
    assert 'did you mean "main/even/exchange"?' in said and "there are main, main/even, " in said
    for pattern in ("/odd", "main/exchange", "MPI_Sendrecv"):
        assert "no region matches" in refusal(
            shell, "--region=main", "--region", pattern, five_ranks
        )
    assert '"odd"; 2 others did' in refusal(shell, "--region=odd", "--ranks=0,2", five_ranks)
    shell.run("jobprof", "run", "-o", "plain", "true")
    assert "none was recorded" in refusal(shell, "--region=*", "plain")
    assert shell.step("plain", "--rank=0")["regions"] == []


@pytest.mark.parametrize("top", [1, 2, 7, 70])
def test_the_top_rows(made_up, top):
    whole = made_up.step("out", "--step=1")
    report = made_up.report("out", "--step=1", f"--top={top}")
    (step,) = report["steps"]
    assert (report["filter"]["top"], step["mpi"]) == (top, whole["mpi"][:top])

    def times(regions):
        return sorted((region["time_s"]["sum"] for region in regions), reverse=True)

    assert times(step["regions"]) == times(whole["regions"])[:top]
    paths = [region["path"] for region in step["regions"]]
    assert all(path[:-1] in paths for path in paths[1:])
    slowest = sorted(whole["per_rank"], key=lambda rank: rank["mpi_s"] - rank["window_s"])[:top]
    assert step["per_rank"] == sorted(slowest, key=lambda rank: rank["rank"])
    lines = table_in(text_of(made_up, "--step=1", f"--top={top}", "out"), "Regions")
    assert len(lines) == top + 1
    assert lines[-1].startswith(f"and {len(whole['regions']) - top} more")


def test_top_all_lifts_the_limits_of_the_text(made_up):
    lines = table_in(text_of(made_up, "--step=1", "--top=all", "out"), "Regions")
    assert len(lines) == len(made_up.step("out", "--step=1")["regions"]) > 60


def test_gpu_work_of_a_region(gpu):
    whole, step = gpu.step("out"), gpu.step("out", "--region=solve")
    assert step["gpu"] == [part for part in whole["gpu"] if part["region"] == ["main", "solve"]]
    totals = by_name(step["gpu_totals"])
    assert (set(totals), totals[AXPY]["calls"]) == ({AXPY, "reduce"}, 3)
    # Only "reduce" ran nowhere else.
    assert (totals[AXPY]["median_s"], totals["reduce"]["median_s"]) == (None, exactly(200))
    assert totals[AXPY]["stddev_s"] == exactly(200)
    assert all(step[key] == whole[key] for key in ("gpu_devices", "gpu_efficiency"))


def test_gpu_work_of_some_ranks(gpu):
    step = gpu.step("out", "--ranks=1")
    copy = by_name(step["gpu_totals"])["host to device"]
    assert (copy["calls"], copy["time_s"]["sum"]) == (1, exactly(750))
    assert {copy[key] for key in ("bytes", "least_bytes", "median_s", "stddev_s")} == {None}
    assert {(part["streams"], part["bytes"]) for part in step["gpu"]} == {(None, None)}
    assert step["gpu_efficiency"]["parallel"] is None and "share a GPU" in step["warnings"][1]
    assert table_in(text_of(gpu, "--ranks=1", "out"), "GPU copy sizes")[0].endswith(" n/a" * 5)

    # The device of rank 2 is not idle, and these two do not share theirs with anybody else.
    step = gpu.step("out", "--ranks=0-1")
    assert [(one["ranks"], one["busy_s"]) for one in step["gpu_devices"]] == [
        ([0, 1], exactly(1050))
    ]
    assert (step["gpu_efficiency"]["load_balance"], len(step["warnings"])) == (1, 1)


def test_the_top_of_the_gpu_tables(gpu):
    whole, step = gpu.step("out"), gpu.step("out", "--top=1")
    for key in ("gpu", "gpu_totals", "gpu_calls", "gpu_devices"):
        assert step[key] == whole[key][:1]
    text = text_of(gpu, "--top=1", "out")
    assert table_in(text, "GPU kernels")[-1].startswith("and 2 more")
    assert table_in(text, "GPU devices")[1].startswith("and 1 more")
