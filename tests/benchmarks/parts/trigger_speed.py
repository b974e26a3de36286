"""The hooks around a shell command, with 1,000 triggers, beside a running server and with none.

Each runs through the installed `gitjournal` script, and takes turns with the baseline. The figures are medians.
The journal has 250 triggers of each kind.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from functools import partial

from tests.benchmarks import corpus, journals
from tests.benchmarks.figures import Figure, medians_ms
from tests.harness import git

_TRIGGERS, _ROUNDS, _SLOW_ROUNDS = 1_000, 60, 7
_COMMAND = "cd src && python -m pytest tests/test_pay.py -q 2>&1 | tail -20"
_PASSED = [f"tests/test_pay.py::test_case_{number} PASSED\n" for number in range(400)]
_PROGRAMS = ("npm run", "make", "python -m", "docker compose", "git")


def measure(bench):
    notes = corpus.scale_notes(bench.data, _TRIGGERS)
    records = [
        replace(record, **_trigger(number)) for number, record in enumerate(journals.plain_records(notes))
    ]
    member = bench.member("Triggers", bench.remote_of(records, "triggers"))
    root = bench.folder / "triggered-code"
    git(bench.folder, "init", "--quiet", root)
    hook = partial(_hook, member, root)
    assert hook("before-tool", "npm run task0")
    yield from _figures(hook, "with no server")
    with member.agent(project=root) as server:
        server.call("team_recall", query="warm")
        yield from _figures(hook, "with a server")


def _trigger(number):
    return (
        {"when_running": (f"{_PROGRAMS[number % 5]} task{number}",)},
        {"when_error": (f"No module named package{number}",)},
        {"when_editing": (f"src/area{number}/**",)},
        {"when_adding": (f"old_call_{number}(",)},
    )[number % 4] | ({"enforce": "block"} if number == 4 else {})


def _figures(hook, route):
    python = partial(subprocess.run, [sys.executable, "-c", "import json"], capture_output=True, check=True)
    after = partial(hook, "after-tool", _COMMAND)
    silent = {
        "before a command that matches nothing": partial(hook, "before-tool", _COMMAND),
        "after 20 lines of output": partial(after, tool_response={"stdout": "".join(_PASSED[:20])}),
        "after 400 lines": partial(after, tool_response={"stdout": "".join(_PASSED)}),
        "after another tool": partial(hook, "after-tool", "", tool_name="Grep"),
        "before a command that was already held": partial(hook, "before-tool", "npm run task0"),
    }
    if route == "with a server":
        silent["after an error that no note has"] = partial(after, error="ImportError: No module named zork")
        silent["at the end of a turn"] = partial(hook, "stop", "")
    assert not any(run() for run in silent.values())
    baseline, *times = medians_ms(python, *silent.values(), rounds=_ROUNDS)
    for name, time in zip(silent, times, strict=True):
        title = f"{name}, {route} ({time / baseline:.2f} times the baseline)"
        yield Figure(title, time, "ms", ('`python -c "import json"`', baseline), 1.25 * baseline)
    blocked = partial(hook, "before-tool", "git task4")
    assert blocked()
    yield Figure(f"refusing a blocked command, {route}", *medians_ms(blocked, rounds=_SLOW_ROUNDS), "ms")


def _hook(member, root, event, command, **fields):
    given = {"session_id": "one", "cwd": str(root), "tool_name": "Bash", "tool_input": {"command": command}}
    return subprocess.run(
        [shutil.which("gitjournal", path=sysconfig.get_path("scripts")), "hook", event, "claude-code"],
        input=json.dumps(given | fields).encode(),
        capture_output=True,
        check=True,
        env=os.environ | {"GITJOURNAL_TEAM": str(member.path), "GITJOURNAL_SYNC": "off"},
        cwd=root,
    ).stdout
