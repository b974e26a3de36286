"""What a teammate's rating, arriving by sync, does to hooks."""

import json
from contextlib import nullcontext

import pytest

from tests.agent_hooks.test_triggers import ERROR, FIX, PNPM, fail, run
from tests.harness import sync_all


@pytest.fixture
def rate(alice, bob):
    def rate(entry_id, rating, note=None):
        sync_all(alice, bob)
        bob.call("team_rate_entry", entry_id=entry_id, rating=rating, note=note)
        bob.sync()
        alice.git("pull", "--quiet")

    return rate


@pytest.mark.parametrize("has_server", [False, True])
def test_a_warning_stops_until_the_rating_is_withdrawn(client, alice, rate, has_server):
    entry_id = alice.add(PNPM, when_running=["npm install"])
    with client.server() if has_server else nullcontext():
        rate(entry_id, "wrong")
        assert run(client, "npm install") == ""
        rate(entry_id, "none")
        assert PNPM in run(client, "npm install")


def test_helped_does_not_repeat_a_warning(client, alice, rate):
    entry_id = alice.add(PNPM, when_running=["npm install"])
    assert PNPM in run(client, "npm install")
    rate(entry_id, "helped")
    assert run(client, "npm install") == ""


def test_a_block_stays_in_force(client, alice, rate):
    entry = alice.json("add", PNPM, "--when-running", "npm install", "--enforce", "block")["entry"]
    rate(entry["id"], "wrong")
    assert "This is a block" in run(client, "npm install")


def test_an_error_note_stops(client, alice, rate):
    rate(alice.add(FIX, when_error=[ERROR]), "wrong")
    assert FIX not in fail(client)


def test_the_authors_prompt_gets_the_objection_and_not_the_entry(client, alice, rate):
    entry_id = alice.add(PNPM)
    client.start()
    rate(entry_id, "wrong", 'Not "so".')
    told = client.prompt("Why does npm rewrite the lockfile here, and should I use pnpm?")
    assert r'"Not \"so\"."' in told
    assert PNPM not in told


def test_a_note_on_a_file_stops_until_it_is_edited(client, alice):
    (client.root / "lock.txt").write_text("pinned\n")
    entry_id = json.loads(client.command("--json", "add", PNPM, "--cite", "lock.txt").stdout)["entry"]["id"]
    with client.server() as agent:
        assert agent.call("team_rate_entry", entry_id=entry_id, rating="wrong")["stopped"]
        assert client.read("lock.txt") == ""
        alice.update(entry_id, content=FIX)
        assert FIX in client.read("lock.txt")
