"""Caliper's io options."""

import json
import re

import pytest
from calipers import PROFILED, read_cali
from harness import WITH_CALIPER

BYTES = {"save": (0, 3 * 4096), "save/log": (0, 10), "load": (1000, 0)}


@pytest.fixture(params=[(), PROFILED], ids=["alone", "profiled"])
def run(request, shell, programs):
    program = programs.build("caliper/files.c", *WITH_CALIPER)
    return lambda config: shell.run(*request.param, program, env={"CALI_CONFIG": config}).stderr


def test_a_report_has_each_regions_bytes(run):
    table = run("runtime-report(io.bytes)").split("Regions (own file I/O")[1]
    assert re.search(
        r"\n  save +0 B +\S+ +12\.0 KiB +[\d.]+ \w+/s\n    log +0 B +\S+ +10 B ", table
    )
    assert re.search(r"\n  load +1,?000 B +[\d.]+ \w+/s +0 B ", table)


def test_a_profile_has_them(shell, run):
    run("runtime-profile(io.bytes.written)")
    records, _ = read_cali(shell.folder / "region_profile.cali")
    read, written = "sum#sum#io.bytes.read", "sum#sum#io.bytes.written"
    assert {row["path"]: (int(row[read]), int(row[written])) for row in records} == BYTES
    (save,) = (row for row in records if row["path"] == "save")
    least = 3 * 4096 * 8e-6 / float(save["sum#sum#time.duration"])
    assert float(save["io.write.bandwidth"]) >= least


def test_a_filtered_regions_bytes_move_up(shell, run):
    run("runtime-profile(io.bytes,exclude_regions=log,output=p.json)")
    profile = json.loads((shell.folder / "p.json").read_text())
    rows = [dict(zip(profile["columns"], row, strict=True)) for row in profile["data"]]
    written = {profile["nodes"][row["path"]]["label"]: row["Bytes written"] for row in rows}
    assert written["save"] == 3 * 4096 + 10


@pytest.mark.parametrize("option", ["", ",trace.io"])
def test_a_trace_has_calls_on_files_only_if_asked(shell, programs, option):
    program = programs.build("caliper/files.c", *WITH_CALIPER)
    config = {"CALI_CONFIG": f"event-trace(output=t.json{option})"}
    for start in ((), ("jobprof", "run", "--profile=trace", "--")):
        shell.run(*start, program, env=config)
        events = json.loads((shell.folder / "t.json").read_text())["traceEvents"]
        names = [event["name"] for event in events if event["ph"] in "XBi"]
        assert "load" in names and any("read" in name for name in names) == bool(option)
