import shutil

import pytest

from tests.harness import git, refused

NOTES = {f"entries/old/n{number}.yaml": f"content: note {number}\n" for number in range(8)}


@pytest.fixture
def alice(alice):
    alice.commit(NOTES)
    alice.sync()
    return alice


def shared(team):
    return set(git(team.remote, "ls-tree", "-r", "--name-only", "main", "entries").split())


def remove(developer):
    shutil.rmtree(developer.path / "entries")


def empty(developer):
    for path in NOTES:
        developer.write(path, "")


def move_away(developer):
    (developer.path / "entries").rename(developer.path / "archive")


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("accident", [remove, empty, move_away])
def test_an_accidental_deletion_is_held_while_other_work_syncs(team, alice, bob, accident, is_committed):
    accident(bob)
    if is_committed:
        bob.commit()
    bob.add("Written afterwards")
    alice.commit({"entries/old/n0.yaml": "content: edited meanwhile\n"})
    alice.sync()
    with refused("CONFLICT", "7 records.*sync --restore-deleted.*sync --allow-deletions"):
        bob.sync()
    alice.sync()
    assert {"Written afterwards", "edited meanwhile", "note 7"} <= set(alice.contents())
    assert git(team.remote, "log", "--diff-filter=D", "--no-renames", "--format=%s", "main") == ""
    assert "--restore-deleted" in str(bob.call("team_get_recent")["notices"])

    assert "brought back: 7" in bob.run("sync", "--restore-deleted").stderr
    assert bob.contents() == alice.contents()
    assert bob.git("status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize(("accident", "is_committed"), [(remove, True), (empty, False)])
def test_an_agent_cannot_allow_a_mass_deletion(team, alice, accident, is_committed):
    accident(alice)
    if is_committed:
        alice.commit()
    with refused("CONFLICT"):
        alice.operate("team_sync", allow_deletions=True)
    with refused("RESOURCE_NOT_FOUND"):
        alice.call("sync_allowing_deletions")
    assert shared(team) == NOTES.keys()


@pytest.mark.parametrize(("accident", "is_committed"), [(remove, True), (empty, False)])
def test_a_person_can_allow_a_mass_deletion(team, alice, accident, is_committed):
    accident(alice)
    if is_committed:
        alice.commit()
    alice.run("sync", "--allow-deletions")
    assert shared(team) == set()
    alice.assert_healthy()


def test_a_later_write_is_pushed_without_the_committed_deletion_or_the_loss_of_unpushed_work(team, alice):
    unpushed = alice.file(alice.add("Never pushed")).relative_to(alice.path).as_posix()
    remove(alice)
    (alice.path / "README.md").unlink()
    alice.commit()
    answer = alice.json("add", "Later", env={"GITJOURNAL_SYNC": "on"})
    assert answer["shared"]
    assert "9 records" in str(answer["notices"])
    assert shared(team) > {*NOTES, unpushed}
    assert git(team.remote, "ls-tree", "main", "README.md")


@pytest.mark.parametrize("is_committed", [False, True])
def test_renames_do_not_count_toward_the_deletion_limit(team, alice, is_committed):
    (alice.path / "entries/old").rename(alice.path / "entries/new")
    for number in range(5):
        (alice.path / f"entries/new/n{number}.yaml").unlink()
    if is_committed:
        alice.commit()
    alice.sync()
    assert shared(team) == {f"entries/new/n{number}.yaml" for number in (5, 6, 7)}


def test_entries_that_were_deleted_one_by_one_need_no_approval(alice, bob):
    for entry in alice.call("team_get_recent")["entries"]:
        alice.delete(entry["id"])
    alice.sync()
    bob.sync()
    assert bob.contents() == []


def test_a_deletion_that_is_held_only_after_the_fetch_is_reported(team, alice):
    alice.git("update-ref", "-d", "refs/remotes/origin/main")
    alice.git("rm", "-r", "entries/old")
    alice.git("commit", "--message=Remove")
    with refused("CONFLICT", "Other changes went ahead"):
        alice.sync()
    assert shared(team) == set(NOTES)
