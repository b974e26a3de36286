"""A stand-in for `sys.executable` that forks the program from a Python which has already imported it.

Imports are most of what a command, a hook or a server costs. Each run is still a process of its own, with
the caller's streams, folder and variables. But it has every module loaded, does not tear them down at exit,
inherits no resource limit or terminal, and is not the process whose id the caller sees. Mark a test `cold`
where that matters, or rule it out as a failure's cause with `pytest --cold`.

`python -m gitjournal ...` is forked, and so is a script run with `-X warm`. All else goes to the real Python.
"""

import multiprocessing.connection
import os
import select
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tests.warm_python.launcher import ask_to_fork, program_to_fork, start_up_variables

HERE = Path(__file__).parent
_REAL_PYTHON = sys.executable


@contextmanager
def fork_server():
    """The path of the stand-in. It forks only for callers whose WARM_PYTHON holds that path."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        python, variables = Path(folder, "python"), start_up_variables(os.environ)
        Path(f"{python}.variables").write_text(repr(variables), "utf-8")
        launch = [_REAL_PYTHON, "-I", "-S", str(HERE / "launcher.py"), str(python)]
        python.write_text(f'#!/bin/sh\nexec {shlex.join(launch)} "$@"\n')
        python.chmod(0o755)
        listener.bind(f"{python}.socket")
        listener.listen()
        with subprocess.Popen(
            [_REAL_PYTHON, "-P", HERE / "server.py", str(listener.fileno())],
            env=variables
            | {
                "HOME": folder,
                "PATH": os.environ["PATH"],
                "GIT_CONFIG_NOSYSTEM": "1",
                "GITJOURNAL_BACKGROUND": "off",
            },
            cwd=folder,
            # It ends when this pipe closes, and so never outlives the tests.
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        ):
            # Should the server fail, launchers are then refused, and do not wait.
            listener.close()
            yield str(python)


def run_python(command, *, input, env, cwd=None):
    """As `subprocess.run` with its output captured. It asks the fork server itself, which saves starting a launcher."""
    python, *arguments = map(os.fspath, command)
    program = program_to_fork(python, arguments, env, cwd or ".")
    if not program or len(input) > select.PIPE_BUF:
        return subprocess.run(command, input=input, env=env, cwd=cwd, capture_output=True)
    with ExitStack() as stack:
        (stdin, feed), (out, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
        os.write(feed, input)
        try:
            server = stack.enter_context(
                closing(ask_to_fork(python, program, env, cwd or ".", stdin, stdout, stderr))
            )
        finally:
            for descriptor in (feed, stdin, stdout, stderr):
                os.close(descriptor)
            stack.callback(os.close, out)
            stack.callback(os.close, errors)
        output, unfinished = {out: b"", errors: b""}, [out, errors]
        while unfinished:
            for ready in multiprocessing.connection.wait(unfinished):
                output[ready] += (chunk := os.read(ready, 2**16))
                if not chunk:
                    unfinished.remove(ready)
        return subprocess.CompletedProcess(command, int(server.recv(16)), output[out], output[errors])
