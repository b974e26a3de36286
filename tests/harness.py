"""Developers with real clones of one bare remote, reached through the API, the command line or an MCP client."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from gitjournal import Journal, JournalError
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.cli.background import PUSH_LOCK
from gitjournal.git.damage import CONFIG_COPY
from gitjournal.git.locks import exclusively
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import Spaces
from gitjournal.registry.tools import OPERATIONS
from gitjournal.sync import sync_state
from tests.odd_git import PLAIN_REMOTE, plain_environment
from tests.warm_python import run_python

MAIN = "refs/heads/main"
GITJOURNAL = [sys.executable, "-m", "gitjournal"]
# For a script that need not start from nothing: see tests/warm_python.
WARM_PYTHON = [sys.executable, "-X", "warm"]


def git(folder, *arguments, check=True, stdin=None):
    done = subprocess.run(
        # Each commit would start a process for upkeep, which newer git leaves running in the background.
        ["git", "-C", folder, "-c", "maintenance.auto=false", *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        input=stdin,
        env=plain_environment(),
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout.strip() if check else done


def bare_remote(path):
    """What `git init --bare` makes, without the process. `autogc` spares each push another."""
    for folder in ("hooks", "objects/info", "objects/pack", "refs/heads", "refs/tags"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    (path / "HEAD").write_bytes(f"ref: {MAIN}\n".encode())
    config = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[receive]\n\tautogc = false\n"
    (path / "config").write_text(config + (PLAIN_REMOTE if os.environ.get("ODD_GIT") else ""))
    return path


def run(*arguments, env=None, stdin=b"", cwd=None, status=0):
    """Runs the command line in a real process. No run may end in a traceback."""
    variables = (
        os.environ | {"GITJOURNAL_MODEL": "off"} | {name: str(value) for name, value in (env or {}).items()}
    )
    done = run_python([*GITJOURNAL, *map(str, arguments)], input=stdin, env=variables, cwd=cwd)
    done.stdout, done.stderr = (text.decode().replace("\r\n", "\n") for text in (done.stdout, done.stderr))
    assert "Traceback" not in done.stderr
    assert "Internal error" not in done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run("--json", *arguments, **options).stdout)


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return found


def background_pushers(folder):
    """The detached processes that push a clone in this folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            match process.cmdline():
                case [*_, "gitjournal.cli.background_push", root, _] if Path(root).is_relative_to(folder):
                    found.append(process)
    return found


def stop_retrying(clone):
    """Waits until no process retries the clone's failed push."""

    def has_stopped():
        is_running = background_pushers(clone)
        # Each time, since a try that is under way marks the push as due again.
        (clone / ".git/gitjournal-state" / sync_state.DUE_FILE).unlink(missing_ok=True)
        return not is_running

    eventually(has_stopped)


@contextmanager
def refused(code, match=None):
    with pytest.raises(JournalError, match=match) as caught:
        yield caught
    assert caught.value.code == code
    assert caught.value.suggestion


class Agent:
    """The SDK's client on a real server process."""

    def __init__(self, portal, client):
        self.client = client
        self.ask = portal.call

    def call(self, tool, **arguments):
        result = self.ask(self.client.call_tool, tool, arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error is not result.structured_content["success"]
        return result.structured_content

    def read(self, uri):
        return json.loads(self.ask(self.client.read_resource, uri).contents[0].text)

    def tools(self):
        return {tool.name: tool for tool in self.ask(self.client.list_tools).tools}


@contextmanager
def agent(*arguments, env=None, cwd=None, **client_options):
    # Here, since they take seconds to import and most tests need neither.
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters

    variables = (
        os.environ | {"GITJOURNAL_MODEL": "off"} | {name: str(value) for name, value in (env or {}).items()}
    )
    server = StdioServerParameters(
        command=GITJOURNAL[0], args=[*GITJOURNAL[1:], "serve", *map(str, arguments)], env=variables, cwd=cwd
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, **client_options)) as client,
    ):
        yield Agent(portal, client)


class UnsyncedJournal(Journal):
    """Does not push on closing, so that only a test decides what is shared."""

    def close(self):
        self._context.close()


class Developer:
    def __init__(self, name, folder, remote=None):
        """Joins `remote`. With none, opens the clone that is in the folder."""
        self.name = name
        self.path = folder / name.lower()
        self.home = folder / f"{name.lower()}-home"
        if remote:
            self.journal = UnsyncedJournal.join(remote, self.path, model="off", home=self.home)
            self.git("config", "user.name", name)
            self.git("config", "user.email", f"{name.lower()}@example.com")
        else:
            self.journal = UnsyncedJournal(self.path, model="off", home=self.home)
        self.env = {"GITJOURNAL_HOME": self.home, "GITJOURNAL_SYNC": "off"}
        self.call = self.journal.call
        self.sync = self.journal.sync

    def leave(self):
        """Closes the journal, and ends a process that is retrying a push."""
        self.journal.close()
        with suppress(OSError):
            (self.path / ".git/gitjournal-state" / sync_state.DUE_FILE).unlink()

    def without_background_push(self):
        """A block in which a failed push starts no process to retry it."""
        return exclusively(self.path / ".git/gitjournal-state" / PUSH_LOCK, 0, "pushing")

    def git(self, *arguments, **options):
        return git(self.path, *arguments, **options)

    def run(self, *arguments, env=None, **options):
        return run(*arguments, env=self.env | (env or {}), **options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def agent(self, *arguments, env=None, **options):
        return agent(*arguments, env=self.env | (env or {}), **options)

    def operate(self, operation, settings=None, **arguments):
        """Also those that are only commands."""
        with session_calls(home=self.home, team=self.path, **settings or {}) as call:
            return call(operation, **arguments)

    def sign_with(self, name):
        """Makes an SSH key that this clone signs with, and gives its public half."""
        key = self.path.with_name(f"{self.path.name}-{name}")
        if not key.exists():
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        for setting, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"}.items():
            self.git("config", setting, value)
        return key.with_suffix(".pub").read_text()

    def add(self, content, **fields):
        return self.journal.add(content, **fields)["entry"]["id"]

    def flag(self, message, flag_type="blocker", **fields):
        return self.journal.flag(flag_type, message, **fields)["entry"]["id"]

    def get(self, entry_id):
        return self.journal.get(entry_id)["entry"]

    def update(self, entry_id, **changes):
        return self.call("team_update_entry", entry_id=entry_id, **changes)

    def delete(self, entry_id):
        return self.call("team_delete_entry", entry_id=entry_id)

    def contents(self):
        return sorted(entry["content"] for entry in self.call("team_get_recent", limit=500)["entries"])

    def found(self, query, **filters):
        return [entry["id"] for entry in self.journal.search(query, **filters)["entries"]]

    def file(self, entry_id):
        return next(self.path.glob(f"*/**/{entry_id}.yaml"))

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def commit(self, files=None, *options):
        """By hand, as from a web editor: no hook runs."""
        for name, text in (files or {}).items():
            self.write(name, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--no-verify", "--message=By hand", *options)

    def assert_healthy(self):
        assert self.git("status", "--porcelain") == ""
        checked = self.git("fsck", "--strict", "--no-dangling", check=False)
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
        assert not [
            lock
            for lock in (self.path / ".git").rglob("*.lock")
            if "gitjournal" not in str(lock.relative_to(self.path))
        ]


class Team(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.remote = bare_remote(folder / "remote.git")

    def join(self, name, remote=None):
        return self._welcome(Developer(name, self.folder, remote or self.remote))

    def copy(self, name, original):
        """As `join`, but quickly, from a team that this developer has joined and whose remote is like ours."""
        if self.remote.relative_to(self.folder) != original.remote.relative_to(original.folder):
            return self.join(name)
        branch = (original.remote / "HEAD").read_text().split()[1]
        if not (self.remote / branch).exists():
            for part in ("objects", "refs"):
                copy_tree(original.remote / part, self.remote / part)
        clone, home = name.lower(), f"{name.lower()}-home"
        for part in (clone, home):
            copy_tree(original.folder / part, self.folder / part)
        old_url, new_url = (os.fsencode(team.remote).replace(b"\\", b"\\\\") for team in (original, self))
        for config in (self.folder / clone / ".git" / file for file in ("config", CONFIG_COPY)):
            assert old_url in config.read_bytes()
            config.write_bytes(config.read_bytes().replace(old_url, new_url))
        spaces = Spaces(self.folder / home)
        (space,) = spaces.all()
        spaces.add(replace(space, path=self.folder / clone, remote=str(self.remote)))
        developer = Developer(name, self.folder)
        if (self.remote / branch).read_bytes() != (developer.path / ".git" / branch).read_bytes():
            return self._welcome(developer)
        # A sync would find nothing to do, and starts five processes to learn that.
        self.callback(developer.leave)
        sync_state.record_success(developer.journal._context.open_team())
        return developer

    def _welcome(self, developer):
        self.callback(developer.leave)
        developer.sync()
        return developer


def copy_tree(source, target):
    """Copies a folder without git's sample hooks."""
    os.makedirs(target, exist_ok=True)  # noqa: PTH103
    with os.scandir(source) as children:
        for child in children:
            if child.is_dir():
                copy_tree(child.path, f"{target}/{child.name}")
            elif not child.name.endswith(".sample"):
                shutil.copy(child.path, f"{target}/{child.name}")


def sync_all(*developers):
    for developer in (*developers, *developers[:-1]):
        developer.sync()


@contextmanager
def server_context(settings):
    """A server's context in this process."""
    with closing(CallContext(settings, long_running=True)) as context:
        try:
            yield context
        finally:
            # A real server exits instead. Here the thread would open files again after the close.
            for thread in threading.enumerate():
                if thread.name == "gitjournal-warm":
                    thread.join()


@contextmanager
def session_calls(**settings):
    """Operations in this process, under settings that the public API does not take."""
    with closing(CallContext(Settings(model="off", sync=False, **settings))) as context:
        yield lambda operation, **arguments: perform(Call(context), OPERATIONS[operation], arguments)
