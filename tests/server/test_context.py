"""A server resolves the user, the checkout and the journal anew for each call."""

import os
import sys

import pytest
from mcp import types

from tests.agent_hooks.client import Client
from tests.codebase.checkouts import code  # noqa: F401
from tests.harness import bare_remote, git

# A hook and its server must be descendants of one client, which forked processes are not.
cold = pytest.mark.cold
WARM = {"WARM_PYTHON": os.environ.get("WARM_PYTHON", "")}


@pytest.fixture
def shop(code):  # noqa: F811
    return code


@pytest.fixture
def client(alice, shop):
    return Client(alice, shop.root)


@pytest.fixture
def bind(alice, shop, tmp_path):
    alice.run("join", bare_remote(tmp_path / "client.git"), env=WARM)
    return lambda: alice.run("space", "bind", "client", cwd=shop.root, env=WARM)


@pytest.fixture
def worktree(shop, tmp_path):
    shop.git("worktree", "add", "--quiet", "-b", "refunds", tmp_path / "refunds")
    return tmp_path.resolve() / "refunds"


def branch_of_a_note(agent):
    return agent.call("team_hand_off", summary="Half done")["entry"]["branch"]


def roots(*folders):
    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in folders])

    return {"list_roots_callback": list_roots}


def test_a_server_follows_a_new_binding(client, bind):
    with client.server() as agent:
        bind()
        assert agent.call("team_create_entry", content="For the client")["space"] == "client"


def test_a_server_follows_a_change_of_the_config_file(alice):
    with alice.agent() as agent:
        agent.call("team_get_recent")
        with (alice.home / "config.yaml").open("a") as config:
            config.write("author: Alicia\n")
        assert agent.call("team_create_entry", content="A note")["entry"]["author"] == "Alicia"


def test_a_hook_gets_its_own_users_inbox_from_a_server_of_another_name(alice, bob, client):
    bob.flag("Rotate the certificates", target_user="alice")
    bob.flag("Fix the build", target_user="carol")
    bob.sync(), alice.sync()
    with client.server("--author", "carol"):
        told = client.prompt("please continue")
        assert "through a server" in client.route("prompt")
    assert ("certificates" in told, "the build" in told) == (True, False)


def test_a_command_fetches_although_the_server_does_not_sync(alice, bob, client):
    with client.server("--sync", "off"):
        bob.add("Fresh from Bob")
        bob.sync()
        (alice.path / ".git/gitjournal-state/sync.json").unlink()
        assert b"Fresh from Bob" in client.command("recent", env={"GITJOURNAL_SYNC": "auto"}).stdout


def test_a_server_sees_a_hand_edit_made_a_moment_ago(alice, client):
    entry = alice.add("Version 0")
    with client.server() as agent:
        for number in range(1, 6):
            file = alice.file(entry)
            file.write_text(file.read_text().replace(f"Version {number - 1}", f"Version {number}"))
            read = agent.call("team_get_entry_by_id", entry_id=entry)
            assert read["entry"]["content"] == f"Version {number}"


@cold
def test_a_server_follows_its_agent_between_worktrees(alice, client, worktree):
    with client.server() as agent:
        Client(alice, worktree).prompt("go on")
        assert branch_of_a_note(agent) == "refunds"
        client.prompt("go on")
        assert branch_of_a_note(agent) == "main"


@cold
def test_a_server_does_not_follow_the_agent_of_another_client(alice, client, worktree, monkeypatch):
    # Stands for another client: it passes its streams on to the server.
    other = [
        sys.executable,
        "-c",
        "import subprocess, sys; subprocess.run([sys.executable, '-m', 'gitjournal', 'serve'])",
    ]
    monkeypatch.setattr("tests.harness.GITJOURNAL", other)
    with client.server() as agent:
        Client(alice, worktree).prompt("go on")
        assert branch_of_a_note(agent) == "main"


@cold
def test_a_server_started_outside_the_project_uses_what_the_hooks_report(alice, client, bind, sealed):
    bind()
    client.start()
    with alice.agent(cwd=sealed) as agent:
        assert agent.call("team_create_entry", content="For the client")["space"] == "client"


@cold
def test_a_server_above_the_project_follows_the_agents_edits(alice, shop, bind):
    bind()
    with alice.agent(cwd=shop.root.parent) as agent:
        Client(alice, shop.root.parent).write("shop/src/refund.py", "cents = 1\n")
        assert agent.call("team_create_entry", content="For the client")["space"] == "client"


@cold
def test_an_agent_that_moves_to_another_teams_repository_is_asked_to_choose(alice, client, bind, tmp_path):
    bind()
    git(tmp_path, "init", "--quiet", "other")
    with alice.agent(cwd=tmp_path / "other") as agent:
        client.prompt("go on")
        assert "different journals" in agent.call("team_create_entry", content="For whom?")["error"]


def test_a_server_whose_checkout_is_gone_refuses(client, shop, bind):
    bind()
    with client.server() as agent:
        shop.root.rename(shop.root.with_name("moved"))
        assert "no longer exists" in agent.call("team_create_entry", content="For the client")["error"]


def test_a_server_with_only_personal_tools_cannot_share(alice):
    with alice.agent("--tool-filter", "personal") as agent:
        assert not agent.call("create_entry", content="Private", share_with_team=True)["sharedWithTeam"]
    assert alice.contents() == []


@pytest.mark.filterwarnings("ignore:.*roots capability is deprecated")
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_server_started_outside_the_project_uses_the_clients_roots(alice, shop, bind, sealed, mode):
    bind()
    with alice.agent(cwd=sealed, mode=mode, **roots(shop.root)) as agent:
        written = agent.call("team_create_entry", content="For the client", cites=["src/pay.py"])
    assert written["space"] == "client"


@pytest.mark.filterwarnings("ignore:.*roots capability is deprecated")
def test_roots_with_different_journals_are_refused(alice, shop, bind, sealed, tmp_path):
    bind()
    (tmp_path / "other").mkdir()
    with alice.agent(cwd=sealed, **roots(shop.root, tmp_path / "other")) as agent:
        assert "different journals" in agent.call("team_create_entry", content="For whom?")["error"]
