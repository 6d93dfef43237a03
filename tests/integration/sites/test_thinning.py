"""Only some calls get a walk, and the tree has bounded room; yet each path has its time."""

import pytest
from call_paths import OPTIMISED
from call_sites import seconds_by_costly_path

pytestmark = [pytest.mark.slow, pytest.mark.alone]


def run(shell, programs, *arguments):
    program = programs.build("sites/paced.c", *OPTIMISED)
    out = shell.run("jobprof", "run", "-o", "p", "--", program, *arguments).stdout
    return shell.step("p"), {name: float(s) for name, s in map(str.split, out.splitlines())}


def test_short_calls_by_two_paths_get_their_shares(shell, programs):
    step, own = run(shell, programs)
    seconds = seconds_by_costly_path(step)
    whole = own["brief"] + own["longer"]
    for name in ("brief", "longer"):
        assert seconds[f"main;{name}"] == pytest.approx(own[name], abs=0.22 * whole), name
    assert seconds["main;brief"] + seconds["main;longer"] == pytest.approx(whole, rel=0.12)
    assert seconds["main;last"] == pytest.approx(own["last"], rel=0.15)


def test_ever_new_paths_keep_their_line_and_leave_room_for_a_long_call(shell, programs):
    step, own = run(shell, programs, "wander")
    (site,) = (site for site in step["call_sites"] if site["function"] == "nap")
    assert site["time_s"]["sum"] == pytest.approx(own["wander"] + own["last"], rel=0.25)
    seconds = seconds_by_costly_path(step)
    assert seconds["main;last;nap"] == pytest.approx(own["last"], rel=0.15)
    assert any(path.endswith("(partial call path);wander;wander;wander;nap") for path in seconds)
