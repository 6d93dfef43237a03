"""Other Pythons than the tests' own, and what is installed in them."""

import sys
from pathlib import Path

import pytest
from harness import PREFIX
from mpis import DOWNLOADS, download, from_conda


def python_of(version):
    if version == "system":
        if not (3, 11) <= sys.version_info[:2] <= (3, 14):
            pytest.skip("the sampler does not know this Python")
        return Path(sys.executable)
    return from_conda(f"python-{version}", f"python={version}") / "bin/python"


@pytest.fixture(scope="module")
def jit_python():
    pip = (DOWNLOADS / "jit/bin/pip", "install", "devito==4.8.23", "docc-compiler==0.8.1")
    return (
        download("jit", (python_of("system"), "-m", "venv", DOWNLOADS / "jit"), pip) / "bin/python"
    )


def hatchet_python():
    name = "hatchet-2026.3.0"
    install = (DOWNLOADS / name / "bin/pip", "install", "llnl-hatchet==2026.3.0")
    return download(name, (sys.executable, "-m", "venv", DOWNLOADS / name), install) / "bin/python"


PACKAGES = PREFIX / "lib/jobprof/python"
needs_python = pytest.mark.skipif(not PACKAGES.exists(), reason="built without Python's headers")
