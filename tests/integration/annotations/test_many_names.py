"""Programs with more region names than a rank or a step keeps."""

import random
import shutil
import signal
import sys
from collections import Counter

import cudas
import pytest
from harness import APPS, WITH_JOBPROF, by_name, by_path, calls_by_path, profiles
from merges import remove_merges, tables
from sites import needs_root
from timelines import export

OTHER = "(other regions)"
FILL = ("flood", 5000, "first")  # more than a journal of 1 MiB has room for
CHURN = ("flood", 500, "later")


@pytest.fixture(scope="module")
def program(programs):
    flags = ("-shared", "-fPIC", "-D_GNU_SOURCE", '-DLABEL="names"', "-ldl")
    roctx = programs.build("roctx/stand_in.c", *flags, name="libroctx.so")
    flags = ("-pthread", "-D_GNU_SOURCE", roctx, *WITH_JOBPROF)
    return programs.build("names/script.c", *flags, compiler="mpicc.mpich")


def write_script(shell, lines):
    whole = ((*line, *(0, "")[len(line) - 1 :]) for line in lines)
    (shell.folder / "script").write_text("".join(f"{v} {n} {name}\n" for v, n, name in whole))


def run_in_small_journal(shell, *command, features="default", status=0, mib=1):
    (shell.folder / "job.yaml").write_text(f"limits: {{journal: {mib}MiB}}")
    options = ("--profile", f"job.yaml,{features}", "-o", "p")
    result = shell.run("jobprof", "run", *options, "--", *command, check=False)
    assert result.returncode == status, result.stderr
    return shell.step("p"), result.stdout


@pytest.fixture
def profile(shell, program):
    def run(*lines, **options):
        write_script(shell, lines)
        return run_in_small_journal(shell, program, "script", **options)

    return run


def region(name, *inside, ending="end"):
    return [("begin", 0, name), *inside, (ending, 0, name)]


def total_calls(step):
    return sum(calls_by_path(step).values())


def assert_says_only_what_was_folded(step):
    folded = sum(row["calls"] for row in step["regions"] if row["path"][-1] == OTHER)
    assert [text for text in step["warnings"] if "too many region names" not in text] == []
    (warning,) = step["warnings"]
    assert warning.endswith(f'added to "{OTHER}"; {folded} times')


def assert_dominates(step, path):
    assert by_path(step["regions"])[path]["time_s"]["sum"] > step["elapsed_s"] / 3


@pytest.mark.slow(but=2)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("begin", 0, "solve"), ("end", 0, "solve")),
        (("begin_handle", 0, "solve"), ("end_handle", 0, "solve")),
        (("push", 0, "solve"), ("pop",)),
        (("start", 0, "solve"), ("stop", 0)),
    ],
    ids=["name", "handle", "pushed range", "range with an id"],
)
def test_a_late_long_visit_keeps_its_name(profile, before, after):
    step, _ = profile(FILL, before, ("dominate",), after, CHURN)
    assert (calls_by_path(step)["solve"], total_calls(step)) == (1, 5501)
    assert_dominates(step, "solve")
    assert_says_only_what_was_folded(step)


def test_a_late_range_that_overlaps_others_keeps_its_name(profile):
    def crossing(prefix):
        for n in range(300):
            yield from (("start", 0, f"{prefix} {n}"), ("start", 1, f"{prefix} inner {n}"))
            yield from (("stop", 0), ("stop", 1))

    long = [("start", 0, "a"), ("start", 1, "transfer"), ("stop", 0), ("dominate",), ("stop", 1)]
    step, _ = profile(FILL, *crossing("early"), *long, *crossing("late"))
    (path,) = [path for path in calls_by_path(step) if path.endswith("/transfer")]
    assert_dominates(step, path)
    assert total_calls(step) == 5000 + 1200 + 2
    assert_says_only_what_was_folded(step)


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("between", [0, 1, 20])
def test_a_late_region_of_many_short_visits_keeps_its_name(profile, between):
    step, output = profile(FILL, ("repeat", between, "kernel"), CHURN)
    visits = int(output)
    assert total_calls(step) == 5500 + visits * (1 + between)
    # With more new names between its visits than there are nodes for, its first ones are folded.
    assert (visits if between < 16 else 1) <= calls_by_path(step)["kernel"] <= visits


def test_a_late_region_keeps_its_name_after_early_ones_have_used_up_the_room_inside_them(profile):
    again = [line for n in range(3000) for line in region(f"first {n}", *region("second pass"))]
    step, _ = profile(("flood", 4100, "first"), *again, *region("solve", ("dominate",)), CHURN)
    assert_dominates(step, "solve")
    assert any("a region was dropped" in warning for warning in step["warnings"])


@pytest.mark.slow(but=1)
@pytest.mark.parametrize(
    "setup",
    [
        pytest.param("mount -t tmpfs -o size=16m tmpfs /dev/shm", marks=needs_root),
        "ulimit -v 200000",
    ],
    ids=["small spool", "ulimit -v"],
)
def test_names_are_folded_before_other_limits_are_reached(shell, program, setup):
    write_script(shell, [("flood", 130_000, "first"), *region("solve", ("dominate",)), CHURN])
    apart = ("unshare", "--mount") if "mount" in setup else ()
    shell.run(*apart, "sh", "-c", f'{setup} && exec jobprof run -o p -- "$0" script', program)
    step = shell.step("p")
    assert (calls_by_path(step)["solve"], total_calls(step)) == (1, 130_501)
    assert_says_only_what_was_folded(step)


def test_a_late_region_is_named_when_the_rank_is_killed_in_it(profile):
    inside = [("begin", 0, "solve"), ("begin", 0, "write"), ("dominate",)]
    step, _ = profile(FILL, *inside, ("signal", int(signal.SIGKILL)), status=137)
    assert step["ended"][0]["inside"] == ["solve", "write"]
    assert_dominates(step, "solve/write")
    assert total_calls(step) == 5002


def test_a_late_region_has_what_is_inside_it_and_nothing_of_earlier_ones(shell, profile):
    items = [region(f"item {n}", ("exchange",), ("thread", 0, "helper")) for n in range(200)]
    steps = [[("iterate", n, "solve"), *region("step", ("exchange",))] for n in range(7)]
    solve = region("solve", *sum(steps, []), ("dominate",), ending="end_loop")
    step, _ = profile(
        ("init",), FILL, *sum(items, []), *solve, CHURN, ("exchange", 1), ("finalize",)
    )
    calls = calls_by_path(step)
    assert {path: n for path, n in calls.items() if "solve" in path} == {
        "solve": 1,
        "solve/step": 7,
    }
    assert sum(n for path, n in calls.items() if path.endswith("/helper")) == 200
    assert [(loop["path"], loop["iterations"]) for loop in step["loops"]] == [(["solve"], 7)]
    mpi = by_name(step["mpi"])
    assert (mpi["MPI_Irecv"]["calls"], mpi["MPI_Irecv"]["bytes_received"]) == (207, 207 * 8)
    assert by_name(shell.step("p", "--region", "solve")["mpi"])["MPI_Send"]["calls"] == 7


def test_earlier_regions_calls_on_files_take_nothing_from_a_late_one(shell, profile):
    items = [region(f"item {n}", ("look_up", 0, "absent")) for n in range(200)]
    steps = [("iterate", n, "solve") for n in range(7)]
    solve = region("solve", *steps, ("dominate",), ending="end_loop")
    step, _ = profile(FILL, *sum(items, []), *solve, CHURN)
    assert [(loop["path"], loop["iterations"]) for loop in step["loops"]] == [(["solve"], 7)]
    lookups = {"/".join(row["path"]): row["failed_lookups"] for row in step["region_io"]}
    assert "solve" not in lookups and sum(n for path, n in lookups.items() if path) == 200
    assert by_path(step["region_split"])["solve"]["split_program_s"] > 0


def test_threads_of_earlier_regions_are_not_given_to_a_later_one(shell, programs):
    program = programs.build("names/parallel.c", "-fopenmp", *WITH_JOBPROF)
    shell.environment["OMP_WAIT_POLICY"] = "passive"
    step, _ = run_in_small_journal(shell, program)
    assert total_calls(step) == 1501 * 4
    assert [path for path in calls_by_path(step) if "solve" in path and "early" in path] == []
    assert_says_only_what_was_folded(step)


@cudas.needs_module
def test_kernels_of_earlier_regions_are_not_given_to_a_later_one(shell, cuda):
    (shell.folder / "job.yaml").write_text("limits: {journal: 1MiB}")
    items = (cudas.region(f"item{n}", cudas.launch("early")) for n in range(3000))
    solve = cudas.region("solve", cudas.launch("late"))
    tree = cudas.play(shell, cuda, cudas.START, *items, solve, spec="job.yaml").tree
    launches = Counter()
    for row in (row for row in tree if row["kind"] == "kernel"):
        launches[tree[row["parent"]]["name"], row["name"]] += row["calls"]
    assert launches.total() == 3001 and launches[OTHER, "early"] > 0
    assert max(count for (name, _), count in launches.items() if name != OTHER) == 1
    assert launches["solve", "early"] == 0


def test_samples_of_a_late_region_are_its_own(shell, profile):
    profile(FILL, *region("solve", ("dominate",), ("spin", 300)), CHURN, features="sample")
    stacks = shell.run("jobprof", "export", "--format", "folded", "-o", "-", "p").stdout
    counts = Counter()
    for line in stacks.splitlines():
        counts[line.startswith("solve;")] += int(line.rsplit(" ", 1)[1])
    assert counts[True] > counts[False]


def test_a_trace_calls_no_earlier_visit_by_a_later_name(shell, profile):
    step, _ = profile(FILL, *region("solve", ("dominate",)), CHURN, features="trace")
    timeline, _ = export(shell, "p")
    regions = (piece.name for piece in timeline.slices if piece.category != "io")
    assert Counter(regions) == calls_by_path(step)
    assert max(timeline.slices, key=lambda piece: piece.end - piece.begin).name == "solve"


def test_suspended_generators_come_back_to_their_own_names(shell):
    step, _ = run_in_small_journal(shell, sys.executable, APPS / "names/strands.py")
    assert total_calls(step) == 5000 + 1 + 100 + 100 * 40
    around_inner = {row["path"][0] for row in step["regions"] if len(row["path"]) > 1}
    assert around_inner <= {"late generator", OTHER}
    assert_says_only_what_was_folded(step)


class RandomProgram:
    """Nested regions, a few with fixed names, around MPI calls; and ranges that cross them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_ranges = seed % 2
        self.visits, self.exchanges, self.ranges, self.open_ranges = Counter(), 0, 0, set()
        self.lines = [("init",), ("begin", 0, "main")]
        self.visits["main",] = 1
        for part in range(2000):
            self.add_region(("main",), part == 1500)
        self.lines += [("stop", number) for number in self.open_ranges]
        self.lines += [("exchange", 1), ("end", 0, "main"), ("finalize",)]

    def name(self):
        if self.random.random() < 0.3:
            return f"fixed {self.random.randrange(5)}"
        return f"id {self.random.getrandbits(40)}" + "x" * self.random.choice([0] * 20 + [70, 900])

    def cross(self):
        number = self.random.randrange(6)
        self.ranges += number not in self.open_ranges
        self.lines.append(("stop" if number in self.open_ranges else "start", number, self.name()))
        self.open_ranges ^= {number}

    def add_region(self, path, dominates=False):
        path += ("heavy" if dominates else self.name(),)
        self.visits[path] += 1
        self.lines.append(("begin", 0, path[-1]))
        self.lines += [("dominate",)] * dominates
        for _ in range(self.random.randrange(3)):
            choice = self.random.random()
            if choice < 0.5 and len(path) < 5:
                self.add_region(path)
            elif choice < 0.7 and self.has_ranges:
                self.cross()
            else:
                self.lines.append(("exchange",))
                self.exchanges += 1
        self.lines.append(("end", 0, path[-1]))


def assert_mpi_and_the_heaviest_are_whole(step, made):
    mpi = by_name(step["mpi"])
    assert mpi["MPI_Send"]["calls"] == mpi["MPI_Irecv"]["calls"] == made.exchanges
    assert mpi["MPI_Send"]["bytes_sent"] == mpi["MPI_Irecv"]["bytes_received"] == 8 * made.exchanges
    heavy = [row["time_s"]["sum"] for row in step["regions"] if row["path"][-1] == "heavy"]
    assert max(heavy) > step["elapsed_s"] / 3


@pytest.mark.parametrize("seed", range(2))
def test_any_program_keeps_its_heaviest_region_in_a_journal_that_is_too_small(profile, seed):
    made = RandomProgram(seed)
    assert_mpi_and_the_heaviest_are_whole(profile(*made.lines, mib=0.5)[0], made)


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("seed", range(2, 6))
def test_any_program_keeps_exact_totals(profile, seed):
    made, filling = RandomProgram(seed), 65_000
    step, _ = profile(("flood", filling, "first"), *made.lines, mib=16)
    assert_mpi_and_the_heaviest_are_whole(step, made)
    assert_says_only_what_was_folded(step)
    assert total_calls(step) == filling + made.visits.total() + made.ranges
    if made.has_ranges:
        return

    by_depth = Counter({1: -filling})
    for row in step["regions"]:
        by_depth[len(row["path"])] += row["calls"]
        if row["path"][0] == "main" and OTHER not in row["path"]:
            assert 0 < row["calls"] <= made.visits[tuple(row["path"])]
    assert by_depth == Counter(len(path) for path in made.visits.elements())
    main = by_path(step["regions"])["main"]
    in_self = sum(row["self_s"]["sum"] for row in step["regions"] if row["path"][0] == "main")
    assert in_self == pytest.approx(main["time_s"]["sum"], abs=2e-5)
    mpi = by_name(step["mpi"])
    in_calls = sum(mpi[name]["time_s"]["sum"] for name in ("MPI_Send", "MPI_Irecv", "MPI_Wait"))
    assert main["mpi_s"]["sum"] == pytest.approx(in_calls, abs=1e-7)


@pytest.fixture
def crowded(shell, program):
    """Ranks that each have few enough names, and together too many."""
    keys = [("set", 0, f"key {n} of %") for n in range(256)]
    own = region("own %", *region("compute"), ("spin", 50))
    write_script(shell, [*keys, ("flood", 1500, "item %"), *own, *region("shared", ("spin", 20))])
    launch = ("mpiexec.mpich", "-n", 17, program, "script")
    shell.run("jobprof", "run", "--profile", "sample", "-o", "p", "--", *launch)
    return shell.folder / "p"


@pytest.mark.slow
def test_a_step_keeps_its_heaviest_names_however_it_is_merged(shell, crowded):
    step = shell.step(crowded)
    calls = calls_by_path(step)
    assert len(calls) <= 20_000 and total_calls(step) == 17 * 1503
    assert (calls["shared"], [calls[f"own {rank}"] for rank in range(17)]) == (17, [1] * 17)
    assert len(step["metadata"]) == 4096
    folding, metadata = sorted(step["warnings"], key=lambda text: "metadata" in text)
    assert folding.endswith(f"; {calls[OTHER]} times")
    assert metadata.startswith("rank 16: a step keeps 4,096 metadata keys")

    for command in (("jobprof", "merge", "-j4"), ("mpirun.openmpi", "-n", 3, "jobprof", "merge")):
        again = shutil.copytree(crowded, shell.folder / command[0])
        remove_merges(again)
        shell.run(*command, again)
        assert tables(again) == tables(crowded)

    assert total_calls(shell.step(crowded, "--ranks", "3")) == 1503
    assert calls_by_path(shell.step(crowded, "--region", OTHER))[OTHER] == calls[OTHER]
    guard = ("--fail-above", "5%", "--guard", "region")
    result = shell.run("jobprof", "diff", crowded, again, *guard, check=False)
    assert (result.returncode, "undecided" in result.stdout.lower()) == (1, True)


def test_a_mistake_with_another_name_on_each_rank_is_one_warning(shell, program):
    write_script(shell, [("end", 0, "item %")])
    shell.run("jobprof", "run", "-o", "p", "--", "mpiexec.mpich", "-n", 10, program, "script")
    (warning,) = shell.step("p")["warnings"]
    assert warning.startswith("ranks 0-9: an unbalanced") and warning.endswith('(first: "item 0")')


@pytest.mark.slow
def test_srun_reports_on_ranks_of_100000_names(slurm, program):
    write_script(slurm, [("flood", 100_000, "item %"), *region("solve", ("spin", 200))])
    run = ("srun", "--profile", "--overcommit", "-N1", "-n4")
    assert f'added to "{OTHER}"' in slurm.run(*run, program, "script").stderr
    step = slurm.step(*profiles(slurm))
    assert (calls_by_path(step)["solve"], total_calls(step)) == (4, 4 * 100_001)
    assert len(step["regions"]) <= 20_000
