"""A profile that format 3's release wrote, with that release's own JSON report on it."""

import json

import pytest
from harness import ROOT


def assert_kept(old, new, place="report"):
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        for at, (value, other) in enumerate(zip(old, new, strict=True)):
            assert_kept(value, other, f"{place}[{at}]")
    else:
        assert new == old, place


@pytest.mark.parametrize("is_merged_again", [False, True])
def test_every_field_is_as_it_was(shell, is_merged_again):
    shell.run("tar", "-xJf", ROOT / "tests/data/format-3.tar.xz")
    if is_merged_again:
        shell.run("jobprof", "merge", "profile")
    report = shell.report("profile/profile.h5")
    assert_kept(json.loads((shell.folder / "profile/report.json").read_text()), report)
    (step,) = report["steps"]
    assert step["regions"] and (step["loops"], step["openmp"]) == ([], None)
