"""The always-on estimate on generated ranks, whose calls are all waiting but for 3 s."""

import pytest
from harness import generate
from merges import remove_merges, tables

TRANSFER_S = 3


def true_wait_s(step, late_rank):
    """The mean. The late rank waits for nobody, so its time in MPI is every rank's transfer."""
    ranks = step["per_rank"]
    assert ranks[late_rank]["mpi_s"] == min(rank["mpi_s"] for rank in ranks) >= TRANSFER_S
    return sum(rank["mpi_s"] for rank in ranks) / len(ranks) - ranks[late_rank]["mpi_s"]


def assert_is_the_cause(waits, late_rank):
    assert waits["causes"][0]["ranks"] == [late_rank]
    assert waits["caused_s"]["max_rank"] == late_rank
    assert waits["caused_s"]["max"] > 0.85 * waits["wait_s"]["sum"]


def test_one_late_rank_is_found_across_nodes_whose_clocks_differ(shell):
    generate(shell, "out", 96, late=41, per_node=8, rows=30, files="node")
    step = shell.step("out")
    waits = step["waits"]
    assert waits["method"] == "sampled"
    assert waits["wait_s"]["mean"] == pytest.approx(true_wait_s(step, 41), rel=0.01)
    assert waits["undecided_s"]["max"] < 0.01
    assert_is_the_cause(waits, 41)
    assert step["efficiency"]["serialisation"] == pytest.approx(1, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("launch", ["-j3", "mpirun.openmpi -n 2"])
def test_samples_that_go_through_files_give_the_same_profile(shell, launch):
    folder = generate(shell, "out", 200, late=77, per_node=16, rows=30, files="cyclic")
    merge = ("jobprof", "merge", "out")
    shell.run(*merge, "-j1")
    alone = tables(folder)
    remove_merges(folder)
    result = shell.run(*((*merge, launch) if launch[0] == "-" else (*launch.split(), *merge)))
    assert f"merged by {launch[-1]} processes" in result.stderr
    assert tables(folder) == alone
    assert_is_the_cause(shell.step("out")["waits"], 77)
    assert {path.name for path in folder.rglob(".*")} == {".launch"}


@pytest.mark.slow
def test_one_late_rank_is_found_with_the_few_rows_that_100000_ranks_keep(shell):
    """Only the late rank's node is there. The others wait for it through a chain of messages."""
    generate(shell, "out", 100_000, late=54_321, per_node=512, part="106/196", files="node")
    assert_is_the_cause(shell.step("out")["waits"], 54_321)


def test_the_waiting_for_a_rank_that_is_missing_is_undecided(shell):
    folder = generate(shell, "out", 8, late=5, rows=30)
    (folder / "step-0/rank-5.h5").unlink()
    step = shell.step("out")
    waits = step["waits"]
    assert waits["undecided_s"]["max"] > 15
    assert waits["transfer_s"]["max"] < 2 * TRANSFER_S
    assert step["efficiency"]["serialisation"] is None


@pytest.mark.slow
def test_a_merge_with_no_room_for_the_samples_succeeds_and_says_what_it_lacks(shell):
    folder = generate(shell, "out", 200, late=77, per_node=16, rows=30, files="node")
    shell.run("bash", "-c", "trap '' XFSZ; ulimit -f 2000; exec jobprof merge -j2 out")
    step = shell.step("out")
    assert len(step["per_rank"]) == 200
    assert any("waiting is not measured" in warning for warning in step["warnings"])
    assert {path.name for path in folder.rglob(".*")} == {".launch"}
