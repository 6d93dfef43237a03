"""A plugin for pytest: with --expected-skips, a test that skips for any other reason fails."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest


def read_patterns(path):
    lines = map(str.strip, Path(path).read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def pytest_addoption(parser):
    parser.addoption(
        "--expected-skips",
        action="extend",
        type=read_patterns,
        metavar="FILE",
        help="fail on a skip whose reason matches no line of FILE, in which * is any text",
    )


def judge(config, report):
    patterns = config.getoption("--expected-skips")
    if patterns is None or not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[-1].removeprefix("Skipped: ")
    if not any(fnmatchcase(reason, pattern) for pattern in patterns):
        report.outcome = "failed"
        report.longrepr = f"a skip that is not expected here: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    judge(item.config, (yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    judge(collector.config, (yield).get_result())
