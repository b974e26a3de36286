"""Sets a test run up to be quick: temporary folders in memory, and a fork server where there can be one."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.warm_python import fork_server

MEMORY = "/dev/shm"


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start a new Python for every process of every test")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a server."""
    return min(8, (os.cpu_count() or 1) + 1)


def pytest_configure(config):
    gc.set_threshold(50_000)
    if sys.platform != "linux":
        return
    stack = ExitStack()
    config.add_cleanup(stack.close)
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    # Workers inherit both through the environment.
    if not hasattr(config, "workerinput"):
        # Every write is flushed, which takes a disk milliseconds. Give --basetemp to keep the folders.
        if can_run_programs(MEMORY) and shutil.disk_usage(MEMORY).free > 2**30:
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=MEMORY, ignore_cleanup_errors=True))
            stack.callback(remove_in_parallel, Path(folder))
            patch.setenv("TMPDIR", folder)
            patch.setattr(tempfile, "tempdir", folder)
        if not config.getoption("cold"):
            patch.setenv("WARM_PYTHON", stack.enter_context(fork_server()))
    patch.setattr(sys, "executable", os.environ.get("WARM_PYTHON", sys.executable))
    # The conftest of a folder that is named on the command line has imported the harness by now.
    if harness := sys.modules.get("tests.harness"):
        harness.GITJOURNAL[0] = harness.WARM_PYTHON[0] = sys.executable


def pytest_collection_finish():
    """Spares the garbage collector from searching every imported module again and again."""
    gc.freeze()


def remove_in_parallel(folder):
    """Removes the workers' folders, which hold hundreds of thousands of files."""
    with ExitStack() as removals:
        for of_worker in folder.glob("pytest-of-*/pytest-0/popen-gw*"):
            removals.enter_context(subprocess.Popen(["rm", "-rf", of_worker], stderr=subprocess.DEVNULL))


def can_run_programs(folder):
    """Whether hooks that a test writes there would run."""
    return os.access(folder, os.W_OK) and not os.statvfs(folder).f_flag & os.ST_NOEXEC


@pytest.fixture(autouse=True)
def cold_where_marked(request, monkeypatch):
    if request.node.get_closest_marker("cold"):
        monkeypatch.delenv("WARM_PYTHON", raising=False)
