"""Helpers that run a command with a terminal or a scripted editor."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import GITJOURNAL


def at_terminal(developer, *arguments, typed="", env=None):
    """Runs a command whose standard input is a terminal."""
    keyboard, terminal = pytest.importorskip("pty").openpty()
    variables = os.environ | {"GITJOURNAL_MODEL": "off"} | developer.env | (env or {})
    try:
        os.write(keyboard, typed.encode())
        return subprocess.run(
            [*GITJOURNAL, *arguments],
            stdin=terminal,
            capture_output=True,
            text=True,
            env=variables,
            timeout=120,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def on_screen(developer, *arguments):
    """The start of what a command prints when its standard output is a terminal."""
    screen, terminal = pytest.importorskip("pty").openpty()
    variables = os.environ | {"GITJOURNAL_MODEL": "off"} | developer.env
    try:
        subprocess.run([*GITJOURNAL, *arguments], stdout=terminal, env=variables, timeout=120, check=True)
        return os.read(screen, 4096).decode()
    finally:
        os.close(screen)
        os.close(terminal)


def editor(script):
    return {"VISUAL": shlex.join([Path(sys.executable).as_posix(), "-c", script])}


def editor_writing(text):
    return editor(f"import sys; open(sys.argv[1], 'w', encoding='utf-8').write({text!r})")
