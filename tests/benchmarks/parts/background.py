"""Commands and a prompt's hook with no MCP server, where the first one starts the background process.

Each kind begins with no process. Whole processes are timed, and they take turns with the baseline.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from functools import partial
from itertools import count
from pathlib import Path

from gitjournal.channel import BACKGROUND_SUFFIX, SERVERS_FOLDER
from tests.benchmarks.bench import install_transformer
from tests.benchmarks.figures import Figure, elapsed_ms, medians_ms
from tests.harness import git

_ROUNDS = 21
_THINKING_SECONDS = 2


def measure(bench):
    alice, sessions = bench.member(), count()
    install_transformer()
    program = shutil.which("gitjournal", path=sysconfig.get_path("scripts"))
    variables = os.environ | {"GITJOURNAL_TEAM": str(alice.path), "GITJOURNAL_SYNC": "off"}
    variables |= {"GITJOURNAL_BACKGROUND": "on", "CI": ""}

    def run(*arguments, stdin=b""):
        options = {"env": variables, "cwd": bench.folder, "capture_output": True}
        subprocess.run([program, *arguments], input=stdin, check=True, **options)

    def prompt():
        event = {"session_id": f"background {next(sessions)}", "prompt": bench.next_note().subject[:200]}
        run("hook", "prompt", "claude-code", stdin=json.dumps(event).encode())

    def python(code="import json"):
        subprocess.run([sys.executable, "-c", code], check=True)

    def python_and_git():
        python("")
        git(alice.path, "status", "--porcelain")

    alice.run("search", "warm")
    for name, work, baseline_name, baseline, times in (
        ("`gitjournal flags`", partial(run, "flags"), "`python` and `git status`", python_and_git, 2),
        (
            "`gitjournal search`",
            partial(run, "search", "leak"),
            "`python` and `git status`",
            python_and_git,
            5,
        ),
        ("a prompt's hook", prompt, '`python -c "import json"`', python, None),
    ):
        try:
            first = elapsed_ms(work)
            time.sleep(_THINKING_SECONDS)
            ours, plain = medians_ms(work, baseline, rounds=_ROUNDS)
        finally:
            _end_process()
        yield Figure(f"{name}, the first time", first, "ms", (baseline_name, plain))
        yield Figure(
            f"{name}, afterwards", ours, "ms", (baseline_name, plain), bench.target(times and times * plain)
        )


def _end_process():
    """It ends when its card is gone."""
    for card in Path(os.environ["GITJOURNAL_HOME"], SERVERS_FOLDER).glob(f"*{BACKGROUND_SUFFIX}"):
        card.unlink()
    time.sleep(_THINKING_SECONDS)
