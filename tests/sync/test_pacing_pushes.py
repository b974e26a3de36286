import os
import time
from contextlib import closing
from subprocess import PIPE, Popen

import pytest
from filelock import FileLock

from gitjournal.calls.context import CallContext
from gitjournal.cli.background import start_push_if_due
from gitjournal.git.command import Timeouts
from gitjournal.git.locks import try_lock
from gitjournal.journal.settings import Settings
from gitjournal.sync import pacing, rounds, sync_state
from gitjournal.sync.background import BackgroundSync
from tests.harness import GITJOURNAL, background_pushers, eventually, git, sync_all
from tests.loopback import give_credentials, http_remote


@pytest.fixture
def clone(team, alice):
    give_credentials(alice.path, "alice", "word")
    alice.git("remote", "set-url", "origin", team.enter_context(http_remote(team.remote, {"alice": "word"})))
    with closing(CallContext(Settings(home=alice.home, team=alice.path, model="off"))) as context:
        yield context.open_team()


def teammates_write(bob, alice_clone, names):
    """Each name adds a note and pushes it, and Alice pulls them."""
    for name in names:
        bob.add(f"From {name}", author=name)
    bob.sync()
    rounds.pull(alice_clone, Timeouts())


@pytest.fixture
def busy(bob, clone):
    """Alice's clone, in a team of which seven have just written."""
    teammates_write(bob, clone, [f"Writer {number}" for number in range(7)])
    return clone


def paced_round(clone):
    return rounds.sync(clone, Timeouts(), push_first=True, is_paced=True)


def test_a_lone_writer_is_never_paced(alice, clone):
    for number in range(8):
        alice.add(f"Note {number}")
        assert paced_round(clone).pushed == 1


def test_a_small_team_is_not_paced_however_much_it_writes(alice, bob, clone):
    teammates_write(bob, clone, [f"Writer {number}" for number in range(6)] * 2)
    alice.add("A note")
    assert paced_round(clone).pushed == 1


def test_in_a_busy_team_a_note_waits_for_a_minute_at_most(alice, busy):
    alice.add("A note")
    written = int(alice.git("log", "-1", "--format=%at"))
    assert [pacing.is_holding(busy, written + seconds) for seconds in (0, 59, 60)] == [True, True, False]


def test_a_clock_that_was_set_back_delays_no_push(alice, busy):
    alice.add("A note")
    assert not pacing.is_holding(busy, time.time() - 60)


def test_a_team_is_busy_only_while_many_write(busy):
    assert pacing.is_team_busy(busy)
    assert not pacing.is_team_busy(busy, time.time() + 120)


def test_a_folder_is_never_paced(team, alice, busy):
    alice.git("remote", "set-url", "origin", team.remote)
    alice.add("A note")
    assert paced_round(busy).pushed == 1


def test_a_busy_team_is_polled_less_often(busy):
    assert pacing.interval(busy) == 15


ADDRESSED = {
    "flag": lambda alice, entry, flag: alice.flag("Deploy is stuck"),
    "resolution": lambda alice, entry, flag: alice.journal.resolve(flag),
    "hand-off": lambda alice, entry, flag: alice.call("team_hand_off", summary="Refunds are a cent out"),
    "to-do": lambda alice, entry, flag: alice.add("Rotate the keys", assignee="bob"),
    "mention": lambda alice, entry, flag: alice.add("This is for @bob"),
    "reply": lambda alice, entry, flag: alice.add("Agreed", parent_id=entry),
    "edit": lambda alice, entry, flag: alice.update(entry, content="Corrected"),
}


@pytest.mark.parametrize("write", ADDRESSED.values(), ids=ADDRESSED)
def test_an_urgent_write_is_pushed_at_once_with_held_notes(alice, bob, busy, write):
    entry, flag = bob.add("A decision"), bob.flag("Need a review")
    bob.sync()
    alice.add("Held")
    assert paced_round(busy).pushed == 0
    write(alice, entry, flag)
    assert paced_round(busy).pushed == 2


def test_held_notes_allow_pulls_without_piling_up_merges(alice, bob, busy):
    alice.add("Held")
    generation = busy.catalog.version().generation
    for number in range(3):
        bob.add(f"News {number}")
        bob.sync()
        synced = paced_round(busy)
        assert (synced.pulled, synced.pushed) == (1, 0)
        if number == 0:
            # Rereading the history would lose this.
            busy.catalog.rows("INSERT INTO touches VALUES (1, 'mark', '')")
    assert busy.catalog.rows("SELECT path FROM touches WHERE id = 1") == [("mark",)]
    assert busy.catalog.version().generation == generation
    assert alice.git("rev-list", "--merges", "--count", "HEAD") == "1"
    sync_all(alice, bob)
    assert alice.contents() == bob.contents()
    assert {"Held", "News 0", "News 1", "News 2"} < set(bob.contents())
    alice.assert_healthy()


def test_a_server_pushes_held_notes_when_their_time_is_up(team, alice, busy, monkeypatch):
    with closing(BackgroundSync(busy)) as background:
        alice.add("Held")
        background.push_soon()
        assert background.first_round.wait(30)
        assert "Held" not in git(team.remote, "log", "-1")
        monkeypatch.setattr(pacing, "HOLD_SECONDS", 0)
        eventually(lambda: "Held" in git(team.remote, "log", "-1"))


def test_the_push_at_a_stop_waits_only_while_a_server_lives(team, alice, busy):
    alice.add("Held")
    state = busy.repository.state_dir
    with FileLock(state / "poller.lock"):
        start_push_if_due(busy)
        eventually(lambda: is_locked(state / "last-push.lock"))
        assert "Held" not in git(team.remote, "log", "-1")
    eventually(lambda: "Held" in git(team.remote, "log", "-1"))


def test_held_notes_are_pushed_even_if_a_stopping_server_is_killed(team, alice, busy):
    alice.add("Held")
    command = [*GITJOURNAL, "serve", "--team", alice.path, "--sync", "auto", "--model", "off"]
    state = busy.repository.state_dir
    # The server's own last push cannot start while this is held.
    with FileLock(state / "sync.lock"), Popen(command, stdin=PIPE, env=os.environ | alice.env) as server:
        eventually((state / sync_state.DUE_FILE).exists)
        server.stdin.close()
        # Not by trying its lock, which the server would take for a process that already runs.
        eventually(lambda: background_pushers(alice.path))
        server.kill()
    eventually(lambda: "Held" in git(team.remote, "log", "-1"))


def test_answers_say_that_a_note_is_held(alice, busy):
    alice.add("Held")
    assert "within a minute" in sync_state.sharing(busy, shared=False, in_background=True)["sharing"]
    assert "1 unpushed commit, to be pushed within a minute" in sync_state.format_state(
        sync_state.describe(busy)
    )


def is_locked(path):
    lock = FileLock(path)
    is_free = try_lock(lock)
    lock.release()
    return not is_free
