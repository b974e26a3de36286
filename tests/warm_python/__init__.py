"""A stand-in for `sys.executable` that forks the program from a Python which has already imported it.

Imports are most of what a command, a hook or a server costs. Each run is still a process of its own, with
the caller's streams, folder and variables. But it has every module loaded, does not tear them down at exit,
inherits no resource limit or terminal, and is not the process whose id the caller sees. Mark a test `cold`
where that matters, or rule it out as a failure's cause with `pytest --cold`.

`python -m gitjournal ...` is forked, and so is a script run with `-X warm`. All else goes to the real Python.
"""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.warm_python.launcher import start_up_variables

HERE = Path(__file__).parent
_REAL_PYTHON = sys.executable


@contextmanager
def fork_server():
    """The path of the stand-in. It forks only for callers whose WARM_PYTHON holds that path."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        python, variables = Path(folder, "python"), start_up_variables()
        launch = [_REAL_PYTHON, "-I", "-S", str(HERE / "launcher.py"), repr(variables)]
        python.write_text(f'#!/bin/sh\nexec {shlex.join(launch)} "$@"\n')
        python.chmod(0o755)
        listener.bind(f"{python}.socket")
        listener.listen()
        with subprocess.Popen(
            [_REAL_PYTHON, "-P", HERE / "server.py", str(listener.fileno())],
            env=variables | {"HOME": folder, "PATH": os.environ["PATH"]},
            # It ends when this pipe closes, and so never outlives the tests.
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        ):
            # Should the server fail, launchers are then refused, and do not wait.
            listener.close()
            yield str(python)
