import shutil

import pytest

from gitjournal.git import hooks
from gitjournal.git.purges import Ledger
from gitjournal.git.remote import Remote
from gitjournal.git.repository import Repository
from tests.harness import bare_remote, git, refused, sync_all
from tests.leaks import holds

WORD = "xylophon"


def is_published(remote):
    return WORD in git(remote, "log", "--all", "--patch", "-m")


@pytest.fixture
def leak(alice, bob):
    """An entry that Alice has purged, while Bob still has it and a note that is not pushed."""
    leak = alice.add("The password is xylophone")
    sync_all(alice, bob)
    bob.add("Unpushed")
    alice.operate("purge", entry_id=leak)
    return leak


def test_a_purge_removes_only_the_entry_from_every_clone(team, alice, bob):
    leak, other = alice.add("The password is xylophone"), alice.add("Other", author="Carol")
    alice.update(leak, tags=["oops"])
    sync_all(alice, bob)
    assert bob.found("xylophone") == [leak] and holds(bob.path, "xylophon")
    bob.add("Unpushed")
    bob.update(other, content="Other, edited")
    bob.update(leak, content="Still xylophone")

    assert "not confirmed" in alice.run("purge", leak, status=1).stderr
    assert "Rotate the secret" in alice.run("purge", leak, stdin=b"y\n").stdout
    bob.git("fetch", "--quiet")
    sync_all(bob, alice)
    for developer in (alice, bob):
        assert developer.contents() == ["Other, edited", "Unpushed"]
        assert developer.get(other)["author"] == "Carol"
        assert not holds(developer.path, "xylophon")
        developer.assert_healthy()
    assert "xylophone" not in git(team.remote, "log", "--all", "--patch")
    assert "epoch: 1" in git(team.remote, "show", "main:gitjournal.yaml")


def test_a_clone_that_missed_two_purges_catches_up(alice, bob):
    leaks = [alice.add("First xylophone"), alice.add("Second xylophone")]
    kept = alice.add("One")
    sync_all(alice, bob)
    alice.update(kept, content="Two")
    for leak in leaks:
        alice.operate("purge", entry_id=leak)
    assert (bob.sync()["conflicts"], bob.contents(), holds(bob.path, "xylophon")) == (0, ["Two"], False)


def test_a_remote_from_before_a_purge_is_not_merged(team, alice):
    leak = alice.add("xylophone")
    alice.sync()
    old = shutil.copytree(team.remote, team.folder / "old.git")
    alice.operate("purge", entry_id=leak)
    alice.git("remote", "set-url", "origin", old)
    stale = team.join("Carol", old)
    stale.add("Written meanwhile")
    stale.sync()
    with refused("SYNC_ERROR", "from before a purge") as caught:
        alice.sync()
    assert f"gitjournal purge {leak}" in caught.value.suggestion and "force" not in str(caught.value)
    alice.operate("purge", entry_id=leak)
    sync_all(alice, stale)
    assert alice.contents() == stale.contents() == ["Written meanwhile"]
    assert not (holds(alice.path, "xylophon") or holds(stale.path, "xylophon") or is_published(old))


def test_the_personal_journal_can_be_purged_too(alice):
    leak = alice.call("create_entry", content="xylophone")["entry"]["id"]
    alice.run("purge", leak, "--personal", "--yes")
    assert "xylophone" not in git(alice.home / "personal", "log", "--all", "--reflog", "--patch")


@pytest.mark.parametrize("is_online", [True, False])
def test_an_entry_that_was_never_pushed_is_purged_without_a_push(team, alice, is_online):
    before, leak, head = alice.add("Before"), alice.add("xylophone"), git(team.remote, "rev-parse", "main")
    alice.update(before, content="Before, edited")
    alice.write(alice.file(leak), "content: xylophone, edited by hand\n")
    if not is_online:
        alice.git("remote", "set-url", "origin", team.folder / "away")
    answer = alice.operate("purge", entry_id=leak)
    assert (answer["published"], answer["epoch"], git(team.remote, "rev-parse", "main")) == (False, 0, head)
    alice.git("remote", "set-url", "origin", team.remote)
    alice.sync()
    assert alice.contents() == ["Before, edited"]
    assert not holds(alice.path, WORD) and not holds(team.remote, WORD)
    alice.assert_healthy()


def test_a_secret_edited_into_a_shared_entry_never_leaves_even_if_the_purge_is_offline(team, alice):
    entry = alice.add("Harmless")
    alice.sync()
    alice.update(entry, content="xylophone")
    alice.git("remote", "set-url", "origin", team.folder / "away")
    with refused("SYNC_ERROR", "remote still holds it"):
        alice.operate("purge", entry_id=entry)
    alice.git("remote", "set-url", "origin", team.remote)
    alice.sync()
    assert not alice.operate("check")["valid"]
    alice.operate("purge", entry_id=entry)
    assert alice.operate("check")["valid"] and not holds(team.remote, WORD)


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_purge_discards_an_uncommitted_edit_and_copy(alice, is_staged):
    entry = alice.add(WORD)
    alice.sync()
    for path in (alice.file(entry), f"entries/copies/{entry}.yaml"):
        alice.write(path, f"content: {WORD} edited\n")
    if is_staged:
        alice.git("add", "--all")
    alice.operate("purge", entry_id=entry)
    assert not alice.git("status", "--porcelain") and not holds(alice.path, WORD)


def test_a_purge_removes_only_its_entry_from_set_aside_changes(team, alice):
    hook = team.remote / "hooks" / "pre-receive"
    hook.write_text(
        "#!/bin/sh\nread old new ref\n"
        "git log -p $old..$new | grep -qE 'xylophone|marimba' && echo secret found && exit 1\nexit 0\n"
    )
    hook.chmod(0o755)
    leak = alice.add("xylophone")
    alice.add("marimba")
    alice.sync()
    alice.run("purge", str(leak)[:8], "--yes")
    (kept,) = alice.operate("list_set_aside")["set_aside"]
    assert "marimba" in kept["subject"] and not holds(alice.path, WORD)


def test_a_purge_reaches_every_copy_that_git_keeps(team, alice, bob):
    text = "content: the staging password is xylophone for now\n"
    alice.commit({"entries/first.yaml": text, "entries/other.yaml": "content: Other\n"})
    alice.git("mv", "entries/first.yaml", "entries/second.yaml")
    alice.commit()
    alice.git("mv", "entries/second.yaml", "entries/xylophone.yaml")
    alice.commit({"entries/xylophone.yaml": text.replace("now", "today")}, "--message=xylophone")
    sync_all(alice, bob)
    bob.git("mv", "entries/xylophone.yaml", "entries/his.yaml")
    bob.commit()
    alice.git("branch", "draft")
    alice.git("tag", "--annotate", "--message=Tagged", "v1")
    alice.write("entries/other.yaml", "content: Stashed\n")
    alice.git("stash")
    backup = alice.call("team_backup")["path"]

    (leak,) = alice.found("xylophone")
    answer = alice.operate("purge", entry_id=leak)
    assert (len(answer["ids"]), answer["backups"]) == (3, [backup])
    sync_all(bob, alice)
    for developer in (alice, bob):
        assert developer.contents() == ["Other"] and not holds(developer.path, WORD)
    assert not is_published(team.remote)
    alice.git("stash", "pop")
    assert "Stashed" in (alice.path / "entries/other.yaml").read_text()


def test_a_purge_fails_while_a_linked_worktree_holds_a_copy(team, alice):
    leak = alice.add("The password is xylophone")
    alice.git("worktree", "add", "--detach", team.folder / "linked")
    with refused("INTERNAL_ERROR", "still holds a copy"):
        alice.operate("purge", entry_id=leak)


def test_a_purge_names_other_entries_that_quote_the_text(alice):
    leak, copy = alice.add("The password is xylophone"), alice.add("She said: The password is xylophone")
    assert str(copy) in alice.operate("purge", entry_id=leak)["notices"][0]


def test_a_clone_that_was_reset_past_a_purge_is_cleaned_by_its_next_sync(leak, bob):
    bob.git("fetch", "--quiet")
    bob.git("reset", "--hard", "origin/main")
    assert "not finished following a purge" in bob.run("doctor", status=1).stdout
    bob.sync()
    assert not holds(bob.path, WORD)


@pytest.mark.parametrize("way", ["--no-rebase", "--rebase"])
def test_a_plain_pull_across_a_purge_does_not_bring_the_text_back(team, leak, alice, bob, way):
    pulled = bob.git(
        "pull", "--no-edit", "--no-ff" if way == "--no-rebase" else "--verbose", way, check=False
    )
    assert pulled.returncode == 0 or "was purged" in pulled.stderr
    assert pulled.returncode or way == "--rebase"
    sync_all(bob, alice)
    assert alice.contents() == ["Unpushed"] and not is_published(team.remote) and not holds(bob.path, WORD)
    bob.assert_healthy()


@pytest.mark.parametrize("forced", [False, True])
def test_a_plain_push_of_old_history_is_refused_after_a_users_own_hook(team, leak, bob, forced):
    own = team.folder / "own-hooks"
    own.mkdir()
    (own / "pre-push").write_text(f"#!/bin/sh\ncat >> '{own}/seen'\n")
    (own / "pre-push").chmod(0o755)
    bob.git("config", "core.hooksPath", own)
    hooks.install(repository := Repository(bob.path))
    repository.close()
    if not forced:
        bob.git("pull", "--no-edit", "--strategy=ours")
    pushed = bob.git("push", *["--force"] * forced, check=False)
    assert pushed.returncode and "from before a purge" in pushed.stderr
    assert "refs/heads/main" in (own / "seen").read_text() and not is_published(team.remote)


@pytest.fixture
def pushed_back(team, alice, bob):
    """A purged entry that Bob has pushed again with plain git."""
    leak = alice.add("The password is xylophone")
    sync_all(alice, bob)
    alice.operate("purge", entry_id=leak)
    bob.git("-c", "core.hooksPath=none", "pull", "--no-edit", "--strategy=ours")
    bob.git("push", "--no-verify")
    assert is_published(team.remote)

    alice.sync()
    return leak


def test_purged_text_that_is_pushed_back_is_hidden(alice, pushed_back):
    for tool in ("get_briefing", "team_search", "team_list_conflicts", "team_get_history"):
        assert WORD not in str(alice.call(tool))


def test_purged_text_that_is_pushed_back_is_reported(alice, pushed_back):
    assert f"gitjournal purge {pushed_back}" in alice.operate("check")["problems"][0]["cause"]
    assert f"gitjournal purge {pushed_back}" in alice.run("doctor", status=1).stdout


def test_purged_text_that_is_pushed_back_can_be_purged_again(team, alice, bob, pushed_back):
    alice.operate("purge", entry_id=pushed_back)
    bob.sync()
    assert alice.operate("check")["valid"] and not is_published(team.remote)
    assert not holds(alice.path, WORD) and not is_published(bob.path)


def test_the_epoch_never_falls(team, leak, alice, bob):
    bob.sync()
    with refused("VALIDATION_ERROR", "purge"):
        bob.call("team_undo", commit=alice.git("rev-parse", "HEAD"))
    lowered = (bob.path / "gitjournal.yaml").read_text().replace("epoch: 1\n", "")
    bob.write("gitjournal.yaml", lowered)
    assert "may only rise" in bob.sync()["notices"][0]
    assert "may only rise" in bob.operate("check")["problems"][0]["cause"]
    assert "may only rise" in bob.git("commit", "--all", "--message=Lower", check=False).stderr
    bob.commit()
    assert "may only rise" in bob.git("push", check=False).stderr

    # As from a host's web editor.
    bob.git("push", "--no-verify")
    alice.add("Hers")
    sync_all(alice, bob)
    assert "epoch: 1" in git(team.remote, "show", "main:gitjournal.yaml")
    assert bob.contents() == ["Hers", "Unpushed"]


def test_a_purged_record_cannot_be_written_again(leak, alice):
    alice.write(alice.file(leak), "content: The password is xylophone\n")
    assert "was purged" in alice.sync()["notices"][0]
    assert alice.contents() == []


def test_a_purge_fails_whole_if_its_ledger_cannot_be_written(team, alice, monkeypatch):
    leak = alice.add("xylophone")

    def fail(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Ledger, "write", fail)
    with refused("INTERNAL_ERROR", "disk is full"):
        alice.operate("purge", entry_id=leak)
    assert alice.contents() == ["xylophone"]


def test_a_purge_is_refused_when_the_remotes_state_is_unknown(team, alice):
    leak = alice.add("xylophone")
    alice.sync()
    shutil.rmtree(team.remote)
    alice.git("update-ref", "-d", "refs/remotes/origin/main")
    with refused("SYNC_ERROR", "lost track"):
        alice.operate("purge", entry_id=leak)


def test_a_purge_works_when_the_remote_is_empty(team, alice):
    leak = alice.add("xylophone")
    alice.sync()
    shutil.rmtree(team.remote)
    bare_remote(team.remote)
    alice.operate("purge", entry_id=leak)
    alice.sync()
    assert not holds(alice.path, WORD) and not holds(team.remote, WORD)


def test_two_purges_at_once_both_finish(team, alice, bob, monkeypatch):
    hers, his = alice.add("First xylophone"), alice.add("Second xylophone")
    sync_all(alice, bob)

    def after_bobs_purge(*arguments):
        monkeypatch.setattr(Remote, "replace", push)
        bob.operate("purge", entry_id=his)
        push(*arguments)

    push = Remote.replace
    monkeypatch.setattr(Remote, "replace", after_bobs_purge)
    assert alice.operate("purge", entry_id=hers)["epoch"] == 2
    assert not is_published(team.remote) and not holds(alice.path, WORD)


def test_a_purge_does_not_take_an_entry_that_only_began_as_the_same_template(team, alice):
    alice.commit({f"entries/{name}.yaml": "content: Fill this in\n" for name in ("one", "two")})
    alice.commit({"entries/one.yaml": "content: xylophone\n", "entries/two.yaml": "content: Precious\n"})
    alice.sync()
    (leak,), (other,) = alice.found("xylophone"), alice.found("Precious")
    with refused("CONFLICT", f"something else now: {other}"):
        alice.operate("purge", entry_id=leak)
    assert alice.contents() == ["Precious", "xylophone"]
    alice.add("Precious")
    alice.run("delete", other)
    alice.operate("purge", entry_id=leak)
    assert alice.contents() == ["Precious"] and not is_published(team.remote)


def test_nobody_is_told_to_undo_a_purge_or_to_remove_a_personal_entrys_file(leak, alice):
    with refused("RESOURCE_NOT_FOUND", "was purged"):
        alice.get(leak)
    personal = alice.call("create_entry", content="marimba")["entry"]["id"]
    with refused("RESOURCE_NOT_FOUND", "No commit") as caught:
        alice.operate("purge", entry_id=personal)
    assert "--personal" in caught.value.suggestion
