import os
import shutil
import subprocess
import sys
import time

import pytest

from gitjournal import Journal
from gitjournal.calls.call import Call
from gitjournal.calls.perform import perform
from gitjournal.git import locks
from gitjournal.git.command import Timeouts
from gitjournal.git.disk import remove_tree
from gitjournal.journal import repair
from gitjournal.journal.settings import Settings
from gitjournal.registry.tools import OPERATIONS
from gitjournal.sync import rounds
from tests.durability.damage import DAMAGE, OBJECT_DAMAGE, object_file, spoil
from tests.harness import UnsyncedJournal, eventually, git, refused, server_context, sync_all

KINDS = DAMAGE | OBJECT_DAMAGE


@pytest.fixture(autouse=True)
def no_wait_for_a_deletion(monkeypatch):
    monkeypatch.setattr(repair, "_DELETION_POLL_SECONDS", 0)


def reopen(developer):
    developer.journal.close()
    developer.journal = UnsyncedJournal(developer.path, model="off", home=developer.home)
    developer.call, developer.sync = developer.journal.call, developer.journal.sync


@pytest.mark.parametrize(("number", "kind"), list(enumerate(KINDS)), ids=list(KINDS))
def test_the_next_call_repairs_damage_without_loss(team, alice, number, kind):
    alice.add("Unpushed")
    alice.write("entries/by-hand.yaml", "content: By hand\n")
    head = alice.git("rev-parse", "HEAD")
    KINDS[kind](alice.path)
    # Each file is met both by a process that has the clone open, and by a new one.
    if number % 2 or "blob" in kind:
        reopen(alice)
    alice.add("After")
    alice.call("get_briefing")
    alice.sync()
    assert alice.contents() == ["After", "By hand", "Unpushed"]
    assert git(team.remote, "rev-parse", "main~2") == head
    assert alice.git("config", "user.name") == "Alice"
    alice.assert_healthy()


def test_a_healthy_clone_loads_no_repair_code(alice):
    variables = os.environ | {name: str(value) for name, value in alice.env.items()}
    command = [sys.executable, "-X", "importtime", "-m", "gitjournal", "flags"]
    imports = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stderr
    assert "gitjournal.git.damage" in imports
    assert ".repair" not in imports


def test_a_lost_branch_does_not_fall_back_to_where_it_was_packed(alice):
    alice.git("pack-refs", "--all")
    alice.add("Since")
    head = alice.git("rev-parse", "HEAD")
    spoil(alice.path / ".git/refs/heads/main", "missing")
    assert "repaired" in alice.call("team_get_recent")["notices"][0]
    assert alice.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("readme", [None, "A staged edit\n"])
def test_a_truncated_branch_is_found_without_a_reflog(alice, readme):
    alice.add("Unpushed")
    if readme:
        alice.write("README.md", readme)
        alice.git("add", "README.md")
    head = alice.git("rev-parse", "HEAD")
    shutil.rmtree(alice.path / ".git/logs")
    spoil(alice.path / ".git/refs/heads/main", "empty")
    assert alice.contents() == ["Unpushed"]
    assert alice.git("rev-parse", "HEAD") == head


def test_a_truncated_head_goes_back_to_the_branch_that_the_files_are_from(alice):
    alice.git("switch", "--create", "experiment")
    spoil(alice.path / ".git/HEAD", "empty")
    alice.contents()
    assert alice.git("branch", "--show-current") == "experiment"


def test_a_configuration_with_no_copy_is_made_from_the_list_of_spaces(team, alice):
    for name in ("config", "gitjournal-state/config-copy"):
        spoil(alice.path / ".git" / name, "missing")
    reopen(alice)
    alice.add("After")
    assert alice.sync()["pushed"] == 1


def test_a_setting_that_was_unset_is_not_brought_back(alice):
    alice.git("config", "--remove-section", "user")
    alice.contents()
    assert alice.git("config", "user.name", check=False).returncode == 1


def test_a_pushed_commit_that_is_truncated_is_fetched_again(alice):
    alice.add("Pushed")
    alice.sync()
    spoil(object_file(alice.path, "HEAD"), "truncated")
    reopen(alice)
    assert alice.contents() == ["Pushed"]
    alice.assert_healthy()


@pytest.mark.parametrize("is_online", [True, False])
def test_the_next_call_rebuilds_a_lost_unpushed_commit_and_syncs_later(team, alice, bob, is_online):
    bob.add("His")
    bob.sync()
    alice.add("Unpushed")
    if not is_online:
        alice.git("remote", "set-url", "origin", str(team.folder / "unreachable"))
    spoil(object_file(alice.path, "HEAD"), "empty")
    alice.add("After")
    alice.git("remote", "set-url", "origin", str(team.remote))
    alice.sync()
    bob.sync()
    assert alice.contents() == bob.contents() == ["After", "His", "Unpushed"]
    alice.assert_healthy()


def test_a_clone_with_no_remote_rebuilds_its_history_and_keeps_its_other_branches(alice):
    alice.git("remote", "remove", "origin")
    alice.add("One")
    alice.add("Two")
    alice.git("switch", "--create", "experiment")
    alice.commit({"notes.txt": "Draft\n"}, "--author=Carol <carol@example.com>")
    alice.git("switch", "main")
    spoil(object_file(alice.path, "HEAD"), "empty")
    reopen(alice)
    alice.add("After")
    assert alice.contents() == ["After", "One", "Two"]
    assert alice.git("log", "-1", "--format=%an", "experiment", "--", "notes.txt") == "Carol"
    assert alice.git("show", "experiment:notes.txt") == "Draft"


def test_a_commit_whose_tree_is_lost_keeps_its_author_date_message_and_files(alice):
    for text in ("One", "Two", "Three"):
        alice.add(text)
    log = ("log", "--format=%an %ad %B", "--patch")
    before = alice.git(*log)
    spoil(object_file(alice.path, "HEAD~1^{tree}"), "empty")
    reopen(alice)
    alice.sync()
    assert alice.git(*log) == before
    alice.assert_healthy()


@pytest.mark.parametrize("lost", [["HEAD"], ["HEAD~1"], ["HEAD~1", "HEAD"]], ids=["tip", "below", "both"])
def test_a_teammates_entry_is_not_committed_again_after_a_lost_merge(alice, bob, lost):
    his = bob.add("His")
    bob.sync()
    alice.add("Hers")
    rounds.pull(alice.journal._context.open_team(), Timeouts())
    later = ["Later"] if "HEAD~1" in lost else []
    for text in later:
        alice.add(text)
    for file in [object_file(alice.path, name) for name in lost]:
        spoil(file, "empty")
    reopen(alice)
    sync_all(alice, bob)
    assert alice.contents() == bob.contents() == ["Hers", "His", *later]
    assert bob.git("log", "--full-history", "--no-merges", "--format=%an", "--", bob.file(his)) == "Bob"


def test_the_lock_of_a_live_git_is_never_taken(alice, monkeypatch):
    monkeypatch.setattr(locks, "FOREIGN_LOCK_SECONDS", 0.8)
    command = ["git", "-C", alice.path, "update-ref", "--stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as live:
        live.stdin.write(b"start\nupdate refs/heads/main HEAD\nprepare\n")
        live.stdin.flush()
        lock = alice.path / ".git/refs/heads/main.lock"
        eventually(lambda: lock.exists() and (alice.path / ".git/HEAD.lock").exists())
        os.utime(lock, (1e9, 1e9))
        with refused("CONFLICT", "Another git program"):
            alice.add("Refused")
        live.kill()
    alice.add("Once it is dead")
    assert alice.contents() == ["Once it is dead"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not delete what a server has open.")
@pytest.mark.parametrize("folder", ["alice", "elsewhere"])
def test_a_server_leaves_a_deleted_clone_deleted_and_works_after_a_join(team, alice, folder):
    alice.journal.close()
    settings = Settings(model="off", home=alice.home, team=alice.path)
    with server_context(settings) as server:

        def add(text):
            return perform(Call(server), OPERATIONS["team_create_entry"], {"content": text})

        add("Before")
        eventually(lambda: git(team.remote, "rev-list", "--count", "main") == "2")
        eventually(lambda: shutil.rmtree(alice.path, ignore_errors=True) or not alice.path.exists())
        with refused("CONFIGURATION_ERROR", "was deleted.*gitjournal join"):
            add("Refused")
        with server_context(settings) as restarted, refused("CONFIGURATION_ERROR"):
            restarted.open_team()
        time.sleep(0.6)
        assert not alice.path.exists()
        Journal.join(team.remote, team.folder / folder, model="off", home=alice.home).close()
        add("After")
        eventually(lambda: git(team.remote, "rev-list", "--count", "main") == "3")


def test_a_partly_deleted_clone_is_not_repaired(alice):
    git_dir = alice.path / ".git"
    for part in {*alice.path.iterdir(), *git_dir.iterdir()} - {git_dir, git_dir / "gitjournal-state"}:
        remove_tree(part, ignore_errors=True)
    with refused("CONFIGURATION_ERROR", "was deleted"):
        alice.add("Refused")
    assert not (git_dir / "HEAD").exists()


def test_a_skipped_file_does_not_look_deleted_in_a_rebuilt_index(alice, bob):
    blob = bob.git("hash-object", "-w", "--stdin", stdin="content: Long\n")
    bob.git("update-index", "--add", "--cacheinfo", f"100644,{blob},entries/{'x' * 300}.yaml")
    bob.git("commit", "--quiet", "--no-verify", "--message=Long")
    bob.git("push", "--quiet", "--no-verify")
    alice.sync()
    DAMAGE["empty index"](alice.path)
    assert alice.sync()["pushed"] == 0
    assert alice.git("status", "--porcelain") == ""
