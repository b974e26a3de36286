"""The real agent clients, each run without a terminal, against the scripted model and nothing else."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

from gitjournal.agent_hooks.client import last_runs
from tests.harness import git
from tests.integrations.real_clients.model import Use, text_of
from tests.loopback import HOST, program

CACHE = Path(__file__).parents[3] / ".cache"
KEY = "not-a-key"
# Long enough for a server to start on a busy machine.
SERVER_WAIT_MS = 60_000
_ATTEMPTS = 4


class Client:
    """A developer's client in a code checkout. It gets none of this process's variables that could hold a login."""

    name: str
    """As `gitjournal install` knows it."""
    program: str
    approved = ()
    """Our tools that the user approves in the client, where `install` cannot."""

    def __init__(self, model, developer, code):
        self.model, self.home, self.code = model, developer.home, code
        self.executable = program(self.program)
        (temporary := code.with_name("temporary")).mkdir(exist_ok=True)
        self.env = {
            name: os.environ[name]
            for name in (
                "HOME",
                "GIT_CONFIG_GLOBAL",
                "GIT_CONFIG_NOSYSTEM",
                "GITJOURNAL_BACKGROUND",
                "PYTHONPATH",
            )
        }
        self.env |= {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "TMPDIR": str(temporary),
            "LANG": "C.UTF-8",
            "HTTP_PROXY": model.url,
            "HTTPS_PROXY": model.url,
            "NO_PROXY": HOST,
            "GITJOURNAL_HOME": str(developer.home),
            "GITJOURNAL_MODEL": "off",
            "OPENBLAS_NUM_THREADS": "1",
        }
        self.env |= self.configure()

    def install(self, *options, name=None):
        self._run("gitjournal", "install", name or self.name, *options)
        git(self.code, "add", "--all")
        git(self.code, "commit", "--quiet", "--allow-empty", "--message=Connect the agents")

    def ask(self, prompt, *script, resume=False):
        """Runs the client to its end. Gives the text of each request that the model got meanwhile."""
        before, self.model.script = len(self.model.requests), list(script)
        self.output = self._run(self.executable, *self.arguments(prompt, resume))
        assert self.model.script == [], self.output
        assert not self.model.other_hosts, self.model.other_hosts
        return [text_of(request) for request in self.model.requests[before:]]

    def ask_in_time(self, hooks, prompt, *script):
        """As `ask`. A hook gives up after a second, so on a busy machine a new session may be needed.

        That is so only if one of `hooks` has itself reported that it ran out of time.
        """
        for _ in range(_ATTEMPTS):
            began, requests = time.time(), self.ask(prompt, *script)
            assert [run.detail for run in last_runs(self.home, "problem")] == []
            if not any(run.event in hooks and run.time > began for run in last_runs(self.home, "timeout")):
                return requests
            git(self.code, "reset", "--quiet", "--hard")
            git(self.code, "clean", "--quiet", "--force", "-d")
        raise AssertionError(f"{hooks} ran out of time on every attempt.")

    def _run(self, *command):
        done = subprocess.run(
            command,
            env=self.env,
            cwd=self.code,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=200,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout


class ClaudeCode(Client):
    name, program = "claude-code", "claude"
    _server = "gitjournal"

    def configure(self):
        _write(".claude.json", json.dumps({"projects": {str(self.code): {"hasTrustDialogAccepted": True}}}))
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Its default, which it turns off for another base URL.
            "ENABLE_TOOL_SEARCH": "true",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": str(SERVER_WAIT_MS),
        }

    def arguments(self, prompt, resume):
        allowed = ["--permission-mode=acceptEdits", "--allowedTools=Bash"]
        return [*allowed, *["--continue"] * resume, "--print", prompt]

    def read(self, name):
        return Use("Read", {"file_path": str(self.code / name)})

    def create(self, name, text):
        return Use("Write", {"file_path": str(self.code / name), "content": text})

    def replace(self, name, old, new):
        return Use("Edit", {"file_path": str(self.code / name), "old_string": old, "new_string": new})

    def shell(self, command):
        return Use("Bash", {"command": command})

    def call(self, tool, **arguments):
        return Use(f"mcp__{self._server}__{tool}", arguments)

    def install_plugin(self, repository):
        self._run(self.executable, "plugin", "marketplace", "add", repository)
        self._run(self.executable, "plugin", "install", "gitjournal@gitjournal")
        self._server = "plugin_gitjournal_gitjournal"
        # A plugin cannot allow its own tools.
        allowed = {"permissions": {"allow": [f"mcp__{self._server}__team_list_flags"]}}
        (self.code / ".claude").mkdir()
        (self.code / ".claude/settings.local.json").write_text(json.dumps(allowed))

    def delegate(self, prompt):
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return Use("Agent", task | {"run_in_background": False})

    def compact(self):
        self.ask("/compact", "A summary.", resume=True)
        return self.ask("Go on", "Done.", resume=True)[-1]


class Codex(Client):
    """Its default model calls every tool from JavaScript."""

    name = program = "codex"

    def configure(self):
        settings = f"""\
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
mcp_optional_startup_grace_ms = {SERVER_WAIT_MS}
analytics.enabled = false
feedback.enabled = false
features = {{ apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false }}
model_providers.scripted = {{ name = "Scripted", base_url = "{self.model.url}/v1", env_key = "SCRIPTED_KEY" }}
projects.{json.dumps(str(self.code))}.trust_level = "trusted"
"""
        _write(".codex/config.toml", settings)
        return {"SCRIPTED_KEY": KEY}

    def arguments(self, prompt, resume):
        # A person trusts the hooks under /hooks, which needs a terminal.
        options = ["--dangerously-bypass-hook-trust", "--sandbox=workspace-write"]
        return ["exec", *options, *["resume", "--last"] * resume, prompt]

    def read(self, name):
        return self._script("exec_command", {"cmd": f"sed -n '1,80p' {name}"})

    def create(self, name, text):
        return self._script("apply_patch", _patch(f"Add File: {name}", "", text))

    def replace(self, name, old, new):
        return self._script("apply_patch", _patch(f"Update File: {name}\n@@", old, new))

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})

    def call(self, tool, **arguments):
        return self._script(f"mcp__gitjournal__{tool}", arguments)

    def compact(self):
        """It takes no command without a terminal, but compacts a context that has outgrown its limit."""
        settings = Path.home() / ".codex/config.toml"
        settings.write_text(f"model_auto_compact_token_limit = 8000\n{settings.read_text()}")
        long_answer = Use("exec", "text('word '.repeat(7000))")
        return self.ask("Go on", long_answer, "A summary.", "Done.", resume=True)[-1]

    def _script(self, tool, argument):
        return Use("exec", f"text(await tools.{tool}({json.dumps(argument)}))")


class Gemini(Client):
    name = program = "gemini"
    approved = ("team_list_flags",)

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        _write(".gemini/settings.json", json.dumps(settings))
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            # It would start itself a second time, with more memory.
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def arguments(self, prompt, resume):
        # With no model named, it first asks one which model to use.
        options = ["--model=gemini-2.5-pro", "--approval-mode=auto_edit"]
        allowed = ["run_shell_command", *(f"mcp_gitjournal_{tool}" for tool in self.approved)]
        return [
            *options,
            f"--allowed-tools={','.join(allowed)}",
            *["--resume=latest"] * resume,
            "--prompt",
            prompt,
        ]

    def read(self, name):
        return Use("read_file", {"file_path": name})

    def create(self, name, text):
        return Use("write_file", {"file_path": name, "content": text})

    def replace(self, name, old, new):
        return Use(
            "replace", {"file_path": name, "instruction": "Mend", "old_string": old, "new_string": new}
        )

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def call(self, tool, **arguments):
        return Use(f"mcp_gitjournal_{tool}", arguments)

    def install_plugin(self, repository):
        # `gemini extensions install` reports to its maker whatever the settings say.
        shutil.copytree(repository, Path.home() / ".gemini/extensions/gitjournal")


class Copilot(Client):
    name = program = "copilot"

    def configure(self):
        _write(".copilot/config.json", json.dumps({"trustedFolders": [str(self.code)]}))
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            # It unpacks over 200 MB of itself, which is done once if the folder is kept.
            "COPILOT_PKG_CACHE_HOME": str(CACHE / "copilot"),
        }

    def arguments(self, prompt, resume):
        allowed = ["shell", "write", *(f"gitjournal({tool})" for tool in self.approved)]
        return [*(f"--allow-tool={tool}" for tool in allowed), *["--continue"] * resume, "--prompt", prompt]

    def read(self, name):
        return Use("view", {"path": str(self.code / name)})

    def create(self, name, text):
        return Use("create", {"path": str(self.code / name), "file_text": text})

    def replace(self, name, old, new):
        return Use("edit", {"path": str(self.code / name), "old_str": old, "new_str": new})

    def shell(self, command):
        return Use("bash", {"command": command, "description": "Run it"})

    def call(self, tool, **arguments):
        return Use(f"gitjournal-{tool}", arguments)

    compact = ClaudeCode.compact


class CopilotWithGpt(Copilot):
    """It gives these models a patch tool in place of its editing tools."""

    def configure(self):
        return super().configure() | {"COPILOT_MODEL": "gpt-5.5", "COPILOT_PROVIDER_WIRE_API": "responses"}

    def create(self, name, text):
        return Use("apply_patch", _patch(f"Add File: {name}", "", text))

    def replace(self, name, old, new):
        return Use("apply_patch", _patch(f"Update File: {name}\n@@", old, new))


def with_clients(*kinds):
    return pytest.mark.parametrize("client", kinds, indirect=True, ids=lambda kind: kind.__name__)


def _patch(heading, old, new):
    lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return "\n".join(["*** Begin Patch", f"*** {heading}", *lines, "*** End Patch", ""])


def _write(name, text):
    (path := Path.home() / name).parent.mkdir(exist_ok=True)
    path.write_text(text)
