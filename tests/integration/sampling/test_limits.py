"""The sampler and the counter of FLOPs leave a job the memory that its limits give it."""

import pytest
from call_paths import OPTIMISED, functions
from harness import profile_unharmed
from rooflines import needs_counter

SPECS = ["sample", pytest.param("roofline", marks=needs_counter)]
UNCOUNTED = "FLOPs were not counted"


def run_hungry(shell, build, spec, limit, *words):
    program = build("sampling/hungry.c", *OPTIMISED)
    (shell.folder / "job.yaml").write_text(f"profile: [{spec}]\nroofline: {{exact: true}}\n")
    step = profile_unharmed(shell, "prlimit", limit, program, *words, spec="job.yaml")
    assert step["complete"]
    assert functions(step)["work"]["total_s"]["sum"] > 0.1
    return "\n".join(step["warnings"])


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("spec", SPECS)
def test_mlockall_under_the_usual_limit(ordinary, public_build, spec):
    """Root may lock any amount."""
    warnings = run_hungry(ordinary, public_build, spec, f"--memlock={8 << 20}", "lock")
    assert (UNCOUNTED in warnings) == (spec == "roofline")


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS)
def test_many_threads_under_a_limit_on_address_space(ordinary, public_build, spec):
    """A stack for each of them would take 38 of the 128 MiB, and the program needs 110."""
    warnings = run_hungry(ordinary, public_build, spec, f"--as={128 << 20}", "threads", 32, 100)
    assert "a thread was not sampled" in warnings
    assert (UNCOUNTED in warnings) == (spec == "roofline")
