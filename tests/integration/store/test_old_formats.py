"""A profile of each format version, as its own release wrote it, with that release's report."""

import json

import h5py
import pytest
from harness import ROOT

VERSIONS = sorted(int(path.name.split(".")[0][7:]) for path in ROOT.glob("tests/data/format-*"))


def assert_kept(old, new, place="report"):
    if isinstance(old, dict):
        for key, value in old.items():
            assert_kept(value, new[key], f"{place}.{key}")
    elif isinstance(old, list):
        for at, (value, other) in enumerate(zip(old, new, strict=True)):
            assert_kept(value, other, f"{place}[{at}]")
    else:
        assert new == old, place


@pytest.fixture(params=VERSIONS)
def stored(request, shell):
    shell.run("tar", "-xJf", ROOT / f"tests/data/format-{request.param}.tar.xz")
    with h5py.File(shell.folder / "profile/profile.h5") as file:
        assert file.attrs["version"] == request.param
    return request.param, json.loads((shell.folder / "profile/report.json").read_text())


def test_every_version_is_there(five_ranks):
    with h5py.File(five_ranks / "profile.h5") as file:
        assert list(range(1, file.attrs["version"] + 1)) == VERSIONS


def test_every_field_is_as_it_was(shell, stored):
    version, expected = stored
    assert_kept(expected, shell.report("profile/profile.h5"))
    assert_kept(expected["steps"][:1], shell.report("profile/step-0/step.h5")["steps"])
    for merged in shell.folder.glob("profile/**/[ps]*.h5"):
        merged.unlink()
    report = shell.report("profile")
    assert_kept(expected, report)
    step = report["steps"][0]
    assert step["regions"] and bool(step["loops"]) == (version >= 4)
    assert (bool(step["series"]), bool(step["roofline"])) == (version >= 5, version >= 5)


def test_every_output_takes_it(shell, stored):
    version, _ = stored
    shell.run("jobprof", "report", "-o", "page.html", "profile/profile.h5")
    shell.run("jobprof", "diff", "--fail-above", "1%", "profile", "profile")
    formats = {"hatchet": True, "perfetto": version >= 2, "pprof": version >= 5}
    for name in (name for name, has_it in formats.items() if has_it):
        shell.run("jobprof", "export", "--format", name, "--step", 0, "-o", name, "profile")
        assert (shell.folder / name).stat().st_size > 100


def test_a_newer_version_is_refused_by_name(shell):
    shell.run("tar", "-xJf", ROOT / f"tests/data/format-{VERSIONS[-1]}.tar.xz")
    with h5py.File(shell.folder / "profile/profile.h5", "r+") as file:
        file.attrs["version"] = VERSIONS[-1] + 1
    result = shell.run("jobprof", "report", "profile/profile.h5", check=False)
    assert (result.returncode, f"format version {VERSIONS[-1] + 1}" in result.stderr) == (1, True)
