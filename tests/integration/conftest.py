"""Fixtures for the integration tests: an installed jobprof, a private cluster, built programs."""

import pytest
from harness import Cluster, Programs, Shell, local_environment


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        for item in items:
            if item.get_closest_marker("full"):
                item.add_marker(pytest.mark.skip(reason="slow or downloads: tests/run --full"))


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return Programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def shell(tmp_path):
    """Runs commands in the test's own folder, with no Slurm."""
    return Shell(tmp_path, local_environment())


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as started:
        yield started


@pytest.fixture
def slurm(cluster, tmp_path):
    """As `shell`, on the private cluster."""
    shell = Shell(tmp_path, cluster.environment)
    yield shell
    shell.run("scancel", "--partition=debug", check=False)
