"""Starts work that must outlive this process."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping

from gitjournal.git.command import NO_WINDOW

# A client on Windows may end a server with all its descendants. The child of a process that has exited is not one.
_USES_LAUNCHER = sys.platform == "win32"
_LAUNCHER = "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdin=0, stdout=1, stderr=2)"


def start_detached(
    module: str,
    *arguments: str,
    variables: Mapping[str, str],
    inherited: Mapping[str, str] = os.environ,
    folder: str | None = None,
    windows_flags: int = 0,
) -> None:
    """Runs one of our modules in a process of its own, and does not wait for it. Raises `OSError`."""
    # -P, so that a folder of the user's that is named like this package is not run.
    command = [sys.executable, "-P", "-m", module, *arguments]
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _LAUNCHER, *command] if _USES_LAUNCHER else command,
        env={**inherited, **variables},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=NO_WINDOW | windows_flags,
    )
    # Reap the child, or a server would accumulate zombie processes.
    threading.Thread(target=process.wait, daemon=True).start()
