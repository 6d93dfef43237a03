"""A profile of each released format, as its own release wrote it, with that release's report."""

import json
import shutil

import h5py
import pytest
from harness import ROOT, generate
from merges import remove_merges

VERSIONS = sorted(int(path.name.split(".")[0][7:]) for path in ROOT.glob("tests/data/format-*"))


OLD_WARNING = (
    b"a step keeps 4,096 metadata keys, so new keys of this rank and of higher ones "
    b"are only in their rank files"
)
OLD_CODE = "metadata_keys_cut"


def assert_kept(old, new, place="report"):
    if isinstance(old, dict) and old.get("healthy") and "time_split" not in old:
        # That verdict took all time outside MPI for work, which format 5 did not measure.
        assert (new["healthy"], new["verdict"].startswith("Not judged")) == (False, True), place
        old = {key: value for key, value in old.items() if key not in ("healthy", "verdict")}
    if isinstance(old, dict) and "slowest_rank" in old and old["mpi_share"] is None:
        # Without communication, nobody waits for a slowest rank.
        old = old | {"slowest_rank": None}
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
    return json.loads((shell.folder / "profile/report.json").read_text())


def version_of(path):
    with h5py.File(path) as file:
        return file.attrs["version"]


def test_every_released_version_is_there(five_ranks):
    """The newest may be unreleased, and still changing."""
    newest = version_of(five_ranks / "profile.h5")
    assert list(range(5, newest)) == [version for version in VERSIONS if version != newest]


def test_every_field_is_as_it_was(shell, stored):
    assert_kept(stored, shell.report("profile/profile.h5"))
    assert_kept(stored["steps"][:1], shell.report("profile/step-0/step.h5")["steps"])
    remove_merges(shell.folder / "profile")
    report = shell.report("profile")
    assert_kept(stored, report)
    assert all(report["steps"][0][key] for key in ("regions", "loops", "series", "roofline"))


def test_every_output_takes_it(shell, stored):
    shell.run("jobprof", "report", "-o", "page.html", "profile/profile.h5")
    for name in ("hatchet", "perfetto", "pprof"):
        shell.run("jobprof", "export", "--format", name, "--step", 0, "-o", name, "profile")
        assert (shell.folder / name).stat().st_size > 100


def test_it_is_a_baseline_for_a_new_file(shell, stored):
    shutil.copy(shell.folder / "profile/profile.h5", shell.folder / "old.h5")
    shell.run("jobprof", "merge", "profile")
    guards = ("--guard=elapsed", "--guard=region", "--guard=mpi", "--noise=0", "--fail-above=0%")
    result = shell.run("jobprof", "diff", "--format=json", *guards, "old.h5", "profile")
    check = json.loads(result.stdout)["check"]
    assert check["verdict"] == "passed" and check["tested"] > 5


@pytest.mark.parametrize("name", ["node-n1.h5", "checkpoint-n1.h5"])
def test_a_node_file_of_format_5_has_a_group_for_each_rank(shell, name):
    shell.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz")
    folder = shell.folder / "profile"
    export = ("jobprof", "export", "--format=chrome", "--step=0", "-o", "-", folder)
    trace = shell.run(*export).stdout
    with h5py.File(folder / "step-0" / name, "w") as node:
        for rank in ("rank-0", "rank-1"):
            with h5py.File(folder / f"step-0/{rank}.h5") as file:
                node.attrs.update({key: file.attrs[key] for key in ("format", "version")})
                file.copy(rank, node)
            (folder / f"step-0/{rank}.h5").unlink()
        node.attrs.create("kind", b"node", dtype=h5py.string_dtype("utf-8", 4))
        node.attrs.create("format", b"jobprof", dtype=h5py.string_dtype("utf-8", 7))
    remove_merges(folder)
    assert_kept(json.loads((folder / "report.json").read_text()), shell.report(folder))
    assert shell.run(*export).stdout == trace


def test_its_steps_outlive_a_new_one_in_their_folder(shell, stored, five_ranks):
    shutil.rmtree(shell.folder / "profile/step-0")
    generate(shell, "profile", 70, files="node", step=2)
    steps = {step["id"]: step for step in shell.report("profile")["steps"]}
    assert version_of(shell.folder / "profile/profile.h5") == version_of(five_ranks / "profile.h5")
    assert steps == {step["id"]: step for step in shell.report("profile/profile.h5")["steps"]}
    assert_kept(stored["steps"], [steps["0"], steps["1"]])
    assert steps["2"]["ranks"] == 70


def test_a_large_step_of_format_5_gets_codes_wherever_its_warnings_are_read(shell):
    """The step is made up, and then has the warnings and the digest's revision of a real one."""
    shell.run("tar", "-xJf", ROOT / "tests/data/format-5.tar.xz")
    folder = generate(shell, "large", 70, files="node")
    shell.run("jobprof", "merge", folder)
    shutil.rmtree(folder / "step-0")
    rows = [(rank, OLD_WARNING, 1) for rank in range(70)]
    with h5py.File(shell.folder / "profile/profile.h5") as old:
        revision = old["step-0"].attrs["digest_revision"]
    with h5py.File(folder / "profile.h5", "r+") as file:
        file.attrs["version"], file["step-0"].attrs["digest_revision"] = 5, revision
        del file["step-0/warnings"]
        columns = [("rank", "i8"), ("text", h5py.string_dtype("utf-8", 200)), ("count", "i8")]
        file["step-0"].create_dataset("warnings", data=rows, dtype=columns)
    before = shell.step(folder)
    assert before["warning_codes"] == [OLD_CODE]
    shell.run("jobprof", "run", "-o", folder, "true")
    assert before in shell.report(folder / "profile.h5")["steps"]
    with h5py.File(folder / "profile.h5") as file:
        assert file["step-0/warnings"]["code"].tolist() == [OLD_CODE.encode()] * 70


@pytest.mark.parametrize("version", [1, 2, 3, 4, 7])
def test_any_other_version_is_refused_by_name_and_left_alone(shell, five_ranks_copy, version):
    for path in (five_ranks_copy / "step-0/rank-1.h5", five_ranks_copy / "profile.h5"):
        with h5py.File(path, "r+") as file:
            file.attrs["version"] = version
    before = path.read_bytes()
    for command in (("report", path), ("report", five_ranks_copy), ("merge", five_ranks_copy)):
        result = shell.run("jobprof", *command, check=False)
        assert result.returncode == 1
        assert f"profile.h5: has format version {version}" in result.stderr
    assert path.read_bytes() == before
    remove_merges(five_ranks_copy)
    step = shell.step(five_ranks_copy)
    assert step["missing_ranks"] == [1]
    assert f"rank-1.h5: has format version {version}" in str(step["warnings"])
