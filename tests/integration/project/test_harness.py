"""The tests' own machinery: expected skips, shards, and programs that are built once."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, made_once
from shards import can_keep_spools_apart
from skips import read_patterns

SUPPORT = ROOT / "tests/integration/support"
SKIPS = {
    "in its body": "def test_it(): pytest.skip('no unicorn here')",
    "by a mark": "@pytest.mark.skipif(True, reason='no unicorn here')\ndef test_it(): pass",
    "in a fixture": "@pytest.fixture\ndef f(): pytest.skip('no unicorn here')\ndef test(f): pass",
    "as a file": "pytest.skip('no unicorn here', allow_module_level=True)",
}


def run_pytest(shell, *options, **files):
    for name, text in files.items():
        (shell.folder / f"{name}.py").write_text(f"import pytest\n{text}\n")
    env = {"PYTHONPATH": str(SUPPORT), "PYTEST_ADDOPTS": ""}
    command = (sys.executable, "-m", "pytest", "-p", "skips", "-p", "shards", "--basetemp=temp")
    return shell.run(*command, *options, env=env, check=False)


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("skip", SKIPS)
def test_only_an_expected_skip_passes(shell, skip):
    (shell.folder / "some").write_text("# no unicorn here\n\nno GPU\nunicorn\n")
    (shell.folder / "more").write_text("no * here\n")
    files = {"test_skips": SKIPS[skip], "test_passes": "def test_it(): pass"}
    unexpected = run_pytest(shell, "--expected-skips=some", **files)
    assert unexpected.returncode != 0
    assert "a skip that is not expected here: no unicorn here" in unexpected.stdout
    expected = run_pytest(shell, "--expected-skips=more", "--expected-skips=some")
    assert expected.returncode == 0 and "1 passed, 1 skipped" in expected.stdout


@pytest.mark.parametrize("name", ["expected-skips", "expected-skips-trixie"])
def test_every_skip_that_ci_expects_is_still_in_a_test(name):
    text = "".join(path.read_text() for path in SUPPORT.parent.rglob("*.py"))
    for pattern in read_patterns(ROOT / ".ci" / name):
        assert all(part in text for part in pattern.split("*")), pattern


@pytest.mark.skipif(not can_keep_spools_apart(), reason="shards need root or user namespaces")
def test_shards_are_the_same_user_with_other_spools_and_report_skips(shell):
    look = """
import json, os
def test_it():
    spools = [os.stat(path).st_dev for path in ("/dev/shm", f"/tmp/jobprof-{os.getuid()}")]
    with open(f"{__name__}.json", "w") as file:
        json.dump([os.getuid(), spools], file)
    pytest.skip("no unicorn here")
"""
    (shell.folder / "none").touch()
    run = run_pytest(shell, "-n2", "--expected-skips=none", test_a=look, test_b=look)
    assert run.returncode == 1 and "2 failed" in run.stdout
    (a, of_a), (b, of_b) = (json.loads(path.read_text()) for path in shell.folder.glob("*.json"))
    assert a == b == shell.folder.stat().st_uid
    assert len({*of_a, *of_b}) == 4


def test_without_namespaces_there_are_no_shards(shell):
    (shell.folder / "unshare").symlink_to("/bin/false")
    shell.environment["PATH"] = f"{shell.folder}:{shell.environment['PATH']}"
    in_no_shard = "def test_it(request): assert not hasattr(request.config, 'workerinput')"
    run = run_pytest(shell, "-n", "auto", test_a=in_no_shard)
    assert (run.returncode, "one test at a time" in run.stderr) == (0, True)
    assert "shards need root or user namespaces" in run_pytest(shell, "-n2").stderr


def test_a_folder_is_made_once_and_again_after_a_failure(tmp_path):
    folder = tmp_path / "made"
    with pytest.raises(AssertionError):
        made_once(folder, lambda shell: shell.run("sh", "-c", "echo half >>log; exit 1"))

    def read(_):
        made_once(folder, lambda shell: shell.run("sh", "-c", "sleep 0.1; echo whole >>log"))
        return (folder / "log").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(4))) == ["whole\n"] * 4
