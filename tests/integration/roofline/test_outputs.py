"""Roofs, declared work, `jobprof roofline`, and rooflines in the reports."""

import csv
import itertools
import json
import re
import sys
from xml.etree import ElementTree

import pytest
from harness import PREFIX, ROOT, WITH_JOBPROF, Shell, local_environment, wait_for_job
from rooflines import (
    SCALAR,
    VECTOR,
    build_kernels,
    count,
    job_file,
    known,
    loop_at,
    needs_counter,
    roofline,
)

pytestmark = [needs_counter, pytest.mark.alone]


@pytest.fixture(scope="module")
def counted(programs, tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("counted"), local_environment())
    count(shell, build_kernels(programs, *SCALAR), 0.7, "triad", "stencil", "nest", exact=False)
    return shell.folder / "p"


def plot(shell, *options, name="roofline"):
    shell.run("jobprof", "roofline", *options)
    return json.loads((shell.folder / f"{name}.json").read_text())


def words_of(shell, pdf):
    """Each upright word, with its box."""
    page = ElementTree.fromstring(shell.run("pdftotext", "-bbox", pdf, "-").stdout)
    words = page.findall(".//{*}word")
    return [
        (word.text, [float(word.get(k)) for k in ("xMin", "yMin", "xMax", "yMax")])
        for word in words
    ]


def test_the_overview_is_the_default(shell, counted):
    found, whole = plot(shell, counted), roofline(shell, folder=counted)
    assert sorted(path.name for path in shell.folder.iterdir()) == ["roofline.json", "roofline.pdf"]
    assert "top-loops" not in found
    flops, moved = (sum(loop[key] for loop in whole["loops"]) for key in ("flops", "bytes"))
    seconds = sum(loop["time_s"] for loop in whole["loops"])
    assert found["overview"]["total_ai"] == pytest.approx(flops / moved)
    assert found["overview"]["total_gflops"] == pytest.approx(flops / seconds / 1e9)

    roofs = found["roofs"]
    assert roofs["compute_names"][:2] == ["DP scalar add", "DP vector add"]
    peak = max(ys[0] for _, ys in roofs["compute"])
    for name, (xs, ys) in zip(roofs["memory_names"], roofs["memory"], strict=True):
        assert [y / x for x, y in zip(xs, ys, strict=True)] == pytest.approx(
            [whole["roofs"][name] / 1e9] * 2
        )
        assert ys[1] == pytest.approx(peak)


def test_top_loops_and_their_labels(shell, counted):
    found = plot(
        shell, counted, "--mode", "top-loops", "--name", "a b", "--svg", "--png", name="a b"
    )
    loops = found["top-loops"]
    assert "overview" not in found
    # Filling the arrays may take long enough to be there too.
    assert {loop["function"] for loop in loops} - {"main"} == {"triad_loop", "stencil_row", "nest"}
    assert all(
        loop["incidence"] == pytest.approx(100 * loop["time"] / 2.2, rel=0.25) for loop in loops
    )
    words = words_of(shell, "a b.pdf")
    assert [text for text, _ in words].count("Incidence") == len(loops)
    marks = [
        box for text, box in words if re.fullmatch(r"Time|Incidence|kernels.c:\d+|.*%,?", text)
    ]
    for a, b in itertools.combinations(marks, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert ElementTree.parse(shell.folder / "a b.svg").getroot().tag.endswith("svg")
    assert (shell.folder / "a b.png").read_bytes().startswith(b"\x89PNG")

    shares = sorted(loop["incidence"] for loop in loops)
    kept = plot(shell, counted, "--mode", "all", "--th", (shares[0] + shares[1]) / 2)
    assert (kept["top-loops"], "overview" in kept) == (loops[:2], True)
    (alone,) = plot(shell, counted, "--mode", "top-loops", "--region", "stencil")["top-loops"]
    assert alone["function"] == "stencil_row"
    assert alone["incidence"] > 95


def test_scale_and_precision_change_only_the_roofs(shell, counted):
    whole = plot(shell, counted, "--precision", "all")
    half = plot(shell, counted, "--precision", "SP", "--scale", 2)
    assert half["overview"] == whole["overview"]
    singles = [name for name in whole["roofs"]["compute_names"] if name.startswith("SP")]
    assert half["roofs"]["compute_names"] == singles != whole["roofs"]["compute_names"]
    assert half["roofs"]["compute"][0][1][0] == pytest.approx(
        whole["roofs"]["compute"][0][1][0] / 2
    )


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--mode loops", 2, '"loops" is not overview, top-loops or all'),
        ("--scale 0", 2, '--scale: "0" is not a number'),
        ("--th 5%", 2, '--th: "5%" is not a number from 0 to 100'),
        ("--precision half", 2, "is not SP, DP or all"),
        ("--region sol", 1, "sol"),
        ("--step 7", 1, "7"),
        ("--name absent/plot", 1, "absent/plot.json"),
        ("--times absent", 1, "absent"),
    ],
)
def test_wrong_calls_write_nothing(shell, counted, options, status, words):
    result = shell.run("jobprof", "roofline", counted, *options.split(), check=False)
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr
    assert not list(shell.folder.iterdir())


def test_a_profile_without_counts_says_how_to_get_them(shell):
    shell.run("jobprof", "run", "-o", "p", "true")
    assert "--profile=roofline" in shell.run("jobprof", "roofline", "p", check=False).stderr
    assert roofline(shell) is None


def test_the_reports_say_what_bounds_each_hot_loop(shell, counted):
    step = shell.step(counted)
    text = " ".join(shell.run("jobprof", "report", counted).stdout.split())
    (finding,) = (finding for finding in step["findings"] if finding["rule"] == "below_roof")
    table = shell.run("jobprof", "report", "--format", "csv", "--table", "roofline", counted).stdout
    rows = {row["name"]: row for row in csv.DictReader(table.splitlines())}
    for comment in ("triad", "stencil", "inner"):
        loop = loop_at(step["roofline"], comment)
        bound = f"{loop['share_of_bound']:.1%} of the {loop['bound']}"
        assert f"{loop['name']}: {bound}" in text
        assert re.search(f"{loop['name']} takes [^,]*, at {bound}", finding["evidence"])
        for key in ("flops", "instructions"):
            assert float(rows[loop["name"]][key]) == loop[key] > 0
    assert set(rows[loop["name"]]) - set(loop) == {"step", "distorted", "uncounted", "brief"}
    assert set(step["roofline"]["overview"]) == set(loop)


def test_a_loop_with_no_line_has_its_offset_in_csv_and_json(shell, programs):
    count(shell, build_kernels(programs, *SCALAR, "-g0"), 0.05, "triad")
    table = shell.run("jobprof", "report", "--format", "csv", "--table", "roofline", "p").stdout
    offsets = [int(row["offset"]) for row in csv.DictReader(table.splitlines()) if row["offset"]]
    assert offsets == [each["offset"] for each in roofline(shell)["loops"] if each["offset"]] != []


def test_the_page_has_the_plot(shell, counted, browser):
    browser.open(counted / "report.html")
    script = """return [...document.querySelectorAll('#roofline text')]
        .filter(e => /^Time |kernels/.test(e.textContent))
        .map(e => e.getBBox()).map(b => [b.x, b.y + 1, b.x + b.width, b.y + b.height - 1])"""
    boxes = browser.run(script)
    assert len(boxes) in (2 * 3 + 1, 2 * 4 + 1)
    for a, b in itertools.combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert loop_at(roofline(shell, folder=counted), "stencil")["name"] in browser.text(
        "#roofline table"
    )
    assert browser.console() == []


@pytest.mark.slow
def test_exact_counts_with_the_times_of_a_sampled_run(shell, programs):
    """The sampled run does its work five times as slowly, so its times cannot be mistaken."""
    program = build_kernels(programs, *VECTOR)
    flops = known(count(shell, program, 0.2, "stencil").stdout)["stencil"].flops
    timed = shell.run(
        "jobprof", "run", "--profile", "sample", "-o", "t", program, 1, "stencil"
    ).stdout
    found = plot(shell, "p", "--times", "t", "--mode", "top-loops", "--region", "stencil")
    (loop,) = found["top-loops"]
    assert (found["joined"], loop["flops"]) == (True, flops)
    assert loop["time"] == pytest.approx(known(timed)["stencil"].seconds, rel=0.1)

    own = shell.run("jobprof", "roofline", "p", "--times", "p", check=False)
    assert "is the counted run itself" in own.stderr
    shell.run("jobprof", "run", "-o", "plain", program, 0)
    assert (
        "no samples"
        in shell.run("jobprof", "roofline", "p", "--times", "plain", check=False).stderr
    )


def declaring(language, programs):
    if language == "c":
        return (programs.build("roofline/declared.c", "-pthread", *WITH_JOBPROF),)
    if language == "fortran":
        module = PREFIX / "include/jobprof.f90"
        source = ROOT / "tests/apps/roofline/declared.f90"
        return (
            programs.build(
                module, str(source), *WITH_JOBPROF, compiler="gfortran", name="declared"
            ),
        )
    inside = "time.sleep(0.1); jobprof.work(3e9, bytes=12 * 10**9)"
    return (sys.executable, "-c", f"import jobprof, time\nwith jobprof.region('offload'): {inside}")


@pytest.mark.parametrize("language", ["c", "fortran", "python"])
def test_declared_work_needs_no_counting(shell, programs, language):
    shell.run(
        "jobprof", "run", "-o", "p", "--", "mpiexec.mpich", "-n", 2, *declaring(language, programs)
    )
    step = shell.step("p")
    (region,) = step["roofline"]["declared"]
    assert (region["path"], region["flops"], region["ai"]) == (["offload"], 6e9, 0.25)
    assert 0.1 <= region["time_s"] < 0.19
    assert step["roofline"]["overview"]["declared"]
    assert ["declared work was ignored" in text for text in step["warnings"]] == [True] * (
        language == "c"
    )
    assert "has no roofs" in shell.run("jobprof", "roofline", "p", "--mode", "all").stderr
    assert "declared" in [text for text, _ in words_of(shell, "roofline.pdf")]


def test_a_regions_name_stays_text(shell):
    name = "<b>\x1b[31m\u202e" + "long " * 300
    script = f"import jobprof, time\nwith jobprof.region({name!r}):"
    script += " time.sleep(0.01); jobprof.work(1e30, 1)"
    count(shell, sys.executable, "-c", script, exact=False)
    result = shell.run("jobprof", "roofline", "p", "--mode", "all", "--svg", "--region", "<b>*")
    assert "\x1b" not in result.stdout + shell.run("jobprof", "report", "p").stdout
    assert any(text.startswith(r"<b>\x1b[31m") for text, _ in words_of(shell, "roofline.pdf"))
    ElementTree.parse(shell.folder / "roofline.svg")


@pytest.mark.slow
def test_roofs_are_measured_once_on_the_jobs_cores_and_kept_in_the_profile(slurm, programs):
    cache = slurm.folder / "cache"
    program = build_kernels(programs, *VECTOR)

    def run(folder):
        spec = job_file(slurm, False, f"output: {folder}", cache)
        slurm.run("srun", "-n1", f"--profile={spec}", program, 0.1, "triad")
        return roofline(slurm, folder=folder)

    first = run("first")
    (kept,) = cache.iterdir()
    stored = json.loads(kept.read_text())
    assert (first["cores"], stored["cores"], stored["cpu"]) == (1, 1, first["cpu"])
    assert first["roofs"]["L1"] == pytest.approx(stored["rates"]["L1"])
    stored["rates"]["L1"] = 123e9
    kept.write_text(json.dumps(stored))
    assert run("second")["roofs"]["L1"] == 123e9
    kept.write_text("{")
    assert run("third")["roofs"]["L1"] not in (123e9, None)
    kept.unlink()
    assert roofline(slurm, folder="first") == first


@pytest.mark.slow
@pytest.mark.parametrize("kernels", [None, "SSE", "portable"])
def test_each_set_of_kernels_gives_roofs_in_order(shell, kernels):
    chosen = ("--kernels", kernels) if kernels else ()
    found = shell.json(
        "jobprof", "roofs", "--cores", 1, "--cache", ".", "--format", "json", *chosen
    )
    roofs = found["roofs"]
    assert roofs["L1"] > roofs["DRAM"] > 0
    assert roofs["SP vector add"] > roofs["DP vector add"] > roofs["DP scalar add"] > 0
    assert (roofs["DP vector FMA"] is None) == (found["kernels"] == "SSE")
    assert len(list(shell.folder.glob(f"roofs-*-{found['kernels']}-1.json"))) == 1


@pytest.mark.parametrize(
    ("options", "words"), [("--cores 5000", "may run on only"), ("--kernels NEON9", "portable")]
)
def test_roofs_that_cannot_be_had(shell, options, words):
    result = shell.run("jobprof", "roofs", *options.split(), check=False)
    assert (result.returncode, words in result.stderr) == (2, True)


@pytest.mark.full
def test_the_job_script_takes_devito_to_both_plots(slurm, jit_python):
    spec = job_file(slurm, False)
    script = (ROOT / "jobscripts/roofline.sbatch", jit_python, ROOT / "jobscripts/acoustic.py")
    env = {"TMPDIR": str(slurm.folder)}
    job = slurm.run("sbatch", "--parsable", f"--profile={spec}", *script, env=env).stdout.strip()
    output = wait_for_job(slurm, job)
    (devito,) = map(float, re.findall(r"Devito counts (\d+) FLOPs", output))
    overview = json.loads((slurm.folder / "overview.json").read_text())["overview"]
    *loops, declared = json.loads((slurm.folder / "top-loops.json").read_text())["top-loops"]
    assert overview["flops"] == pytest.approx(devito, rel=0.25)
    assert loops[0]["function"].startswith("Acoustic")
    assert (loops[0]["double_flops"], loops[0]["vector_share"] > 0.9) == (0, True)
    assert (declared["name"], declared["flops"]) == ("propagate", pytest.approx(devito))
    for name in ("overview.pdf", "top-loops.pdf"):
        assert "Incidence" in [text for text, _ in words_of(slurm, name)]
