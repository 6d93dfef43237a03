"""The README and docs/: their links lead somewhere, and their commands are run."""

import re
import shutil

import pytest
from builds import build_heat, check_heat
from harness import PREFIX, ROOT
from manual import PAGES, commands_under


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors_of(target)), (path, anchor)
        assert (PREFIX / "share/doc/jobprof" / target.resolve().relative_to(ROOT)).exists()


def test_the_readmes_first_commands(shell):
    """project/test_jobscripts.py runs the demo, and project/test_install.py the installation."""
    demo, tests, *rest = commands_under("Try it")
    assert (demo, tests) == ("jobscripts/demo", "tests/run")
    assert PAGES[0].read_text().count("```sh") == 3
    (shell.folder / "build/demo").mkdir(parents=True)
    (shell.folder / "build/prefix").symlink_to(PREFIX)
    build_heat(shell, PREFIX)
    (shell.folder / "heat").rename(shell.folder / "build/demo/heat")
    outputs = [
        shell.run("bash", "-c", line.replace("mpirun", "mpirun.openmpi")).stdout for line in rest
    ]
    assert "stencil" in outputs[-1]
    check_heat(shell.step("heat-profile"))


def test_the_readmes_example(slurm):
    text = PAGES[0].read_text()
    command, shown = re.search(r"\$ (srun .*)\n\.\.\.\n((?:.*\n)+?)```", text).groups()
    shutil.copy("/usr/share/lammps/examples/melt/in.melt", slurm.folder)
    summary = slurm.run("bash", "-c", command).stderr
    for label in re.findall(r"^  (\S+(?: \S+)?)  ", shown, re.MULTILINE):
        assert f"\n  {label.removesuffix('s')}" in summary


def test_every_job_script_is_named_by_a_test():
    runners = [*(ROOT / "tests/integration").rglob("*.py"), ROOT / "tests/run"]
    text = "".join(path.read_text() for path in runners)
    for script in (ROOT / "jobscripts").glob("[a-z]*"):
        assert re.search(rf'(jobscripts/|jobprof/|"){re.escape(script.name)}\b', text), script
