"""Plays an agent's client: it fires the hooks in real processes, and reads what they print."""

import json
import os
from contextlib import contextmanager

from gitjournal.agent_hooks import dialects
from gitjournal.agent_hooks.client import last_runs
from tests.harness import WARM_PYTHON, eventually
from tests.warm_python import run_python

# A busy machine must not make a hook give up.
PROGRAM = """
import os, sys
from gitjournal import channel
from gitjournal.agent_hooks import client
from gitjournal.cli import entry
client.MAX_SECONDS = client.MAX_TRIGGER_SECONDS = float(os.environ["TEST_SECONDS"])
channel._GREETING_SECONDS = client._START_INPUT_SECONDS = client.MAX_SECONDS / 4
entry._MAX_SERVER_SECONDS = client.MAX_SECONDS
entry.main()
"""


class Client:
    def __init__(self, developer, root, name="claude-code", session="one"):
        self.developer, self.root, self.name, self.session = developer, root, name, session
        self.env = {"GITJOURNAL_MODEL": "off", "TEST_SECONDS": 40, **developer.env}

    def command(self, *arguments, stdin=b"", env=None):
        variables = os.environ | {name: str(value) for name, value in (self.env | (env or {})).items()}
        command = [*WARM_PYTHON, "-c", PROGRAM, *arguments]
        done = run_python(command, input=stdin, env=variables, cwd=self.root)
        assert done.returncode == 0, done.stderr
        return done

    def fire(self, event, env=None, **fields):
        """The hook's JSON, or None for silence."""
        given = json.dumps({"session_id": self.session, "cwd": str(self.root), **fields}).encode()
        done = self.command("hook", event, self.name, stdin=given, env=env)
        assert (done.stderr, done.stdout.isascii()) == (b"", True)
        assert not [item for item in self.problems() if "Internal error" in item]
        return json.loads(done.stdout) if done.stdout else None

    def told(self, event, **fields):
        answer = self.fire(event, **fields)
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def start(self, source="startup", **fields):
        return self.told("session-start", source=source, **fields)

    def prompt(self, text, **fields):
        return self.told("prompt", prompt=text, **fields)

    def read(self, path, env=None, **arguments):
        return self.told("after-tool", env=env, tool_name="Read", tool_input=self._on(path, arguments))

    def edit(self, path, old, new, **fields):
        file = self.root / path
        file.write_text(file.read_text().replace(old, new))
        arguments = {"old_string": old, "new_string": new}
        return self.told("after-tool", tool_name="Edit", tool_input=self._on(path, arguments), **fields)

    def write(self, path, text, **fields):
        (self.root / path).write_text(text)
        return self.told(
            "after-tool", tool_name="Write", tool_input=self._on(path, {"content": text}), **fields
        )

    def stop(self, **fields):
        return self.told("stop", **fields)

    def problems(self):
        return [run.detail for kind in ("problem", "timeout") for run in last_runs(self.developer.home, kind)]

    def route(self, event):
        return next(run.detail for run in last_runs(self.developer.home, "run") if run.event == event)

    @contextmanager
    def server(self, *arguments, **options):
        cards = self.developer.home / "servers"
        before = set(cards.glob("*.json"))
        with self.developer.agent(*arguments, cwd=self.root, **options) as agent:
            eventually(lambda: set(cards.glob("*.json")) - before)
            eventually(lambda: "partial" not in agent.call("team_recall", query="warm"))
            yield agent

    def _on(self, path, arguments):
        return {"file_path": str(self.root / path), **arguments}


def make_event(name, client, **data):
    return dialects.read_event(name, client, json.dumps(data).encode())
