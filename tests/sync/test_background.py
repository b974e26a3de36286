import json
import os
import signal
import subprocess

import pytest

from gitjournal.sync.sync_state import back_off_seconds
from tests.harness import GITJOURNAL, eventually, git

AUTO = {"GITJOURNAL_SYNC": "auto"}
SLOW = AUTO | {"GITJOURNAL_SYNC_INTERVAL_MS": 300_000}


def subjects(team):
    return git(team.remote, "log", "--format=%s")


def start(developer, *arguments, **options):
    variables = os.environ | {name: str(value) for name, value in (developer.env | SLOW).items()}
    return subprocess.Popen(
        [*GITJOURNAL, *arguments], env=variables | {"GITJOURNAL_MODEL": "off"}, text=True, **options
    )


def test_a_flag_reaches_a_teammates_running_server_automatically(alice, bob):
    alice.add("A server waits only for a clone's first push.")
    alice.sync()
    with alice.agent(env=SLOW) as hers, bob.agent(env=AUTO | {"GITJOURNAL_SYNC_INTERVAL_MS": 250}) as his:
        his.call("get_briefing")
        passed = hers.call(
            "pass_team_flag", flag_type="blocker", message="Deploy is stuck", target_user="bob"
        )
        assert (passed["shared"], "background" in passed["sharing"]) == (False, True)
        notices = eventually(lambda: his.call("team_list_tags").get("notices"))
        assert "Deploy is stuck" in notices[0]
        eventually(lambda: hers.read("memory://health")["sync"]["state"] == "synced")


def test_the_first_briefing_has_what_was_pushed_before_the_server_started(alice, bob):
    alice.flag("While you were away")
    alice.sync()
    with bob.agent(env=SLOW) as agent:
        briefing = agent.call("get_briefing")
    assert (briefing["activeFlags"]["count"], briefing.get("notices")) == (1, None)


def test_a_server_that_is_closed_right_after_a_write_still_pushes_it(team, alice):
    with alice.agent(env=SLOW) as agent:
        agent.call("team_create_entry", content="Last words")
    assert "Last words" in subjects(team)


def test_a_server_pushes_only_committed_hand_edits(team, alice):
    with alice.agent(env=SLOW) as agent:
        agent.call("get_briefing")
        alice.commit({"entries/plain.yaml": "content: Committed by hand\n"})
        alice.write("entries/draft.yaml", "content: Not ready\n")
        eventually(lambda: "By hand" in subjects(team))
    assert alice.git("status", "--porcelain") == "?? entries/draft.yaml"


def test_a_hand_edit_that_blocks_a_background_merge_is_named(alice, bob):
    entry = alice.add("One")
    alice.sync(), bob.sync()
    alice.update(entry, content="Two")
    alice.sync()
    bob.file(entry).write_text("content: Mine\n")
    with bob.agent(env=SLOW) as agent:
        failure = eventually(lambda: agent.read("memory://health")["sync"].get("failure"))
    assert (failure["kind"], str(entry) in failure["message"]) == ("blocked", True)
    assert bob.file(entry).read_text() == "content: Mine\n"


def test_a_command_does_not_push_with_sync_off(team, alice):
    assert alice.json("flag", "fyi", "Held back")["shared"] is False
    assert "Held back" not in subjects(team)


def test_a_command_pushes_its_write_with_earlier_ones(team, alice):
    alice.run("flag", "fyi", "Held back")
    assert alice.json("flag", "fyi", "Sent", env=AUTO)["shared"] is True
    assert {"Flag fyi: Held back", "Flag fyi: Sent"} <= set(subjects(team).splitlines())


def test_a_command_that_cannot_push_reports_being_offline(team, alice):
    team.remote.rename(team.folder / "away")
    answer = alice.json("add", "Offline", env=AUTO)
    assert (answer["shared"], "offline" in answer["sharing"]) == (False, True)
    state = alice.json("status")["sync"]
    assert (state["state"], state["unpushed"], bool(state["lastSuccess"])) == ("offline", 1, True)


@pytest.mark.skipif(os.name == "nt", reason="needs SIGTERM")
def test_a_second_watcher_takes_over_when_the_first_stops(team, alice):
    watchers = [start(alice, "sync", "--watch", stderr=subprocess.PIPE) for _ in range(2)]
    for watcher in watchers:
        assert "Syncing" in watcher.stderr.readline()
    for index, watcher in enumerate(watchers):
        with watcher:
            alice.add(f"Note {index}")
            eventually(lambda index=index: f"Note {index}" in subjects(team))
            watcher.send_signal(signal.SIGTERM)
            assert watcher.wait(30) == 0


@pytest.mark.skipif(os.name == "nt", reason="needs SIGTERM")
def test_a_terminated_server_pushes_what_waited(team, alice):
    away = team.remote.rename(team.folder / "away")
    alice.add("Waited")
    with start(alice, "serve", stdin=subprocess.PIPE) as server:
        state = alice.path / ".git/gitjournal-state/sync.json"
        eventually(lambda: "failure" in json.loads(state.read_text()))
        away.rename(team.remote)
        server.terminate()
        assert server.wait(30) == 0
    assert "Waited" in subjects(team)


def test_the_backoff_grows_with_jitter_up_to_a_limit():
    first, late = ({back_off_seconds(15, failures) for _ in range(50)} for failures in (1, 5000))
    assert len(first) > 40 and 2 <= min(first) <= max(first) <= 4
    assert 60 <= min(late) <= max(late) <= 120
