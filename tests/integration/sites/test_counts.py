"""A site's count and time stay exact through unloading, pauses, jumps, kills and a full journal."""

import csv
import shutil
from collections import Counter

import pytest
from call_paths import functions
from call_sites import build, calls_by, mpi_sites
from harness import WITH_JOBPROF, by_name
from mpis import ENVIRONMENT, MPICH, OPEN_MPI, run_profiled


def run(shell, programs, case, settings="profile: [default]", mpi=OPEN_MPI):
    program = build(programs, mpi, "counts.c", "-O0", "-ldl", *WITH_JOBPROF)
    (shell.folder / "job.yaml").write_text(settings)
    command = (
        "jobprof",
        "run",
        "--profile",
        "job.yaml",
        "-o",
        "out",
        "--",
        *mpi.launch(1, program),
    )
    result = shell.run(*command, case, env=ENVIRONMENT, check=case != "killed")
    return result.stdout, shell.step("out")


def sites_of(step, call):
    return [site for site in mpi_sites(step) if site["call"] == call]


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("feature", ["default", "sample"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_libraries_that_take_turns_at_one_address(shell, programs, feature, build_id):
    for name in ("former", "second"):
        flags = ("-shared", "-fPIC", f"-DNAME={name}", f"-Wl,--build-id={build_id}")
        shutil.copy(
            build(programs, OPEN_MPI, "caller_plugin.c", *flags), shell.folder / f"{name}.so"
        )
    reused, step = run(shell, programs, "unload", f"profile: [{feature}]")
    assert int(reused) > 0
    found = {(s["module"], s["function"]): s["calls"] for s in sites_of(step, "MPI_Barrier")}
    assert found == {("former.so", "former"): 3, ("second.so", "second"): 6}


@pytest.mark.slow
def test_calls_during_a_pause_are_not_counted(shell, programs):
    _, step = run(shell, programs, "paused")
    assert calls_by(step, "function")["MPI_Send", "paused"] == 5


@pytest.mark.slow
def test_a_call_that_is_left_by_a_jump_ends_with_its_node(shell, programs):
    _, step = run(shell, programs, "jumps")
    (site,), call = sites_of(step, "MPI_Send"), by_name(step["mpi"])["MPI_Send"]
    assert (site["function"], site["calls"], site["open_ranks"]) == ("jumps", 6, 0)
    assert site["time_s"]["sum"] == pytest.approx(call["time_s"]["sum"], rel=0.5, abs=1e-3)
    assert site["time_s"]["sum"] < 0.3  # the sleep that follows


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("mpi", [MPICH, OPEN_MPI], ids=lambda mpi: mpi.name)
def test_a_call_that_is_open_at_a_kill(shell, programs, mpi):
    _, step = run(shell, programs, "killed", mpi=mpi)
    sites = {site["function"]: site for site in sites_of(step, "MPI_Recv")}
    assert {name: (site["calls"], site["open_ranks"]) for name, site in sites.items()} == {
        "killed": (1, 0),
        "receive_for_ever": (1, 1),
    }
    whole = by_name(step["mpi"])["MPI_Recv"]["time_s"]["sum"]
    assert sum(site["time_s"]["sum"] for site in sites.values()) == pytest.approx(whole, abs=1e-6)
    assert sites["receive_for_ever"]["time_s"]["sum"] > 0.3


@pytest.mark.slow
@pytest.mark.parametrize(("journal", "all_fit"), [("32MiB", True), ("256KiB", False)])
def test_totals_are_kept_when_sites_find_no_room(shell, programs, journal, all_fit):
    _, step = run(shell, programs, "many_places", f"limits: {{journal: {journal}}}")
    counts = calls_by(step, "function")
    named, others = (
        counts["MPI_Barrier", "many_places"],
        counts.get(("MPI_Barrier", "(other sites)")),
    )
    assert named + (others or 0) == 1000
    assert (named == 1000) == all_fit and named >= 100
    assert counts["MPI_Send", "many_places"] == 1  # a call's first site has room of its own


@pytest.mark.slow
def test_sites_follow_a_node_that_serves_many_regions(shell, programs):
    _, step = run(shell, programs, "many_regions", "limits: {journal: 1MiB}")
    counts = calls_by(step, "function")
    assert (counts["MPI_Send", "in_even"], counts["MPI_Send", "in_odd"]) == (2000, 2000)
    table = shell.run("jobprof", "report", "out", "--table", "rank_call_sites").stdout
    folded = Counter()
    for row in csv.DictReader(table.splitlines()):
        if row["region"].startswith("step "):
            function = "in_odd" if int(row["region"].split()[1]) % 2 else "in_even"
            assert (row["function"], row["calls"]) == (function, "1"), row
        elif row["region"] == "(other regions)":
            folded[row["function"]] += int(row["calls"])
    assert min(folded["in_even"], folded["in_odd"]) > 1000


@pytest.mark.slow
@pytest.mark.alone
def test_samples_between_the_polls_of_a_waiting_loop_add_no_time(shell, programs):
    _, step = run(shell, programs, "spin", "profile: [sample]", mpi=MPICH)
    polled = by_name(step["mpi"])["MPI_Test"]["time_s"]["sum"]
    assert polled > 0.5
    assert functions(step)["spin"]["total_s"]["sum"] == pytest.approx(polled, abs=0.06)


@pytest.mark.slow
def test_the_sites_of_children_that_are_added_up(shell, programs):
    flags = ("-DLIBRARY", "-DPROFILING", "-shared", "-fPIC")
    program = programs.build("mpi/mock.c", programs.build("mpi/mock.c", *flags, name="mpi.so"))
    script = f'for i in $(seq 300); do {program}; done; ls "$JOBPROF_SPOOL"'
    assert len(run_profiled(shell, "sh", "-c", script).stdout.split()) < 200
    assert calls_by(shell.step("out"), "function")["MPI_Send", "main"] == 300
