"""The C API of jobprof.h."""

import h5py
import pytest
from harness import WITH_JOBPROF, by_path


@pytest.fixture
def program(programs):
    return programs.build("process/regions.c", "-pthread", *WITH_JOBPROF)


@pytest.fixture
def profile(shell, program):
    def run(case, *options, status=0):
        result = shell.run("jobprof", "run", *options, "-o", "p", "--", program, case, check=False)
        assert result.returncode == status, result.stderr
        return shell.step("p"), result.stdout

    return run


def calls(step):
    return {path: region["calls"] for path, region in by_path(step["regions"]).items()}


def assert_timed_right(region, output):
    """The program's own clock brackets the region, however busy the machine is."""
    (line,) = [line for line in output.splitlines() if line.startswith(region["path"][-1])]
    inner, outer = map(float, line.split()[1:])
    assert inner * 0.999 <= region["time_s"]["sum"] <= outer * 1.001


def test_regions_nest_into_a_tree(profile):
    step, output = profile("nested")
    phases = {f"main/step/phase {i}": 10 for i in range(3)}
    assert calls(step) == {"main": 1, "main/read": 1, "main/step": 30} | phases
    regions = by_path(step["regions"])
    assert_timed_right(regions["main/read"], output)
    inside = regions["main/read"]["time_s"]["sum"] + regions["main/step"]["time_s"]["sum"]
    main = regions["main"]
    assert main["self_s"]["sum"] == pytest.approx(main["time_s"]["sum"] - inside, abs=1e-8)
    assert main["mpi_s"]["sum"] == 0
    assert step["metadata"] == {"mesh": "fine"}
    assert (step["complete"], step["warnings"], step["ended"]) == (True, [], [])


def test_the_api_is_idle_without_a_profiler(shell, program):
    assert shell.run(program, "nested").stdout.startswith("read ")
    assert list(shell.folder.iterdir()) == []


def test_the_header_is_cpp_too(shell, programs):
    program = programs.build("process/scoped.cpp", *WITH_JOBPROF, compiler="c++")
    shell.run("jobprof", "run", "-o", "p", "--", program)
    assert calls(shell.step("p")) == {"before main": 1, "main": 1, "main/throws": 1}


def test_regions_can_be_turned_off(profile):
    step, _ = profile("nested", "--profile=-regions")
    assert (step["regions"], step["features"]) == ([], ["mpi", "gpu", "io"])
    assert step["metadata"] == {"mesh": "fine"}


def test_unbalanced_regions_are_reported_and_recording_goes_on(profile):
    step, _ = profile("unbalanced")
    assert calls(step) == {"outer": 3, "outer/forgotten": 3, "after": 1, "open at exit": 1}
    warnings = "\n".join(step["warnings"])
    assert 'was ignored (first: "never begun"); 4 times' in warnings
    assert '(first: "forgotten"); 3 times' in warnings
    assert "NULL name or value was ignored; 2 times" in warnings
    assert "still open at exit" in warnings
    assert step["complete"]


def test_paused_time_is_left_out(profile):
    step, output = profile("paused")
    assert calls(step) == {"main": 1, "main/seen": 1}
    regions = by_path(step["regions"])
    assert_timed_right(regions["main/seen"], output)
    assert regions["main"]["time_s"]["sum"] <= step["elapsed_s"] - 0.6
    assert step["warnings"] == []


def test_threads_lose_no_count_and_their_churn_takes_no_room(profile, shell):
    step, _ = profile("threads")
    assert calls(step) == {"work": 250 * 8 * 100}
    with h5py.File(shell.folder / "p/step-0/rank-0.h5") as file:
        assert 1 <= len(file["rank-0/threads"]) <= 8


def test_a_flood_of_names_is_bounded_and_reported(profile, shell):
    step, output = profile("flood")
    assert output == "errno kept\n"
    assert len(step["regions"]) <= 20_000
    assert sum(region["calls"] for region in step["regions"]) == 1 + 300_000
    (folded,) = [path for path in calls(step) if path.endswith("(other regions)")]
    (warning,) = [warning for warning in step["warnings"] if "region" in warning]
    assert warning.endswith(f'added to "(other regions)"; {calls(step)[folded]} times')
    assert len(step["metadata"]) == 256
    assert step["metadata"]["step"] == "name 299999"
    assert len(shell.run("jobprof", "report", "p").stdout.splitlines()) < 400


def test_depth_and_names_have_limits(profile):
    step, _ = profile("deep")
    assert max(len(region["path"]) for region in step["regions"]) == 200
    assert calls(step)["x" * 1023] == 2
    (warning,) = step["warnings"]
    assert warning.endswith('(first: "recurse"); 800 times')


def test_a_killed_rank_keeps_its_counts_and_its_place(profile):
    step, _ = profile("killed", status=137)
    assert calls(step) == {"main": 1, "main/work": 100, "main/checkpoint": 1}
    (ended,) = step["ended"]
    assert (ended["how"], ended["inside"]) == ("killed by SIGKILL", ["main", "checkpoint"])
    assert 0.1 <= ended["inside_s"] <= step["elapsed_s"]
    assert not step["complete"]
    assert step["per_rank"][0]["peak_memory_bytes"] is None
