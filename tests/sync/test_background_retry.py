import json

import pytest

from gitjournal.cli.background_push import push_until_done
from gitjournal.git.command import Timeouts
from gitjournal.sync import rounds, sync_state
from tests.agent_hooks.client import Client
from tests.harness import eventually, git, refused

AUTO = {"GITJOURNAL_SYNC": "auto"}


def has_arrived(team):
    return "Do not deploy" in git(team.remote, "log", "--format=%s")


def state_dir(developer):
    return developer.path / ".git/gitjournal-state"


def fail_to_sync(team, developer):
    """Moves the remote away and returns its new path. No process is retrying."""
    away = team.remote.rename(team.folder / "away")
    with refused("SYNC_ERROR"):
        developer.sync()
    return away


@pytest.fixture
def failed_push(team, alice):
    """Alice could not push a flag, and the remote is back."""
    alice.flag("Do not deploy")
    fail_to_sync(team, alice).rename(team.remote)


def test_a_commands_failed_push_is_retried_with_no_further_call(team, alice):
    away = team.remote.rename(team.folder / "away")
    assert alice.json("flag", "blocker", "Do not deploy", env=AUTO)["shared"] is False
    away.rename(team.remote)
    eventually(lambda: has_arrived(team))
    eventually(lambda: alice.json("status")["sync"]["state"] == "synced")


@pytest.mark.parametrize("command", ["flags", "status"])
def test_a_read_retries_a_failed_push(team, alice, failed_push, command):
    alice.run(command, env=AUTO)
    eventually(lambda: has_arrived(team))


def test_a_hook_retries_a_failed_push(team, alice, failed_push, sealed):
    Client(alice, sealed).prompt("Deploy", env=AUTO)
    eventually(lambda: has_arrived(team))


def test_retrying_stops_when_sync_is_turned_off(team, alice, failed_push, monkeypatch):
    monkeypatch.setenv("GITJOURNAL_HOME", str(alice.home))
    (alice.home / "config.yaml").write_text("sync: off\n")
    push_until_done(alice.path, state_dir(alice))
    assert not has_arrived(team)


def test_the_push_stays_due_after_retries_run_out(team, alice, monkeypatch):
    monkeypatch.setenv("GITJOURNAL_HOME", str(alice.home))
    alice.flag("Do not deploy")
    fail_to_sync(team, alice)
    push_until_done(alice.path, state_dir(alice), seconds=1)
    assert (state_dir(alice) / sync_state.DUE_FILE).exists()


def test_a_call_cuts_a_long_back_off_short(alice):
    # File times are coarse, so the call's could equal that of the set-up.
    (state_dir(alice) / "active").unlink(missing_ok=True)
    back_off = sync_state.BackOff(state_dir(alice))
    for _ in range(10):
        back_off.record_failure()
    assert back_off.seconds_left() > 30
    alice.call("team_list_tags")
    assert back_off.seconds_left() <= 5


@pytest.fixture
def fetched_clone(alice, failed_push):
    clone = alice.journal._context.open_team()
    rounds.pull(clone, Timeouts())
    return clone


def test_a_fetch_clears_the_offline_state(failed_push, fetched_clone):
    assert sync_state.describe(fetched_clone)["state"] == "pending"


def test_a_fetch_leaves_the_push_due(failed_push, fetched_clone):
    assert sync_state.is_push_due(fetched_clone)


def test_a_read_that_reaches_the_remote_clears_offline(team, alice):
    fail_to_sync(team, alice).rename(team.remote)
    state = json.loads((state_dir(alice) / "sync.json").read_text())
    (state_dir(alice) / "sync.json").write_text(json.dumps(state | {"lastSuccess": "2020-01-01T00:00:00Z"}))
    assert "notices" not in alice.json("flags", env=AUTO)
    assert alice.json("status")["sync"]["state"] == "synced"
