"""A warning means what its code says, whatever its text holds."""

import json

import h5py
import numpy
import pytest
from harness import ROOT, WITH_JOBPROF
from merges import remove_merges

MISLEADING = "a region was dropped"


def verdict(shell, folder):
    words = ("--format=json", "--fail-above=5%", "--guard=region", "--step=0")
    result = shell.run("jobprof", "diff", *words, folder, folder, check=False)
    return json.loads(result.stdout)["check"]["verdict"]


def test_a_name_in_a_warning_spoils_nothing(shell, programs):
    names = programs.build("slurm/names.c", *WITH_JOBPROF)
    shell.run("jobprof", "run", "-o", "out", "--", names, MISLEADING + "." * 200)
    step = shell.step("out")
    (text,) = step["warnings"]
    assert MISLEADING in text and step["warning_codes"] == ["metadata_cut"]
    assert verdict(shell, "out") == "passed"
    table = shell.run("jobprof", "report", "--table=warnings", "out").stdout.splitlines()
    assert table[0] == "step,text,code" and table[1].endswith(",metadata_cut")
    with h5py.File(shell.folder / "out/step-0/rank-0.h5") as file:
        assert list(file["rank-0/warnings"]["code"]) == [b"metadata_cut"]


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        (
            f'an annotation with a NULL name or value was ignored (first: "{MISLEADING}")',
            "null_name",
            "passed",
        ),
        ("the journal was damaged, and some records were left out", "journal_damaged", "undecided"),
    ],
    ids=["harmless", "spoiling"],
)
def test_a_warning_of_format_5_gets_its_code(shell, text, code, expected):
    shell.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz")
    row = numpy.array(
        [(0, text, 1)],
        [("rank", "<i8"), ("text", h5py.string_dtype("utf-8", 200)), ("count", "<i8")],
    )
    for name, group in (("profile.h5", "step-0"), ("step-0/rank-0.h5", "rank-0")):
        with h5py.File(shell.folder / "profile" / name, "r+") as file:
            del file[group]["warnings"]
            file[group]["warnings"] = row
    assert shell.report("profile/profile.h5")["steps"][0]["warning_codes"] == [code]
    assert verdict(shell, "profile/profile.h5") == expected

    remove_merges(shell.folder / "profile")
    assert verdict(shell, "profile") == expected
    with h5py.File(shell.folder / "profile/profile.h5") as file:
        assert list(file["step-0/warnings"]["code"]) == [code.encode()]
