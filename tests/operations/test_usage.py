import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import yaml

from gitjournal import usage_log
from gitjournal.git.command import Timeouts
from gitjournal.records.usage_file import KINDS, SHARE_SUBJECT, format_counts, parse_counts
from gitjournal.sync import rounds
from tests.agent_hooks.client import Client
from tests.agent_hooks.test_triggers import ERROR, FIX, PNPM, fail, run
from tests.codebase.checkouts import code  # noqa: F401
from tests.harness import Developer, eventually, git, refused, sync_all


@pytest.fixture
def client(alice, code):  # noqa: F811
    return Client(alice, code.root)


@pytest.fixture
def note(alice, bob):
    """An entry in a journal that shares counts."""
    entry_id = alice.add(PNPM, when_running=["npm install"])
    alice.operate("share_usage", enabled=True)
    sync_all(alice, bob)
    return entry_id


def use_of(developer, entry_id):
    (entry,) = (entry for entry in developer.operate("usage")["entries"] if entry["id"] == entry_id)
    return {kind: entry[kind] for kind in (*KINDS, "helped", "wrong") if entry[kind]}


def show(developer, *ids):
    usage_log.record(str(developer.path / ".git/gitjournal-state/usage"), shown=list(ids))


def shared_files(team):
    return git(team.remote, "ls-tree", "-r", "--name-only", "main", "usage").split()


def share_commits(team):
    return git(team.remote, "log", "--format=%s", "main").splitlines().count(SHARE_SUBJECT)


def sync_automatically(developer):
    rounds.sync(developer.journal._context.open_team(), Timeouts())


def move_clock(monkeypatch, days):
    day = time.strftime("%Y-%m-%d", time.gmtime(time.time() + days * 86_400))
    monkeypatch.setattr(usage_log, "today", lambda: day)


def test_a_running_process_adds_each_new_count_once(alice, bob, note, monkeypatch):
    with monkeypatch.context() as earlier:
        move_clock(earlier, -40)
        show(alice, note)
    for developer, total in ((alice, 2), (bob, 3), (alice, 4)):
        assert use_of(alice, note) == {"shown": total - 1}
        show(developer, note)
        sync_all(bob, alice)
        assert use_of(alice, note) == {"shown": total}


@pytest.mark.parametrize("has_server", [False, True])
def test_a_note_counts_once_for_each_delivery(alice, client, has_server):
    entry_id = json.loads(client.command("--json", "add", PNPM, "--cite", "src/pay.py").stdout)["entry"]["id"]
    with client.server() if has_server else nullcontext():
        assert PNPM in client.read("src/pay.py")
        assert client.read("src/pay.py") == ""
    assert use_of(alice, entry_id) == {"shown": 1}


@pytest.mark.parametrize("has_server", [False, True])
def test_a_repeated_action_overrides_its_warning_once(alice, client, has_server):
    entry_id = alice.add(PNPM, when_running=["npm install"])
    with client.server() if has_server else nullcontext():
        assert [bool(run(client, "npm install")) for _ in range(3)] == [True, False, False]
    assert use_of(alice, entry_id) == {"shown": 1, "held": 1, "overridden": 1}


def test_an_override_counts_when_the_trigger_index_is_outdated(alice, client):
    entry_id = alice.add(PNPM, when_running=["npm install"])
    run(client, "npm install")
    alice.commit({"notes.txt": "x"})
    assert run(client, "npm install") == ""
    assert use_of(alice, entry_id)["overridden"] == 1


def test_a_block_counts_every_hold_and_no_override(alice, client):
    entry_id = alice.add(PNPM, when_running=["npm install"], enforce="block")
    run(client, "npm install"), run(client, "npm install")
    assert use_of(alice, entry_id) == {"shown": 2, "held": 2}


def test_an_answered_error_counts(alice, client):
    entry_id = alice.add(FIX, when_error=[ERROR])
    assert FIX in fail(client)
    assert use_of(alice, entry_id) == {"shown": 1, "answered": 1}


def test_the_entries_of_a_briefing_count_as_shown(alice, client):
    flag_id = alice.flag("The build is down.")
    client.start()
    assert use_of(alice, flag_id) == {"shown": 1}


def test_a_briefing_that_an_agent_asks_for_counts_as_shown(alice):
    flag_id = alice.flag("The build is down.")
    alice.operate("get_briefing", {"for_agent": True})
    assert use_of(alice, flag_id) == {"shown": 1}


def test_an_entry_that_is_found_by_asking_is_not_listed_as_never_used(alice):
    found, unused = alice.add(PNPM), alice.add(FIX)
    alice.call("team_recall", query="pnpm lockfile")
    alice.found("pnpm")
    assert use_of(alice, found) == {"asked": 2}
    assert alice.operate("usage")["never_used"] == [unused]


def test_a_hook_works_when_it_cannot_count(alice, client):
    alice.add(PNPM, when_running=["npm install"])
    alice.write(".git/gitjournal-state/usage", "not a folder")
    assert PNPM in run(client, "npm install")
    assert client.problems() == []


def test_concurrent_hooks_lose_no_count(alice, code):  # noqa: F811
    entry_id = alice.add(PNPM, when_running=["npm install"])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: run(Client(alice, code.root, session=name), "npm install"), "abcd"))
    assert use_of(alice, entry_id)["held"] == 4


def test_the_command_lists_used_and_unused_entries_and_weeks(alice):
    used, unused = alice.add(PNPM), alice.add(FIX)
    show(alice, used, used)
    most, never, weeks = alice.run("usage").stdout.split("\n\n")[1:]
    assert (str(used) in most, str(unused) in never, weeks.splitlines()[2].split()[0]) == (True, True, "2")
    assert alice.json("usage")["entries"][0]["last_shown"] == usage_log.today()


def test_ratings_count_for_their_entry_and_week(alice, bob, note):
    alice.call("team_rate_entry", entry_id=note, rating="helped")
    bob.call("team_rate_entry", entry_id=note, rating="wrong")
    sync_all(alice, bob)
    (week,) = alice.operate("usage")["weeks"]
    assert (use_of(alice, note), week["helped"], week["wrong"]) == ({"helped": 1, "wrong": 1}, 1, 1)


def test_the_commands_that_ask_count_what_they_find(alice):
    entry_id = alice.add(PNPM)
    alice.run("search", "pnpm"), alice.run("why", "--about", "pnpm lockfile")
    assert use_of(alice, entry_id) == {"asked": 2}


def test_nothing_is_shared_until_the_team_opts_in(team, alice):
    show(alice, alice.add(PNPM))
    alice.sync()
    assert shared_files(team) == []


def test_the_counts_of_clones_add_up(alice, bob, note):
    show(alice, note, note), show(bob, note)
    sync_all(alice, bob)
    show(alice, note)
    assert (use_of(alice, note), use_of(bob, note)) == ({"shown": 4}, {"shown": 3})
    alice.assert_healthy()


@pytest.mark.parametrize("is_damaged", [False, True])
def test_cached_counts_equal_fresh_ones(alice, bob, note, is_damaged):
    show(bob, note)
    sync_all(bob, alice)
    fresh = alice.operate("usage")
    (cache,) = alice.path.glob(".git/gitjournal/usage-month.*")
    if is_damaged:
        cache.write_text(cache.read_text().replace("shown", "asked"))
    assert alice.operate("usage") == fresh


def test_a_shared_file_holds_only_counts(team, alice, client, note):
    run(client, "npm install secret-package")
    alice.sync()
    (path,) = shared_files(team)
    (counts,) = yaml.safe_load(git(team.remote, "show", f"main:{path}")).values()
    assert counts == {note: {"held": 1, "shown": 1}}


def test_automatic_sync_shares_once_a_day(team, alice, note, monkeypatch):
    for _ in range(2):
        show(alice, note)
        sync_automatically(alice)
    assert share_commits(team) == 1
    move_clock(monkeypatch, 1)
    sync_automatically(alice)
    assert share_commits(team) == 2


def test_a_server_shares_by_itself(team, alice, client, note):
    client.env["GITJOURNAL_SYNC"] = "auto"
    with client.server(env={"GITJOURNAL_SYNC": "auto"}):
        run(client, "npm install")
        assert eventually(lambda: share_commits(team)) == 1


def test_a_requested_sync_shares_only_what_is_new(team, alice, note):
    for ids in ([note], [note], []):
        show(alice, *ids)
        alice.sync()
    assert share_commits(team) == 2


def test_shared_counts_are_no_update_for_teammates(alice, bob, note):
    history = bob.call("team_get_history")["history"]
    show(alice, note)
    alice.sync()
    answer = bob.sync()
    assert (answer["pulled"], answer.get("notices"), bob.call("team_get_history")["history"]) == (
        0,
        None,
        history,
    )


def test_a_copied_clone_neither_conflicts_nor_counts_twice(team, alice, bob, note):
    show(alice, note)
    alice.sync()
    shutil.copytree(alice.path, team.folder / "copy")
    copy = Developer("Copy", team.folder)
    team.callback(copy.leave)
    show(alice, note, note), show(copy, note)
    sync_all(alice, copy, bob)
    assert (use_of(bob, note), copy.operate("list_set_aside")["set_aside"]) == ({"shown": 3}, [])


def test_opting_out_in_the_config_file_shares_nothing(team, alice, note):
    show(alice, note)
    with (alice.home / "config.yaml").open("a") as config:
        config.write("usage: off\n")
    alice.sync()
    assert (shared_files(team), use_of(alice, note)) == ([], {"shown": 1})


def test_what_was_counted_while_opted_out_is_never_shared(team, alice, client, note):
    run(client, "npm install", env={"GITJOURNAL_USAGE": "off"})
    alice.sync()
    assert (shared_files(team), use_of(alice, note)["held"]) == ([], 1)


def test_the_python_api_follows_the_variable(team, alice, note, monkeypatch):
    show(alice, note)
    monkeypatch.setenv("GITJOURNAL_USAGE", "off")
    with type(alice.journal)(alice.path, model="off", home=alice.home) as journal:
        journal.sync()
    assert shared_files(team) == []


def test_disabling_stops_the_sharing(team, alice, bob, note):
    alice.run("usage", "disable")
    alice.sync()
    show(bob, note)
    bob.sync()
    assert shared_files(team) == []


def test_only_a_manager_enables_sharing(alice, bob):
    alice.operate("add_member", name="Alice"), alice.operate("add_member", name="Bob")
    sync_all(alice, bob)
    with refused("PERMISSION_DENIED", "Only managers"):
        bob.operate("share_usage", enabled=True)


def test_a_viewer_does_not_share(team, alice, bob, note):
    alice.operate("add_member", name="Alice"), alice.operate("add_member", name="Bob", role="viewer")
    alice.sync()
    show(bob, note)
    bob.sync()
    assert shared_files(team) == []


def test_counts_pass_the_remote_hook_of_a_journal_that_requires_signatures(team, alice, bob, note):
    for developer in (alice, bob):
        alice.operate("add_member", name=developer.name, keys=[f"laptop={developer.sign_with('laptop')}"])
    alice.write(
        "gitjournal.yaml", (alice.path / "gitjournal.yaml").read_text() + "require_signatures: true\n"
    )
    sync_all(alice, bob)
    alice.run("hook", "install", team.remote)
    assert (team.remote / "hooks/pre-receive").exists()
    show(bob, note)
    sync_all(bob, alice)
    assert use_of(alice, note) == {"shown": 1}


def test_a_remote_that_refuses_counts_leaves_the_clone_in_sync(team, bob, note):
    hook = team.remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    show(bob, note)
    assert "notices" not in bob.sync()
    assert bob.git("rev-parse", "HEAD") == git(team.remote, "rev-parse", "main")


def test_old_counts_are_removed_even_if_their_clone_is_gone(team, alice, bob, note, monkeypatch):
    show(bob, note), show(alice, note)
    bob.sync()
    move_clock(monkeypatch, 400)
    show(alice, note)
    alice.sync()
    assert [path.split("/")[1] for path in shared_files(team)] == [usage_log.today()[:7]]
    assert len(list(alice.path.glob(".git/gitjournal-state/usage/*"))) == 1


def test_a_purge_removes_the_counts_from_history_and_from_every_clone(team, alice, bob, note):
    other = alice.add(FIX)
    show(alice, note, other), show(bob, note, other)
    sync_all(alice, bob)
    show(bob, note)
    alice.operate("purge", entry_id=note)
    sync_all(bob, alice)
    logs = [log.read_text() for log in team.folder.glob("*/.git/gitjournal-state/usage/*")]
    assert str(note) not in "".join([git(team.remote, "log", "--patch", "--format=", "--", "usage"), *logs])
    assert [week["shown"] for week in alice.operate("usage")["weeks"]] == [2]
    assert git(team.remote, "fsck", "--strict", "--no-dangling") == ""


def test_a_file_with_other_line_ends_and_stray_lines_gives_its_valid_counts():
    clean = b"2027-02-01:\n  483920117204551: {held: 1, shown: 2}\n"
    stray = b"<<<\n2027-02-31:\n  483920117204551: {shown: 9}\n2027-03-01:\n  483920117204551: {shown: 9}\n"
    assert (
        format_counts(parse_counts(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n") + stray, "2027-02"))
        == clean
    )


def test_a_clone_says_once_that_it_shares(bob, note):
    notices = []
    for _ in range(2):
        show(bob, note)
        notices += bob.sync().get("notices", [])
    assert sum("To opt out" in notice for notice in notices) == 1


def test_a_rated_entry_is_not_listed_as_never_used(bob, note):
    bob.call("team_rate_entry", entry_id=note, rating="wrong")
    assert bob.operate("usage")["never_used"] == []
