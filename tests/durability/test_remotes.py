import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gitjournal.git.command import Timeouts
from gitjournal.git.remote import FailureKind, Remote, RemoteFailure
from gitjournal.git.repository import Repository
from tests.harness import eventually, git, refused, sync_all
from tests.loopback import (
    HOST,
    free_port,
    give_credentials,
    hook,
    http_remote,
    program,
    ssh_remote,
    stalled_remote,
)

pytestmark = pytest.mark.programs

PASSWORDS = {"alice": "alice-word", "bob": "bob-word"}


def over_path(team):
    return team.remote


def over_http(team):
    give_credentials(None, "alice", PASSWORDS["alice"])
    return team.enter_context(http_remote(team.remote, PASSWORDS))


def over_ssh(team):
    ssh = team.enter_context(ssh_remote(team.remote))
    git(team.folder, "config", "--global", "core.sshCommand", ssh.command())
    return ssh.url


@pytest.mark.parametrize("reach", [over_path, over_http, over_ssh])
def test_two_developers_join_write_and_merge(team, reach):
    url = reach(team)
    alice, bob = team.join("Alice", url), team.join("Bob", url)
    alice.add("Hers")
    bob.add("His")
    sync_all(alice, bob)
    for developer in (alice, bob):
        assert developer.contents() == ["Hers", "His"]
        assert developer.git("rev-parse", "HEAD") == git(team.remote, "rev-parse", "main")
        developer.assert_healthy()


def test_each_clone_signs_in_through_its_own_credential_helper(team, alice, bob):
    url = team.enter_context(http_remote(team.remote, PASSWORDS))
    hook(team.remote, "pre-receive", 'echo "$REMOTE_USER" >> pushers')
    for developer, user in ((alice, "alice"), (bob, "bob")):
        developer.git("remote", "set-url", "origin", url)
        give_credentials(developer.path, user, PASSWORDS[user])
        developer.add("Mine")
        developer.sync()
    assert (team.remote / "pushers").read_text().split() == ["alice", "bob"]


def no_credentials(team, developer):
    return team.enter_context(http_remote(team.remote, PASSWORDS))


def wrong_password(team, developer):
    give_credentials(developer.path, "alice", "out-of-date")
    return no_credentials(team, developer)


def wrong_password_in_the_url(team, developer):
    return no_credentials(team, developer).replace("://", "://alice:out-of-date@")


def read_only_account(team, developer):
    give_credentials(developer.path, "alice", PASSWORDS["alice"])
    return team.enter_context(http_remote(team.remote, PASSWORDS, read_only=["alice"]))


def unknown_host_key(team, developer):
    ssh = team.enter_context(ssh_remote(team.remote))
    developer.git("config", "core.sshCommand", ssh.command(knows_host=False))
    return ssh.url


def ssh_password_only(team, developer):
    ssh = team.enter_context(ssh_remote(team.remote, password_only=True))
    developer.git("config", "core.sshCommand", ssh.command())
    return ssh.url


def server_down(team, developer):
    return f"http://{HOST}:{free_port()}/remote.git"


def protected_branch(team, developer):
    hook(team.remote, "pre-receive", "echo 'Protected branch: use a pull request.' >&2; exit 1")
    team.callback((team.remote / "hooks/pre-receive").unlink, missing_ok=True)
    return over_http(team)


def test_the_server_survives_a_remote_that_prompts_or_refuses(team, alice):
    troubles = {
        no_credentials: "denied",
        wrong_password: "denied",
        wrong_password_in_the_url: "denied",
        read_only_account: "denied",
        server_down: "offline",
        protected_branch: "rejected",
    }
    assert_survives(team, alice, troubles)


def test_the_server_survives_ssh_that_would_prompt(team, alice):
    assert_survives(team, alice, {unknown_host_key: "denied", ssh_password_only: "denied"})


def assert_survives(team, alice, troubles):
    config = alice.path / ".git/config"
    healthy = config.read_bytes()
    with alice.agent() as agent:
        for trouble, kind in troubles.items():
            alice.git("remote", "set-url", "origin", trouble(team, alice))
            assert agent.call("team_create_entry", content=trouble.__name__)["success"]
            failed = agent.call("team_sync")
            sync = alice.json("status")["sync"]
            assert (trouble, failed.get("code"), sync["state"]) == (trouble, "SYNC_ERROR", kind), failed
            assert sync["unpushed"] and sync["failure"]["remedy"]
            assert "out-of-date" not in f"{failed} {sync}"
            config.write_bytes(healthy)
        (team.remote / "hooks/pre-receive").unlink(missing_ok=True)
        assert agent.call("team_sync")["pushed"] == len(troubles)
    assert team.join("Bob").contents() == sorted(trouble.__name__ for trouble in troubles)


def test_a_stalled_remote_times_out_without_blocking_other_tools(team, alice):
    with stalled_remote() as stall, alice.agent() as agent, ThreadPoolExecutor() as pool:
        alice.git("remote", "set-url", "origin", stall.url())
        syncing = pool.submit(agent.call, "team_sync")
        eventually(stall.has_caller)
        entry = agent.call("team_create_entry", content="Written meanwhile")["entry"]
        assert agent.call("team_search", query="meanwhile")["entries"][0]["id"] == entry["id"]
        assert not syncing.done()
        assert "did not answer in time" in syncing.result(timeout=90)["error"]
    sync = alice.json("status")["sync"]
    assert (sync["state"], sync["unpushed"]) == ("offline", 1)


def test_a_stalled_ssh_is_ended_with_its_git(alice):
    with stalled_remote() as stall, closing(Repository(alice.path)) as repository:
        program("ssh")
        alice.git("config", "core.sshCommand", "ssh -F none")
        alice.git("remote", "set-url", "origin", stall.url("ssh"))
        timeouts = Timeouts()
        with ThreadPoolExecutor() as pool:
            fetching = pool.submit(Remote(repository, timeouts).fetch)
            eventually(stall.has_caller)
            timeouts.end_within(0)
            assert fetching.exception().kind is FailureKind.OFFLINE
        connection, _ = stall.listener.accept()
        connection.settimeout(30)
        with connection, connection.makefile("rb") as said:
            # Reading to the end is possible only once ssh is gone.
            assert b"SSH-2.0".startswith(said.read()[:7])


def test_a_stale_lock_on_the_remote_is_reported_but_not_removed(team, alice, monkeypatch):
    monkeypatch.setattr("gitjournal.git.remote.REMOTE_LOCK_SECONDS", 0.2)
    (lock := team.remote / "refs/heads/main.lock").touch()
    alice.add("Waits")
    with refused("SYNC_ERROR", r"stays locked.*remove .*main\.lock"):
        alice.sync()
    lock.unlink()
    assert alice.sync()["pushed"] == 1


@pytest.mark.parametrize("written_meanwhile", [False, True])
def test_a_remote_restored_from_an_old_backup_gets_the_newer_commits_back(
    team, alice, bob, written_meanwhile
):
    doomed = alice.add("Deleted after the backup")
    sync_all(alice, bob)
    backup = shutil.copytree(team.remote, team.folder / "backup.git")
    alice.delete(doomed)
    alice.add("After the backup")
    alice.sync()
    team.remote.rename(team.folder / "lost.git")
    backup.rename(team.remote)
    if written_meanwhile:
        bob.add("After the restore")
        bob.sync()
    assert alice.sync()["pushed"] == 2
    assert team.join("Carol").contents() == ["After the backup", *["After the restore"] * written_meanwhile]


@pytest.mark.skipif(sys.platform == "win32", reason="The hook that watches refs is a shell script.")
@pytest.mark.parametrize("refspec", [None, "+refs/heads/*:refs/remotes/origin/*"])
def test_git_itself_touches_no_local_ref_in_a_fetch_or_a_push(team, alice, bob, refspec):
    if refspec:
        alice.git("config", "remote.origin.fetch", refspec)
    alice.git("config", "fetch.prune", "true")
    # Newer git runs the hook for a transaction with no refs too.
    (touched := team.folder / "touched").touch()
    hook(alice.path / ".git", "reference-transaction", f"cat >> '{touched}'")
    alice.add("Hers")
    with closing(Repository(alice.path)) as repository:
        before, remote = alice.git("for-each-ref"), Remote(repository, Timeouts())
        remote.push(repository.head())
        bob.add("His")
        bob.git("tag", "v1")
        bob.sync()
        bob.git("push", "origin", "v1")
        assert remote.fetch() == bob.git("rev-parse", "HEAD")
        with pytest.raises(RemoteFailure):
            remote.push(repository.head())
    assert (alice.git("for-each-ref"), touched.read_text()) == (before, "")
    alice.git("fetch")
    assert "refs/remotes/origin/main" in touched.read_text()
