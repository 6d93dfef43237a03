"""Call sites in the reports: their times, filters, binaries that tell less, and merging."""

import csv
import io
import shutil
import time

import h5py
import pytest
from call_paths import functions, line_of, seconds_by_path
from harness import WITH_JOBPROF, Shell, by_name, generate, local_environment, profiles
from merges import remove_merges, tables
from mpis import ENVIRONMENT, OPEN_MPI
from sites import needs_root, stalled


def build(programs):
    return OPEN_MPI.build(programs, "../sites/late.c", "-O2", *WITH_JOBPROF)


def profile(shell, *command, spec="default", **options):
    run = ("jobprof", "run", "--profile", spec, "-o", "p", "--", *OPEN_MPI.launch(2, *command))
    return shell.run(*run, env=ENVIRONMENT, **options)


def line(comment):
    return line_of("../sites/late.c", comment)


def site_of(step, call):
    (found,) = (site for site in step["call_sites"] if site["call"] == call)
    return found


def rows(shell, table, *options):
    text = shell.run("jobprof", "report", "p", "--table", table, *options).stdout
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def late(programs, tmp_path_factory):
    """A shell in a folder with the default profile "p"."""
    shell = Shell(tmp_path_factory.mktemp("late"), local_environment())
    profile(shell, build(programs))
    return shell


def test_an_inlined_caller_has_one_site_with_its_own_line(late):
    exchange = site_of(late.step("p"), "MPI_Sendrecv")

    assert (exchange["function"], exchange["line"]) == ("exchange", line("the exchange"))
    assert exchange["file"].endswith("/late.c")
    assert (exchange["calls"], exchange["ranks"]) == (20, 2)
    parts = exchange["wait_s"]["sum"] + exchange["transfer_s"]["sum"] + exchange["undecided_sum_s"]
    assert parts == pytest.approx(exchange["time_s"]["sum"])
    assert exchange["bytes_sent"] == 20 * 8


def test_filters_choose_among_ranks_and_regions(late):
    whole = site_of(late.step("p"), "MPI_Barrier")

    of_rank = site_of(late.step("p", "--ranks", "0"), "MPI_Barrier")
    assert of_rank["calls"] == 2
    assert of_rank["time_s"]["sum"] == pytest.approx(whole["time_s"]["max"])
    inside = late.step("p", "--region", "solve")
    assert site_of(inside, "MPI_Sendrecv")["calls"] == 14
    assert "MPI_Init" not in {site["call"] for site in inside["call_sites"]}
    uses = rows(late, "rank_call_sites", "--ranks", "1", "--region", "solve")
    assert {(use["rank"], use["call"], use["calls"]) for use in uses if use["calls"]} == {
        ("1", "MPI_Sendrecv", "7"),
        ("1", "MPI_Barrier", "1"),
    }


def test_a_comparison_takes_no_function_for_measured_without_samples(late):
    assert '"meet"' not in late.run("jobprof", "diff", "--format", "json", "p", "p").stdout


@pytest.mark.slow
def test_the_page_has_the_sites_and_the_paths(late, browser):
    late.run("jobprof", "report", "p", "--format", "html", "-o", "page.html")

    browser.open(late.folder / "page.html")

    assert f"MPI_Barrier meet late.c:{line('the meeting')}" in browser.text("#sites")
    assert "at_length" in browser.text("#paths")
    assert "MPI_Barrier" in browser.texts("#flames .flame")
    assert browser.console() == []


@pytest.mark.slow
def test_an_mpi_call_has_one_time_in_all_tables(shell, programs):
    out = profile(shell, build(programs), spec="sample").stdout
    step = shell.step("p")

    for name, call in by_name(step["mpi"]).items():
        exact = pytest.approx(call["time_s"]["sum"], rel=1e-6, abs=1e-7)
        assert functions(step)[name]["total_s"]["sum"] == exact
        assert sum(s["time_s"]["sum"] for s in step["call_sites"] if s["call"] == name) == exact
    paths = seconds_by_path(step)
    for path in ("main;briefly", "solve;main;at_length"):
        own = [float(w[2]) for w in map(str.split, out.splitlines()) if path.endswith(w[1])]
        assert paths[f"{path};meet;MPI_Barrier"] == pytest.approx(sum(own), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["--strip-debug", "--strip-all"])
def test_a_stripped_binary_gives_what_it_can_and_says_how_to_get_more(shell, programs, late, how):
    shell.run("strip", how, "-o", "bare", build(programs))

    profile(shell, "./bare")

    step = shell.step("p")
    meeting = site_of(step, "MPI_Barrier")
    assert (meeting["module"], meeting["file"], meeting["line"]) == ("bare", None, None)
    assert meeting["function"].startswith("meet" if how == "--strip-debug" else "bare+0x")
    answer = shell.run("addr2line", "-e", build(programs), hex(meeting["offset"])).stdout
    assert answer.split()[0].endswith(f"late.c:{line('the meeting')}")
    assert "compile bare with -g" in shell.run("jobprof", "report", "p").stdout
    assert step["warnings"] == late.step("p")["warnings"]


def test_an_installed_program_gets_no_advice_to_compile_it(shell):
    shell.run("jobprof", "run", "-o", "p", "--", "sleep", "0.2")

    assert shell.step("p")["call_sites"][0]["naming"] == "installed_binary"
    assert "-g" not in shell.run("jobprof", "report", "p").stdout


def test_a_binary_that_is_gone_costs_only_its_names(shell):
    shutil.copy(shutil.which("sleep"), shell.folder / "doomed")

    shell.run("jobprof", "run", "-o", "p", "--", "sh", "-c", "./doomed 0.3; rm doomed")

    step = shell.step("p")
    (nap,) = (site for site in step["call_sites"] if "sleep" in site["call"])
    assert (nap["module"], nap["naming"], step["warnings"]) == ("doomed", "binary_unread", [])
    assert "doomed has no lines: it was changed" in shell.run("jobprof", "report", "p").stdout


@needs_root
@pytest.mark.slow
def test_debug_files_that_never_come_cost_seconds_and_only_the_names(shell):
    (shell.folder / "job.yaml").write_text(f"sample: {{debug_folder: {shell.folder}/debug}}\n")
    with stalled(shell.folder / "debug"):
        began = time.monotonic()
        shell.run("jobprof", "run", "--profile", "job.yaml", "-o", "p", "--", "sleep", "0.2")
        assert 4 < time.monotonic() - began < 15

    (nap,) = (site for site in shell.step("p")["call_sites"] if site["kind"] == "blocking")
    assert nap["function"].startswith("sleep+0x")


@pytest.mark.slow
def test_an_automatic_profile_has_no_folder_of_a_source_file(site, member):
    site.automatic()
    (member.folder / "secret").mkdir()
    (member.folder / "secret/nap.py").write_text("import time\ntime.sleep(0.3)\n")

    member.run("srun", "sh", "-c", "cd secre? && exec /usr/bin/python3 nap.py")

    (folder,) = profiles(member)
    nap = member.step(folder)["call_sites"][0]
    assert (nap["file"], nap["line"]) == ("nap.py", 2)
    with h5py.File(folder / "profile.h5") as file:
        for table in ("call_sites", "symbols"):
            assert b"secret" not in file[f"step-0/{table}"][()].tobytes()


@pytest.mark.slow
def test_a_killed_job_tells_the_line_of_each_ranks_last_call(shell, programs):
    profile(shell, build(programs), "hang", check=False)

    text = " ".join(shell.run("jobprof", "report", "p").stdout.split())
    assert f"rank 0: MPI_Recv in hang at late.c:{line('the hang')}" in text
    assert f"rank 1: MPI_Barrier in hang at late.c:{line('the other hang')}" in text


def test_any_number_of_merging_processes_gives_the_same_sites(shell):
    folder = generate(shell, "p", 300, files="node", rows=100, per_node=16)
    merges = []
    for processes in (1, 3):
        remove_merges(folder)
        shell.run("jobprof", "merge", "--processes", processes, "p")
        merges.append(tables(folder, but=("merge",)))

    assert merges[0] == merges[1]
    step = shell.step("p", "--ranks", "17-19")
    for name, call in by_name(step["mpi"]).items():
        sites = [site for site in step["call_sites"] if site["call"] == name]
        assert sum(site["calls"] for site in sites) == (call["calls"] if sites else 0)
    assert len(step["call_sites"]) == 20
