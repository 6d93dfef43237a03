"""What reports say of files: their tables, patterns, filters, page and timeline, and privacy."""

import csv
import fcntl
import io
import os
import re
import signal
import sys
from contextlib import contextmanager

import pytest
from harness import (
    WITH_JOBPROF,
    Shell,
    batch,
    by_path,
    generate,
    local_environment,
    submit,
    wait_for_job,
    wait_until,
)
from live import top
from timelines import export

COUNTS = ("opens", "reads", "writes", "syncs", "bytes_read", "bytes_written", "failed_lookups")
NAMES = ("mesh.in", "absent.cfg", "out-0.dat", "index.dat")


@pytest.fixture(scope="module")
def habits(programs):
    return programs.build("io/habits.c", "-D_GNU_SOURCE", *WITH_JOBPROF, compiler="mpicc.openmpi")


def record(shell, *command, spec="default", name="p"):
    (shell.folder / "mesh.in").write_bytes(bytes(40960))
    return shell.run("jobprof", "run", "--profile", spec, "-o", name, "--", *command).stderr


@pytest.fixture(scope="module")
def usual(habits, tmp_path_factory):
    """A shell with the traced profile `p` of three ranks."""
    shell = Shell(tmp_path_factory.mktemp("files"), local_environment())
    record(shell, "mpirun.openmpi", "-n", 3, habits, "usual", spec="trace")
    return shell


def own_files(shell, step):
    prefix = f"{shell.folder}/"
    rows = (row for row in step["files"] if row["path"].startswith(prefix))
    return {row["path"].removeprefix(prefix): row for row in rows}


def counts(*rows):
    return [sum(row[key] for row in rows) for key in COUNTS]


def table(shell, name, *options, path="p"):
    text = shell.run("jobprof", "report", "--table", name, *options, path).stdout
    return list(csv.DictReader(io.StringIO(text), strict=True))


def words(shell, *arguments):
    return " ".join(shell.run("jobprof", *arguments).stdout.split())


def test_each_file_has_its_calls_sizes_order_and_ranks(usual):
    step = usual.step("p")
    files = own_files(usual, step)
    mesh, own, index = files["mesh.in"], files["out-2.dat"], files["index.dat"]
    assert (counts(mesh), mesh["ranks"]) == ([3, 30, 0, 0, 3 * 40960, 0, 0], 3)
    assert (counts(own), own["ranks"]) == ([1, 0, 300, 1, 0, 30000, 0], 1)
    assert counts(files["absent.cfg"]) == [0, 0, 0, 0, 0, 0, 15]
    assert mesh["read_sizes"] == [{"from_bytes": 4096, "calls": 30}]
    assert own["write_sizes"] == [{"from_bytes": 64, "calls": 300}]
    # The first call on a file has none before it to jump from.
    assert (own["sequential_writes"], index["sequential_writes"], index["writes"]) == (300, 1, 20)
    assert (index["time_s"]["max_rank"], index["time_s"]["min"]) == (1, 0)
    assert index["longest_in"] == "index"
    kinds = sum(own[f"{kind}_s"] for kind in ("read", "write", "sync", "metadata"))
    assert kinds == pytest.approx(own["time_s"]["sum"]) and own["sync_s"] > 0
    assert step["warnings"] == [] and step["unseen_io"] == []


def test_a_file_system_is_the_one_that_the_node_names(usual):
    mount, kind = usual.run("findmnt", "-no", "TARGET,FSTYPE", "-T", ".").stdout.split()[-2:]
    step = usual.step("p")
    mesh = own_files(usual, step)["mesh.in"]
    assert (mesh["mount"], mesh["type"]) == (mount, kind)
    (system,) = (row for row in step["file_systems"] if row["mount"] == mount)
    assert counts(system) == counts(*(row for row in step["files"] if row["mount"] == mount))


def test_regions_have_their_own_calls_and_those_inside_them(usual):
    step = usual.step("p")
    own = by_path(row for row in step["region_io"] if row["path"])
    assert counts(own["load"]) == [3, 30, 0, 0, 3 * 40960, 0, 15]
    assert counts(own["save"]) == [3, 0, 600, 3, 0, 60000, 0]
    assert (counts(own["save/index"]), own["save/index"]["ranks"]) == ([1, 0, 20, 0, 0, 160, 0], 1)
    assert counts(*step["region_io"]) == counts(*step["file_systems"])
    written = {path: row["file_bytes_written"] for path, row in by_path(step["regions"]).items()}
    assert written == {"load": 0, "save": 60160, "save/index": 160}


def test_filters_narrow_file_systems_and_say_that_files_stay_whole(usual):
    step = usual.step("p", "--ranks=1", "--region=save")
    assert counts(*step["file_systems"]) == [2, 0, 220, 1, 0, 20160, 0]
    assert step["files"] is None
    assert "Single files are known only for all ranks" in words(usual, "report", "--ranks=1", "p")
    step = usual.step("p", "--region=load")
    assert counts(*step["file_systems"]) == [3, 30, 0, 0, 3 * 40960, 0, 15]
    assert "of the whole run" in words(usual, "report", "--region=load", "p")


def test_tables_have_the_figures_of_json(usual):
    step = usual.step("p")
    for name in ("files", "file_systems", "region_io"):
        rows = table(usual, name)
        assert [[int(row[key]) for key in COUNTS] for row in rows] == list(map(counts, step[name]))
    saved = [row for row in table(usual, "rank_io") if row["path"] == "save"]
    assert [(row["rank"], row["writes_from_64"]) for row in saved] == [
        ("0", "100"),
        ("1", "200"),
        ("2", "300"),
    ]
    script = "import jobprof; f = jobprof.load('p').files; print(f['writes'].max())"
    assert usual.run(sys.executable, "-c", script).stdout == "300\n"


def test_the_timeline_has_each_call_inside_its_region(usual):
    timeline, _ = export(usual, "p")
    paths = list(timeline.paths())
    assert paths.count(f"save/index/pwrite {usual.folder}/index.dat") == 20
    assert paths.count(f"load/read {usual.folder}/mesh.in") == 30
    (sync,) = timeline.named(f"fsync {usual.folder}/out-2.dat", "rank 2")
    assert sync.category == "io"
    sync_s = own_files(usual, usual.step("p"))["out-2.dat"]["sync_s"]
    assert (sync.end - sync.begin) / 1e9 == pytest.approx(sync_s, rel=0.02, abs=2e-6)


def test_without_the_feature_nothing_is_zero(shell, habits):
    record(shell, "mpirun.openmpi", "-n", 1, habits, "usual", spec="-io")
    step = shell.step("p")
    assert [step[key] for key in ("files", "file_systems", "region_io")] == [None] * 3
    assert {row["file_calls"] for row in step["regions"]} == {None}
    assert "File systems" not in words(shell, "report", "p")


MANY = """
import os
os.mkdir("many")
for n in range(3000):
    with open(f"many/part-{n}.bin", "wb", buffering=0) as file:
        file.write(b"x" * 10)
        for _ in range(20000 * (n == 1234)):
            file.write(b"y")
"""


def test_many_files_become_a_pattern_and_the_costly_one_keeps_its_name(shell):
    record(shell, sys.executable, "-c", MANY)
    step = shell.step("p")
    parts = {
        row["path"].rpartition("/")[2]: row for row in step["files"] if "/many/" in row["path"]
    }
    assert len(step["files"]) <= 512 and parts["part-*.bin"]["is_pattern"]
    assert parts["part-1234.bin"]["writes"] == 20001
    assert counts(*parts.values())[:6] == [3000, 0, 23000, 0, 0, 50000]
    assert counts(*step["files"]) == counts(*step["file_systems"])
    assert "many/part-*.bin (3,000) 1 " in words(shell, "report", "p")


def test_a_file_for_each_of_many_ranks_is_one_row_for_any_number_of_processes(shell):
    generate(shell, "p", 1100, io=3, rows=10, files="node")
    reports = []
    for processes in (1, 3):
        shell.run("jobprof", "merge", "-j", processes, "p")
        reports.append(shell.step("p"))
    assert reports[0] == reports[1]
    fields, mesh, *_ = reports[0]["files"]
    assert (fields["path"], fields["files"]) == ("/scratch/ada/run-7/out/field-*.dat", 1100)
    assert (fields["ranks"], fields["ranks_per_file"], fields["writes"]) == (1100, 1, 1100000)
    assert fields["costliest"].endswith(f"field-{fields['time_s']['max_rank']}.dat")
    assert (mesh["path"], mesh["ranks_per_file"]) == ("/scratch/ada/run-7/mesh.h5", 1100)
    (row,) = table(shell, "file_systems", "--ranks=5-14", "--region=main")
    assert (row["mount"], row["ranks"], row["writes"]) == ("/scratch", "10", "10000")


TOKEN = "ghp_" + "a1B2" * 9
HOSTILE = (
    b"=cmd|' calc'!A0",
    b"<img src=x onerror=alert(1)>",
    b'new\nline\x1b[2J,"q"',
    b"\xff\xc0\xe2\x80\xae%s%n",
    "é".encode() * 127,
    f"{TOKEN}.json".encode(),
    b"db?password=hunter2hunter2",
)
WRITE_EACH = f"""
for name in {HOSTILE!r}:
    with open(name, "wb", buffering=0) as file:
        for _ in range(3000):
            file.write(b"x")
"""


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("names"), local_environment())
    (shell.folder / "each.py").write_text(WRITE_EACH)
    record(shell, sys.executable, "each.py", spec="trace")
    return shell


def files_with(folder, text):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in paths if text.encode() in path.read_bytes()]


def test_paths_stay_text_and_their_secrets_are_masked(hostile):
    rows = [row for row in hostile.step("p")["files"] if row["writes"] == 3000]
    names = {row["path"].rpartition("/")[2] for row in rows}
    assert len(rows) == len(HOSTILE)
    assert {HOSTILE[1].decode(), HOSTILE[2].decode(), "db?password=***"} < names
    assert any(name.startswith("***") for name in names)
    assert files_with(hostile.folder / "p", "onerror")
    assert not files_with(hostile.folder / "p", TOKEN[4:])
    assert not files_with(hostile.folder / "p", "hunter2")
    for options in (["--top=all"], [], ["--table=files"]):
        text = hostile.run("jobprof", "report", *options, "p").stdout
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\udc80-\udcff]", text)
        assert "--table=files" in options or max(map(len, text.splitlines())) <= 100
    assert sum(row["writes"] == "3000" for row in table(hostile, "files")) == len(HOSTILE)
    timeline, _ = export(hostile, "p")
    assert len(timeline.named(f"write {hostile.folder}/{HOSTILE[1].decode()}")) == 3000


@pytest.mark.slow
def test_the_card(usual, hostile, browser):
    browser.open(usual.folder / "p/report.html")
    labels = browser.texts("#files select option")
    pick = "const s = document.querySelector('#files select');"
    pick += "s.selectedIndex = arguments[0]; s.dispatchEvent(new Event('change'))"
    browser.run(pick, labels.index("All in load"))
    assert "100% of reads began where the last one ended" in browser.text("#files")
    assert len(browser.texts("#files .columns i.io-read")) == 1
    browser.run(pick, labels.index(f"{usual.folder}/index.dat"))
    assert "5% of writes began where the last one ended" in browser.text("#files")
    assert not browser.texts("#files .columns i.io-read")
    assert len(browser.texts("#files table")) == 3

    browser.open(hostile.folder / "p/report.html", width=400)
    assert f"{hostile.folder}/{HOSTILE[1].decode()}" in browser.texts("#files select option")
    assert not browser.texts("#files img")
    assert browser.run("return document.documentElement.scrollWidth") <= 400


def test_a_job_can_keep_its_paths_out(shell, habits):
    (shell.folder / "job.yaml").write_text("profile: trace\nio: {paths: no}\nlimits.rank_files: 0")
    said = record(shell, "mpirun.openmpi", "-n", 2, habits, "usual", spec="job.yaml")
    step = shell.step("p")
    assert step["files"] is None and by_path(step["regions"])["save"]["file_bytes_written"] == 30160
    timeline, _ = export(shell, "p")
    assert sum(path.startswith("save/index/pwrite on /") for path in timeline.paths()) == 20
    for name in NAMES:
        assert name not in said and not files_with(shell.folder / "p", name)


LIBRARY = """#include <unistd.h>
double work(void) {
    volatile double sum = 0;
    for (int i = 0; i < 50000000; i++) sum += i * 1.5;
    usleep(100000);
    return sum;
}"""
SCRIPT = """import ctypes, os, shutil, slow
here = os.path.dirname(__file__)
ctypes.CDLL(here + "/work.so").work()
ctypes.CDLL(shutil.copy(here + "/work.so", here + "/gone.so")).work()
os.unlink(here + "/gone.so")
"""


@pytest.mark.slow
@pytest.mark.parametrize("features", ["trace", "sample, roofline"])
def test_source_files_and_binaries_lose_their_folders_too(shell, features):
    folder = shell.folder / "unpublished"
    folder.mkdir()
    (folder / "work.c").write_text(LIBRARY)
    (folder / "script.py").write_text(SCRIPT)
    (folder / "slow.py").write_text("import time; time.sleep(0.2)")
    shell.run("cc", "-g", "-O1", "-shared", "-fPIC", folder / "work.c", "-o", folder / "work.so")
    (shell.folder / "job.yaml").write_text(f"profile: [{features}]\nio.paths: false")
    (shell.folder / "main.py").write_text(f"__import__('sys').path += ['{folder}']; import script")
    said = record(shell, sys.executable, "main.py", spec="job.yaml")
    told = shell.run("jobprof", "report", "--format=json", "p").stdout
    assert all(name in told for name in ("work.c", "slow.py"))
    assert folder.name not in said + told and not files_with(shell.folder / "p", folder.name)


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("asks", [False, True])
def test_an_automatic_profile_has_paths_only_if_the_site_asks(site, member, asks):
    site.automatic("settings: {io: {paths: true}}" * asks)
    (member.folder / "run.sh").write_text("echo 12345 > private-name.txt")
    folder, _ = batch(member, "srun sh run.sh")
    step = member.report(folder)["steps"][-1]
    assert sum(row["bytes_written"] for row in step["file_systems"]) == 6
    assert bool(files_with(folder, "private-name")) == bool(step["files"]) == asks


@contextmanager
def leased(path):
    """Whoever opens the file meanwhile waits, for up to 45 s. Gives a test for that."""
    path.touch()
    path.chmod(0o644)
    fd = os.open(path, os.O_RDWR)
    try:
        # SIGIO would kill us, and a test may run in a thread that cannot set a handler.
        fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: fcntl.fcntl(fd, fcntl.F_GETLEASE) != fcntl.F_WRLCK
    finally:
        os.close(fd)


@pytest.mark.slow
@pytest.mark.parametrize("keeps_paths", [True, False])
def test_the_file_that_a_rank_is_stuck_in_live_and_once_killed(member, public_build, keeps_paths):
    program = public_build("io/habits.c", annotated=True, compiler="mpicc.openmpi")
    path = member.folder / "private-name.h5"
    (member.folder / "mesh.in").write_bytes(bytes(40960))
    (member.folder / "job.yaml").write_text(f"profile: trace\nio.paths: {keeps_paths}\n")

    def step_if_settled():
        (step,) = (step for step in top(member, job)["steps"] if step["id"] == "0")
        return all((rank["inside_s"] or 0) > 2.1 for rank in step["per_rank"]) and step

    with leased(path) as is_wanted:
        job = submit(member, f"srun {program} stuck", "-N2", "-n3", "--profile=job.yaml")
        wait_until(is_wanted, "rank 1 to open the file")
        live = wait_until(step_if_settled, "the ranks to settle", pause=0.7)
        screen = words(member, "top", job)
        running = words(member, "report", job)  # which writes a checkpoint
        assert bool(files_with(member.folder / f"jobprof-{job}", path.name)) == keeps_paths
        member.run("scancel", job)
        wait_for_job(member, job)
    step = member.step(job, "--step=0")
    (call,) = step["open_file_calls"]
    where = str(path) if keeps_paths else f"a file under {call['mount']}"
    assert (call["rank"], call["call"]) == (1, "open") and call["inside_s"] > 2
    assert live["per_rank"][1]["inside"] == "open"
    assert where.endswith(live["per_rank"][1]["file"].removeprefix("..."))
    for hang in (live["hang"], step["hang"]):
        assert hang["awaited_ranks"] == [1] and "It has been in open on " in hang["text"]
    assert re.search(r"\* 1 .* open for ", screen)
    for text in (running, words(member, "report", job)):
        assert f"rank 1 had been in open on {where} for" in text
    assert by_path(r for r in step["region_io"] if r["path"])["restart"]["time_s"]["max"] > 2
    timeline, _ = export(member, job)
    (cut,) = (s for s in timeline.slices if s.category == "io" and "cut" in s.flags)
    assert cut.name.startswith("open ") and cut.end - cut.begin > 2e9
    assert bool(files_with(member.folder / f"jobprof-{job}", path.name)) == keeps_paths
    assert (path.name in str(live)) == (path.name in screen) == keeps_paths


@pytest.mark.parametrize(("way", "cause"), [("mapped", "mmap"), ("raw", "raw_calls")])
def test_what_went_unseen_is_told(shell, habits, way, cause):
    kind = shell.run("stat", "-fc", "%T", ".").stdout
    record(shell, habits, way)
    step = shell.step("p")
    if kind == "tmpfs\n":  # which is memory, so nothing goes to storage
        assert step["unseen_io"] == []
        return
    (row,) = step["unseen_io"]
    assert (row["cause"], step["warning_codes"]) == (cause, [f"io_{cause}"])
    assert row["least_bytes_written"] == pytest.approx(48 << 20, rel=0.02)
    assert re.search(
        r"Unseen I/O at least .*4\d\.\d MiB written through", words(shell, "report", "p")
    )


def test_pipes_and_children_are_not_unseen_files(shell):
    record(
        shell, "sh", "-c", "head -c 80M /dev/zero | cat | cksum; mpirun.openmpi -n 1 cksum mesh.in"
    )
    for step in shell.report("p")["steps"]:
        assert (step["unseen_io"], step["warnings"]) == ([], [])
