"""What a real CUPTI delivered, played to the module again. tests/data/cuda has the tapes."""

import lzma

import pytest
from cudas import needs_module, play
from harness import ROOT

DATA = ROOT / "tests/data/cuda"

pytestmark = needs_module


def replay(shell, cuda, name, **options):
    tape = lzma.decompress((DATA / f"{name}.tape.xz").read_bytes()).decode()
    if f" cupti {cuda.cupti.version()}\n" not in tape:
        pytest.skip("only the release of CUPTI that wrote the tape can read its records")
    return play(shell, cuda, tape, program=cuda.executable("replay.c"), **options)
