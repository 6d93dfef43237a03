"""Under the sampler, a program's signals and masks are as they are without it."""

import signal

import pytest
from call_paths import OPTIMISED, functions, settings
from harness import APPS, ROOT, profile_unharmed
from rooflines import job_file

SPECS = ["sample", "roofline", "exact roofline", "highest rate"]


@pytest.fixture(scope="module")
def masks(programs):
    return programs.build("sampling/masks.c", *OPTIMISED, "-ldl", "-lrt")


def unharmed(shell, spec, *command):
    if spec == "highest rate":
        spec = settings(shell, rate=10000)
    elif spec == "roofline":
        spec = job_file(shell, exact=False)
    elif spec == "exact roofline":
        spec = job_file(shell, exact=True)
    return profile_unharmed(shell, *command, spec=spec)


def assert_work_was_sampled(step):
    """`work` takes 0.1 s, which is 20 samples."""
    assert functions(step)["work"]["total_s"]["sum"] > 0.05


@pytest.mark.slow(but=2)
@pytest.mark.parametrize(("seed", "spec"), list(enumerate(SPECS)))
def test_each_signal_comes_when_it_would_whatever_changes_the_mask(shell, masks, seed, spec):
    assert unharmed(shell, spec, masks, "walk", seed)["sampling"]["samples"] > 5


@pytest.mark.slow(but=2)
@pytest.mark.parametrize("spec", SPECS)
def test_no_sample_swallows_a_signal(shell, masks, spec):
    step = unharmed(shell, spec, masks, "volley")
    assert step["complete"]


@pytest.mark.parametrize(
    "case",
    [
        "blocked",
        "set_ids_and_cancel",
        "raw_reset",
        "handler_by_dlsym",
        "libcs_timer_thread",
        "libcs_file_thread",
    ],
)
def test_sampling_goes_on(shell, masks, case):
    step = unharmed(shell, "sample", masks, case)
    assert step["complete"] and step["warnings"] == []
    assert_work_was_sampled(step)


def test_blocked_samples_do_not_overflow_the_queue_of_signals(shell, masks):
    step = unharmed(shell, "highest rate", "prlimit", "--sigpending=2048", masks, "raw_block")
    assert step["complete"]
    assert_work_was_sampled(step)


def test_the_samplers_signal_still_ends_a_process(shell):
    script = f"kill -{signal.SIGRTMIN - 1} $$; echo alive"
    unharmed(shell, "sample", "sh", "-c", script)


def build_go(shell, *flags, cgo):
    env = {"CGO_ENABLED": str(int(cgo)), "GOCACHE": str(ROOT / "build/go-cache"), "GOPROXY": "off"}
    source = APPS / "sampling/preempted.go"
    shell.run("go", "build", *flags, "-o", "preempted", source, env=env, timeout=600)
    return "./preempted"


@pytest.mark.slow(but=1)
@pytest.mark.parametrize("spec", SPECS)
def test_go_with_cgo(shell, spec):
    step = unharmed(shell, spec, build_go(shell, cgo=True))
    assert "main.series" in functions(step)


@pytest.mark.full
def test_go_that_the_loader_starts_but_that_has_no_libc(shell):
    step = unharmed(shell, "highest rate", build_go(shell, "-buildmode=pie", cgo=False))
    assert any("does not use the C library" in warning for warning in step["warnings"])
