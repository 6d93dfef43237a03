"""Waiting in the page, in a site's sums and in comparisons, from ranks with known answers."""

import json

import pytest
from harness import Shell, generate, local_environment
from samples import late_rank, sample
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """In "late", rank 133 of 200 has more work, and the ranks from 40 to 59 are missing."""
    shell = Shell(tmp_path_factory.mktemp("waits"), local_environment())
    generate(shell, "late", 200, rows=30, per_node=20, files="node", late=133)
    (shell.folder / "late/step-0/node-n0002.h5").unlink()
    generate(shell, "small", 4, rows=30, late=2)
    generate(shell, "unmeasured", 4, rows=30, late=2, waits="false")
    for folder in ("late", "small", "unmeasured"):
        shell.run("jobprof", "merge", folder)
    return shell


def cell_of_matrix(browser, row, column):
    browser.run("document.activeElement.blur()")
    keys = [Keys.SHIFT, Keys.NULL, *[Keys.DOWN] * row, *[Keys.RIGHT] * column]
    browser.find("#wait-matrix .probed").send_keys(*keys)
    return browser.text("#tooltip")


def test_the_page_bins_who_waits_for_whom(browser, made):
    browser.open(made.folder / "late/report.html")
    table = made.run("jobprof", "report", "--format=json", "--table=wait_partners", "late").stdout
    rows = json.loads(table)["rows"]
    waited_s = sum(s for _, rank, _, late, s in rows if rank < 4 and late in range(196, 200)) / 4

    assert waited_s > 1
    assert cell_of_matrix(browser, 0, 49) == (
        f"Ranks 0–3 waiting for ranks 196–199 Per waiting rank {waited_s:#.3g} s"
    )
    assert "for rank 133" in browser.text("#wait-causes td.sentence")
    assert browser.texts("#wait-matrix .gap.missing") == [""]
    assert not browser.texts("#critical-path")


def test_a_rank_that_is_late_everywhere_is_the_top_cause(made):
    text = " ".join(made.run("jobprof", "report", "late").stdout.split())
    assert "for rank 133; it loses that time in many places" in text


def test_the_page_of_a_traced_step_has_its_critical_path(browser, shell, programs):
    folder = sample(late_rank, programs)
    waits = shell.step(folder)["waits"]
    browser.open(folder / "report.html")

    assert "Every exchange was traced" in browser.text("#wait-totals")
    assert browser.texts("#wait-totals b")[0] == f"{waits['wait_share']:.1%}"
    assert "allreduce > chemistry" in browser.text("#critical-path")
    Select(browser.find("#wait-totals select")).select_by_visible_text("By region")
    assert {"allreduce", "recv"} <= set(browser.texts("#wait-totals td.name"))


def test_a_page_without_waits_has_no_card_for_them(browser, made):
    browser.open(made.folder / "unmeasured/report.html")
    assert browser.texts("#calls") and not browser.texts("#waits")


def test_a_site_reads_transfer_from_the_digest(made):
    def total(folder):
        return json.loads(made.run("jobprof", "site", "--format=json", folder).stdout)["total"]

    step, booked, unmeasured = made.step("small"), total("small"), total("unmeasured")
    transfer_share = step["waits"]["transfer_s"]["mean"] / step["elapsed_s"]

    assert booked["transfer_core_hours"] == pytest.approx(transfer_share * booked["core_hours"])
    assert (unmeasured["waiting_core_hours"], unmeasured["transfer_core_hours"]) == (None, None)
    for key in ("lost", "imbalance", "communication", "idle"):
        assert booked[f"{key}_core_hours"] == pytest.approx(unmeasured[f"{key}_core_hours"])


def test_a_run_that_was_not_measured_did_not_wait_less(made):
    output = made.run("jobprof", "diff", "--format=json", "unmeasured", "small").stdout
    change = json.loads(output)["steps"][0]["wait_s"]

    assert (change["a"], change["change"]) == (None, None)
    assert change["b"] == pytest.approx(made.step("small")["waits"]["wait_s"]["mean"])
