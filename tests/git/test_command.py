"""Time limits for git, and independence from the user's git configuration."""

import ast
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import gitjournal
from gitjournal import Journal
from gitjournal.git import command
from gitjournal.git.checkout import Checkout
from gitjournal.git.command import GitTimeout, Timeouts, try_remote_git
from tests.harness import git, refused, run, sync_all
from tests.odd_git import make_odd


@pytest.fixture
def odd(tmp_path, monkeypatch):
    make_odd(monkeypatch, tmp_path / "odd")


def test_a_full_team_workflow_works_under_odd_settings(odd, team):
    alice, bob = team.join("Alice"), team.join("Bob")
    alice.git("config", "user.name", "Älice")
    alice.commit({".mailmap": "Robert <bob@example.com>\n"})
    kept, secret = alice.add("Kept"), alice.add("zebraquokka")
    sync_all(alice, bob)
    bob.file(kept).write_bytes(bob.file(kept).read_bytes().replace(b"Kept", b"Edited"))
    bob.write("entries/by hand.yaml", "content: By hand\n")
    alice.add("Meanwhile")
    sync_all(alice, bob)
    bob.add("Unpushed")
    alice.operate("purge", entry_id=secret)
    sync_all(bob, alice)
    for developer in (alice, bob):
        shutil.rmtree(developer.path / ".git/gitjournal", ignore_errors=True)
        found = {entry["content"]: entry["author"] for entry in developer.call("team_get_recent")["entries"]}
        assert found == {"Edited": "Älice", "Meanwhile": "Älice", "By hand": "Robert", "Unpushed": "Robert"}
        assert "zebraquokka" not in developer.git("log", "--all", "--reflog", "--patch")
        assert developer.git("cat-file", "--batch-all-objects", "--batch-check").count("blob") == len(
            developer.git(
                "rev-list", "--all", "--objects", "--filter=object:type=blob", "--filter-provided-objects"
            ).splitlines()
        )
        developer.assert_healthy()


def test_the_pre_receive_hook_works_under_odd_settings(team, alice, odd, sealed):
    run("hook", "install", team.remote)
    alice.add("Welcome")
    assert alice.sync()["pushed"] == 1
    git(sealed, "config", "--global", "safe.bareRepository", "explicit")
    pushed = alice.git("push", "--force", "origin", "HEAD~:main", check=False)
    assert "gitjournal refuses this push" in pushed.stderr


def test_a_code_checkout_is_read_correctly_under_odd_settings(tmp_path, odd, sealed):
    git(tmp_path, "init", "--quiet", code := tmp_path / "code")
    (code / "old.py").write_bytes(b"print(1)\n")
    git(code, "add", ".")
    git(code, "-c", "user.name=A", "-c", "user.email=a@b", "commit", "--quiet", "--message=First")
    git(code, "mv", "old.py", "new.py")
    (code / "local.yaml").touch()
    checkout = Checkout(code)
    assert checkout.uncommitted() == [("old.py", "new.py")]
    assert list(checkout.changes_to("old.py", 5)) == [checkout.head()]
    assert checkout.changes_to("OLD.py", 5) == {}


def test_hooks_for_all_repositories_do_not_stop_a_sync(team, sealed, tmp_path):
    (tmp_path / "hooks").mkdir()
    for name in ("pre-push", "reference-transaction"):
        (tmp_path / "hooks" / name).write_bytes(b"#!/bin/sh\nexit 1\n")
        (tmp_path / "hooks" / name).chmod(0o755)
    git(team.remote, "config", "core.hooksPath", "hooks")
    git(sealed, "config", "--global", "core.hooksPath", tmp_path / "hooks")
    alice = team.join("Alice")
    alice.add("Shared")
    alice.sync()
    assert team.join("Bob").contents() == ["Shared"]


@pytest.mark.parametrize("name", ["lint", "Team's lint=1.0"])
def test_only_configured_hooks_for_all_repositories_are_turned_off(alice, sealed, tmp_path, name):
    git(sealed, "config", "--global", f"hook.{name}.event", "pre-push")
    git(sealed, "config", "--global", f"hook.{name}.command", "false")
    alice.git("config", "hook.own.event", "pre-push")
    alice.git("config", "hook.own.command", "true")
    # A git before 2.54 runs neither, so the clone's own hook reports the settings that a push has.
    seen = tmp_path / "seen"
    hook = alice.path / ".git/hooks/pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_bytes(f"#!/bin/sh\ngit config --get-regexp '^hook.*enabled' > '{seen.as_posix()}'\n".encode())
    hook.chmod(0o755)
    alice.add("Shared")
    alice.sync()
    assert seen.read_text() == f"hook.{name}.enabled false\n"


@pytest.mark.parametrize("way", ["replace ref", "graft"])
def test_sync_ignores_local_history_overrides(alice, bob, way):
    bob.add("Bob's")
    bob.sync()
    alice.add("Alice's")
    if way == "graft":
        alice.write(".git/info/grafts", alice.git("rev-parse", "HEAD") + "\n")
    else:
        alice.git("replace", "--graft", "HEAD")
    sync_all(alice, bob)
    assert alice.contents() == bob.contents() == ["Alice's", "Bob's"]


def test_a_plain_clone_syncs_whatever_git_calls_its_remote(team, alice, sealed):
    git(sealed, "config", "--global", "clone.defaultRemoteName", "upstream")
    git(team.folder, "clone", "--quiet", team.remote, clone := team.folder / "plain")
    with Journal(clone, model="off") as journal:
        journal.add("From a plain clone")
        journal.sync()
    alice.sync()
    assert alice.contents() == ["From a plain clone"]
    assert "upstream" not in git(clone, "for-each-ref")
    git(clone, "pull", "--quiet")


@pytest.mark.parametrize("patterns", [["--cone", "docs"], ["--no-cone", "/docs"]])
def test_a_sparse_checkout_is_refused_without_deleting_entries(alice, bob, patterns):
    alice.add("Kept")
    sync_all(alice, bob)
    bob.git("sparse-checkout", "set", *patterns)
    for attempt in (bob.contents, bob.sync, lambda: bob.add("New")):
        with refused("CONFIGURATION_ERROR", "sparse checkout"):
            attempt()
    assert "sparse checkout" in bob.run("doctor", status=1).stdout
    assert "sparse checkout" in bob.run("status", status=1).stderr
    bob.git("sparse-checkout", "disable")
    sync_all(bob, alice)
    assert alice.contents() == bob.contents() == ["Kept"]


needs_shell = pytest.mark.skipif(
    sys.platform == "win32", reason="The stand-in for a transfer is a shell line."
)


@needs_shell
def test_a_silent_remote_command_times_out(tmp_path):
    with pytest.raises(GitTimeout):
        try_remote_git(tmp_path, "-c", "alias.wait=!sleep 30", "wait", timeouts=Timeouts(1), variables={})


@pytest.mark.parametrize(
    ("transfer_seconds", "outcome"), [(100, nullcontext()), (10, pytest.raises(GitTimeout))]
)
def test_a_longer_silence_is_allowed_only_after_a_long_transfer(
    tmp_path, monkeypatch, transfer_seconds, outcome
):
    now = 0

    def wait_a_second(timeout):
        nonlocal now
        now += 1
        if now <= transfer_seconds:
            errors.write(b"progress")
        if now < transfer_seconds + 200:
            raise subprocess.TimeoutExpired("git", timeout)
        return b"output", None

    monkeypatch.setattr(command, "time", SimpleNamespace(monotonic=lambda: now))
    with (tmp_path / "errors").open("wb", buffering=0) as errors, outcome:
        process = SimpleNamespace(communicate=wait_a_second)
        assert command._wait_while_progressing(process, errors, Timeouts()) == b"output"


def test_every_child_process_is_started_without_a_window():
    starters = {f"subprocess.{name}" for name in ("run", "Popen", "call", "check_call", "check_output")}
    has_flags = {
        f"{file.name}:{node.lineno}": "creationflags" in [keyword.arg for keyword in node.keywords]
        for file in Path(gitjournal.__file__).parent.rglob("*.py")
        if "import subprocess" in (source := file.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in starters
    }

    assert has_flags
    assert [place for place, has in has_flags.items() if not has] == []
