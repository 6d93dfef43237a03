"""report.html: when it is written, and what a real browser makes of it."""

import base64
import math
import os
import re
import shutil

import h5py
import pytest
from gpus import MIB, device, kernel, operation, play, region
from harness import PREFIX, ROOT, WITH_JOBPROF, Shell, files_in, generate, local_environment
from hostile import HOSTILE_NAMES, MARKUP
from made_profiles import timed, write_table
from selenium.webdriver import ActionChains, Keys

MOST_BYTES = 3_000_000


def page_of(shell, folder="p"):
    shell.run("jobprof", "merge", folder)
    page = shell.folder / folder / "report.html"
    assert page.stat().st_size < MOST_BYTES
    return page


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Step 0 is held in memory, and step 1, which lacks ranks 20 to 29, stays in its file.

    Each rank of step 0 lives 81.4 s. The fourth of its nodes computes for 78 s, the rest for 60 s.
    """
    shell = Shell(tmp_path_factory.mktemp("model"), local_environment())
    generate(shell, "p", 8, rows=30, per_node=2)
    generate(shell, "p", 300, rows=30, per_node=10, files="node", step=1, command="./large")
    (shell.folder / "p/step-1/node-n0002.h5").unlink()
    shell.page = page_of(shell)
    shell.steps = shell.report("p")["steps"]
    return shell


def tip(browser, chart, *keys):
    """What a chart says where the keys lead."""
    browser.run("document.activeElement.blur()")
    browser.find(f"{chart} .probed").send_keys(*keys or (Keys.SHIFT,))
    return browser.text("#tooltip")


def cells(browser, table):
    script = "return [...document.querySelectorAll(arguments[0])].map(r => r.innerText)"
    return [" ".join(row.split()) for row in browser.run(script, f"{table} tbody tr")]


def regions(browser):
    return browser.texts("#regions .node")


def test_it_asks_for_nothing_but_itself(browser, model):
    browser.open(model.page)
    assert [url for url in browser.requests() if not url.startswith("data:")] == [
        model.page.as_uri()
    ]
    policy = browser.find("meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    assert "unsafe" not in policy


def test_the_answer_agrees_with_the_json_report(browser, model):
    browser.open(model.page, "#step-0")
    efficiency = model.steps[0]["efficiency"]
    keys = ("parallel", "load_balance", "communication", "serialisation", "transfer")
    shares = [efficiency[key] for key in keys]
    assert browser.texts("#efficiency b") == [f"{share:.1%}" for share in shares]
    assert f"Rank {model.steps[0]['slowest_rank']} on n0003" in browser.text("#efficiency")
    assert browser.texts(".figures b")[:3] == ["81.4 s", "8", "4"]
    split = model.steps[0]["time_split"]
    compute, mpi = (split[key]["mean"] / 81.4 for key in ("program_s", "communication_s"))
    assert (
        browser.text("#time h2") == f"The time was {compute:.0%} compute, {mpi:.0%} communication."
    )
    parts = [float(text.rstrip("%")) for text in browser.texts(".parts b")]
    assert sum(parts) == pytest.approx(100, abs=0.2)
    facts = browser.text("#facts")
    for fact in ("Account physics", "2027-01-15 08:00 UTC", "mesh fine", "Gaps none"):
        assert fact in facts


@pytest.mark.slow
def test_charts_give_their_figures_to_the_keyboard(browser, model):
    browser.open(model.page, "#step-0")
    mpi_s = model.steps[0]["per_rank"][1]["mpi_s"]
    assert tip(browser, "#split", Keys.DOWN) == (
        f"Rank 1 on n0000 Compute {81 - mpi_s:.1f} s Communication {mpi_s + 0.4:.1f} s"
    )
    share = (mpi_s + 0.4) / 81.4 / 2
    assert tip(browser, "#heat", Keys.DOWN).endswith(
        f"0 to 1.27 s Compute {1 - share:.0%} Communication {share:.0%}"
    )
    assert tip(browser, "#matrix", Keys.RIGHT) == (
        "Rank 0 to rank 1 Bytes 31.3 MiB Messages 1,000 Mean size 32.0 KiB"
    )
    assert tip(browser, "#sizes", Keys.RIGHT * 4) == (
        "From 8 B to under 16 B Messages 24,000 Share 50.0%"
    )
    assert tip(browser, "#regions", Keys.RIGHT).startswith("Rank 1 main 81.0 s")
    browser.driver.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert not browser.find("#tooltip").is_displayed()


def test_and_to_the_pointer(browser, model):
    browser.open(model.page, "#step-0")
    area = browser.find("#split .probed")
    browser.run("arguments[0].scrollIntoView({block: 'center'})", area)
    down = area.size["height"] // 2 - 3
    ActionChains(browser.driver, duration=0).move_to_element_with_offset(area, 0, down).perform()
    assert browser.text("#tooltip").startswith("Rank 7 on n0003")


def test_missing_ranks_look_missing(browser, model):
    browser.open(model.page)
    assert browser.text("h1") == "./large"
    assert "10 of 300 ranks left no record" in browser.text("#gaps")
    assert "ranks 20-29" in browser.text("#gaps")
    for chart in ("#split", "#heat", "#matrix"):
        assert len(browser.texts(f"{chart} .gap.missing")) == 1
    assert tip(browser, "#split", Keys.DOWN * 10) == "Ranks 20–21 Missing 2 ranks"
    assert "Not measured" in tip(browser, "#heat", Keys.DOWN * 10)
    assert "Bytes n/a" in tip(browser, "#matrix", Keys.DOWN * 5)
    assert "not measured 50.0%" in tip(browser, "#matrix", Keys.DOWN * 2)


def open_filtered(browser, model, *filters):
    model.run("jobprof", "report", "-o", "part.html", *filters, "p")
    browser.open(model.folder / "part.html")


def test_selected_ranks_fill_the_charts(browser, model):
    open_filtered(browser, model, "--step=1", "--rank=17-63", "--top=3")
    assert "10 of 47 ranks left no record" in browser.text("#gaps")
    assert tip(browser, "#split").startswith("Rank 17 on n0001 Compute")
    assert tip(browser, "#split", Keys.DOWN * 3) == "Rank 20 Missing 1 rank"
    assert tip(browser, "#matrix", Keys.RIGHT * 4).startswith(
        "Rank 17 to ranks 16–19 Bytes 62.5 MiB Messages 2,000"
    )
    assert tip(browser, "#regions").startswith("Rank 17 main 81.0 s")
    assert "only for all ranks" in browser.text("#sizes")
    kept = model.step("p", "--step=1", "--rank=17-63", "--top=3")["regions"]
    assert browser.texts("#regions .node:not(.call)") == [row["path"][-1] for row in kept]
    assert browser.texts("#steps") == []
    assert "Size 47 of 300 ranks, 5 nodes MPI" in browser.text("#facts")


@pytest.mark.slow
def test_ranks_that_are_not_selected_are_not_missing(browser, model):
    open_filtered(browser, model, "--step=0", "--ranks=1,4")
    assert browser.texts(".gap, .strip .missing") == []
    assert tip(browser, "#split", Keys.DOWN) == "Rank 2 Selected none"
    open_filtered(browser, model, "--step=1", "--ranks=0,20-21,40-299")
    assert len(browser.texts("#split .gap")) == 1
    assert tip(browser, "#split").endswith("Selected 1 rank")


def test_what_leads_to_a_region_has_no_figures(browser, model):
    filters = ("--step=0", "--region=phase 1/kernel 1", "--top=1")
    open_filtered(browser, model, *filters)
    step = model.step("p", *filters)
    above, inner, selected = cells(browser, "#regions")
    assert (above, inner) == ("main", "phase 1")
    assert selected.startswith(f"kernel 1 {step['regions'][0]['time_s']['mean']:.2f} s")
    assert set(browser.texts(".tops span")) <= {"kernel 1"}
    assert browser.texts("#inside b")[1] == f"{step['region_efficiency']['load_balance']:.1%}"


def test_the_tree_collapses(browser, model):
    browser.open(model.page, "#step-0")
    browser.press("#regions", "Collapse all")
    assert regions(browser) == ["main"]
    browser.find("#regions .node").send_keys(Keys.ENTER)
    assert regions(browser) == ["main", "phase 0", "phase 1", "phase 2"]
    browser.driver.switch_to.active_element.send_keys(Keys.SPACE)
    assert regions(browser) == ["main"]
    browser.press("#regions", "Expand all")
    assert len(regions(browser)) == len(model.steps[0]["regions"]) + 3 * 2  # with the MPI calls


@pytest.mark.slow
def test_the_tree_is_searched(browser, model):
    browser.open(model.page, "#step-0")
    before = regions(browser)
    browser.find("body").send_keys("/")
    search = browser.driver.switch_to.active_element
    search.send_keys("BOUND")
    paths = [name for phase in range(3) for name in (f"phase {phase}", "boundary 0")]
    assert (regions(browser), browser.text(".found")) == (["main", *paths], "3 found")
    assert browser.texts("mark") == ["bound"] * 3
    search.send_keys(".*")
    assert (regions(browser), browser.text(".found")) == ([], "0 found")
    search.send_keys(Keys.BACKSPACE * 7)
    assert regions(browser) == before


@pytest.mark.slow
def test_many_siblings_wait_to_be_asked_for(browser, shell):
    browser.open(page_of(shell, generate(shell, "p", 1, rows=400)))
    browser.press("#regions", "Collapse all")
    browser.find("#regions .node").send_keys(Keys.ENTER)
    assert regions(browser)[-1] == "phase 15"
    browser.press("#regions", "24 more")
    assert regions(browser)[-1] == "phase 39"
    browser.find("#search").send_keys("phase 39")
    assert regions(browser) == ["main", "phase 39"]


def test_a_table_is_sorted(browser, model):
    browser.open(model.page, "#step-0")
    assert re.fullmatch(r"MPI_Allreduce .* 24,000 .* 188 KiB 188 KiB", cells(browser, "#calls")[0])
    browser.press("#calls", "Sent")
    assert browser.texts("#calls td.name") == ["MPI_Sendrecv", "MPI_Allreduce"]


def test_steps_are_switched(browser, model):
    browser.open(model.page)
    browser.find("[aria-label='Previous step']").click()
    assert (browser.text("h1"), browser.texts("#gaps")) == ("./model", [])
    assert browser.driver.current_url.endswith("#step-0")
    browser.find("#step-picker select").send_keys(Keys.DOWN)
    assert browser.text("h1") == "./large"
    browser.press("#steps", "0")
    assert browser.text("h1") == "./model"


@pytest.mark.slow
def test_dark_follows_the_system_and_the_button_but_never_reaches_paper(browser, model):
    def ink():
        return browser.run("return getComputedStyle(document.body).color")

    browser.open(model.page)
    on_light = ink()
    browser.open(model.page, scheme="dark")
    assert ink() != on_light
    browser.emulate("dark", media="print")
    assert ink() == on_light
    browser.open(model.page, scheme="dark")
    browser.find("#theme").click()
    assert ink() == on_light


@pytest.mark.slow
def test_it_prints(browser, model):
    browser.open(model.page)
    pdf = base64.b64decode(browser.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])
    assert 2 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 5
    assert pdf.count(b"/Subtype /Image") >= 2  # the heat map and the matrix


def overflows(browser):
    return browser.run("const e = document.documentElement; return e.scrollWidth > e.clientWidth")


def test_a_narrow_window(browser, model):
    browser.open(model.page, width=360)
    assert not overflows(browser)


def test_users_text_stays_text(browser, shell, programs):
    names = [*MARKUP, "a\u2028b", os.fsdecode(b"bad\xff"), *HOSTILE_NAMES]
    program = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "-o", "p", "--", program, *names)
    page = shell.folder / "p/report.html"
    assert page.read_text(encoding="utf-8").count("</script") == 2
    browser.open(page, width=360)
    browser.press("#regions", "Expand all")
    assert regions(browser)[:7] == [*MARKUP, r"a\xe2\x80\xa8b", r"bad\xff"]
    assert len(regions(browser)) == len(names)
    assert set(MARKUP) <= set(browser.texts("#facts dd"))
    assert browser.run("return [window.harmed, document.images.length]") == [None, 0]
    assert not overflows(browser)


def test_what_was_not_measured_is_not_zero(browser, shell):
    shell.run("jobprof", "run", "-o", "p", "--profile=-mpi", "--", "true")
    browser.open(shell.folder / "p/report.html")
    assert "ommunication" not in browser.text("#time")
    assert browser.texts("#efficiency b") == ["n/a"] * 3
    assert len(browser.text("#findings .verdict")) > 10


def test_a_step_with_no_time_split(browser, shell):
    unknown = {f".split_{part}_s": math.nan for part in ("program", "communication")}
    browser.open(
        page_of(shell, timed(shell, "p", {"solve": 2.0, ".split_unexplained_s": 2.125} | unknown))
    )
    assert browser.text("#time h2") == "How the time was split was not measured."
    assert tip(browser, "#split") == "Rank 0 on n0000 Not measured 2.13 s"


def test_five_findings_at_most(browser, shell):
    page = page_of(shell, generate(shell, "p", 2, rows=10))
    texts = {"evidence": MARKUP[2].encode(), "next_step": b"do this", "share": 0.1}
    rows = [
        texts | {"rule": b"x", "title": b"title %d" % i, "stake_s": 7.0 - i, "is_risk": min(i, 1)}
        for i in range(7)
    ]
    with h5py.File(page.with_name("profile.h5"), "r+") as file:
        write_table(file["step-0"], "digest_findings", rows)
    shutil.rmtree(page.with_name("step-0"))
    browser.open(page_of(shell))
    assert browser.texts("#findings h3") == [f"title {i}" for i in range(5)]
    assert browser.text("#findings li") == f"title 0 7.00 s at stake {MARKUP[2]} Next: do this"
    assert browser.texts(".stake")[1] == "6.00 s at risk"


def test_a_table_with_no_script_gets_a_card_that_sorts(browser, shell):
    page = page_of(shell, generate(shell, "p", 2, rows=10))
    text, count = re.subn(r'("mpi":\{"title".*?"isCard":)false', r"\1true", page.read_text())
    assert count == 1
    page.write_text(text)
    browser.open(page)
    assert "MPI calls (time per rank)" in browser.texts("#sections a")
    assert browser.texts("#table-mpi th")[:4] == ["Call", "Calls", "Min", "Mean"]
    browser.press("#table-mpi", "Call")
    names = browser.texts("#table-mpi td:first-child")
    assert len(names) > 1 and names == sorted(names, key=str.lower)
    assert not browser.console()


@pytest.mark.parametrize(("kind", "cells"), [("text", [None, "", "b"]), ("real", [None, -2, 0])])
def test_what_was_not_measured_sorts_below_every_value(browser, shell, kind, cells):
    browser.open(page_of(shell, generate(shell, "p", 2, rows=10)))
    script = """
    const [type, cells] = arguments, table = {rows: [1, 0, 2].map(i => [cells[i]]), all: 3};
    readTables({t: {columns: [['x', type, 'x', null]]}}, {t: table});
    document.getElementById('report').append(viewCard('t', 'T', table, 'rows'));
    """
    browser.run(script, kind, cells)
    orders = []
    for _ in range(2):
        browser.press("#t", "X")
        orders.append(browser.texts("#t td"))
    rising = ["n/a", *map(str, cells[1:])]
    assert sorted(orders) == sorted([rising, rising[::-1]]) and not browser.console()


def test_gpu_work(browser, shell, player):
    work = region("solve", kernel("_ZN4blas4axpyIfEEvPT_i", 0, 300), kernel(MARKUP[2], 300, 400))
    copy = operation("copy", "host to device", 400, 500, size=MIB)
    play(shell, player, [device(0), *work, copy, ("settle",)])
    browser.open(shell.folder / "out/report.html")
    axpy, other, copies, busy = cells(browser, "#gpu")
    assert axpy.startswith("blas::axpy<float> 75.0% 300 µs 1 300 µs")
    assert other.startswith(f"{MARKUP[2]} 25.0% 100 µs")
    assert copies.endswith("1.00 MiB 10.5 GB/s")
    assert re.fullmatch(r"n1: cuda 0, G100 \S+ 500 µs 400 µs 3 0", busy)
    assert "void blas::axpy<float>(float*, int)" in browser.texts("#gpu code")
    assert "Communication 80.0%" in browser.text("#efficiency")
    assert "blas::axpy<float>kernel" in regions(browser)


def test_a_killed_rank_is_told_first(browser, shell, player):
    play(shell, player, [("begin", "solve"), ("die",)], check=False)
    browser.open(shell.folder / "out/report.html")
    assert re.search(r"incomplete Killed by SIGKILL: rank 0 .*in solve for", browser.text("#gaps"))


@pytest.mark.full
def test_many_regions_and_long_kernel_names(browser, shell, player):
    """Each "<" takes six bytes of the page."""
    kernels = [kernel(f"{i:04}" + "<" * 1000, i, i + 1) for i in range(400)]
    many = [line for i in range(50_000) for line in region(f"{i:05}" + "<" * 100)]
    hot = region("outer", *region("hot", ("sleep", 500)))
    play(shell, player, [device(0), *kernels, ("settle",), *hot, *region("many", *many)])
    page = shell.folder / "out/report.html"
    assert page.stat().st_size < MOST_BYTES
    browser.open(page)
    assert len(regions(browser)) < 40
    browser.press("#regions", "Expand all")
    shown = regions(browser)
    assert "hot" in shown
    rows = len(shell.step("out")["regions"]) + len(kernels)  # the lightest have been folded
    assert rows > 18_000
    assert f"{rows - len(shown):,} more regions" in browser.text("#regions .left-out")
    assert re.search(r"\d+ more kernels", browser.text("#gpu .left-out"))


@pytest.mark.full
def test_many_steps(browser, shell):
    steps = 1000
    for step in range(steps):
        slower = 2 if step == 33 else 1
        generate(shell, "p", 1, rows=10, step=step, slower=slower, command=f"{step}" + "<" * 40)
    browser.open(page_of(shell))
    assert browser.text("h1").startswith("33<")
    assert len(browser.texts("#step-picker option")) == steps
    assert f"only an outline of {steps - 64} steps" in browser.text("#steps")
    browser.open(shell.folder / "p/report.html", "#step-69")
    assert "--step 69" in browser.text("main")
    assert browser.texts(".figures b")[0] == "63.4 s"


@pytest.mark.full
def test_many_ranks(browser, shell):
    generate(shell, "p", 2100, rows=10, files="node")
    browser.open(page_of(shell))
    assert "mean of 16 ranks" in browser.text("#split")
    assert tip(browser, "#split", Keys.DOWN * 12).startswith("Ranks 192–207 on n0003 Compute 7")


@pytest.mark.full
def test_the_script_that_makes_the_readmes_picture(shell):
    settings = {"JOBPROF_PREFIX": str(PREFIX)}
    shell.run(ROOT / "jobscripts/screenshot", "new.png", env=settings)
    new, kept = (path.read_bytes() for path in (shell.folder / "new.png", ROOT / "docs/report.png"))
    assert new[:24] == kept[:24]  # a PNG of the same width and height
    assert len(new) > len(kept) / 2  # which a blank one would not be


def run_with(shell, settings):
    (shell.folder / "job.yaml").write_text(f"output: p\n{settings}")
    return shell.run("jobprof", "run", "--profile", "job.yaml", "--", "true").stderr


def test_the_key(browser, shell):
    page = shell.folder / "p/report.html"
    run_with(shell, "html: no")
    assert not page.exists()
    run_with(shell, "")
    run_with(shell, "html: no")
    browser.open(page)
    assert len(browser.texts("#step-picker option")) == 3
    assert browser.text("#steps h2") == "3 steps of 3 jobs"


def test_a_page_that_nobody_asks_for_is_not_left_stale(shell, model):
    run_with(shell, "html: no")
    shutil.copy(model.page, shell.folder / "p")
    run_with(shell, "html: no")
    assert "report.html" not in files_in(shell.folder / "p")


def test_a_page_that_cannot_be_written_leaves_none_and_fails_nothing(shell):
    run_with(shell, "")
    folder = shell.folder / "p"
    limit = (folder / "profile.h5").stat().st_size + 4096
    assert limit < (folder / "report.html").stat().st_size
    said = shell.run("prlimit", f"--fsize={limit}", "jobprof", "merge", "p").stderr
    assert "no web page: cannot write p/report.html: File too large" in said
    assert sorted(os.listdir(folder)) == ["profile.h5", "step-0"]


def test_another_tools_page_is_neither_replaced_nor_pruned(shell):
    page = shell.folder / "p/report.html"
    page.parent.mkdir()
    page.write_text("<p>My notes on jobprof")
    assert "report.html is not jobprof's" in run_with(shell, "")
    shell.run("jobprof", "prune", "--max-size", "0B", ".")
    assert (os.listdir(page.parent), page.read_text()) == (
        ["report.html"],
        "<p>My notes on jobprof",
    )
