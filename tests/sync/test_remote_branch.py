from contextlib import closing

import pytest

from gitjournal.calls.context import CallContext
from gitjournal.journal.joining import join
from gitjournal.journal.settings import Settings
from gitjournal.sync.background import BackgroundSync
from tests.harness import bare_remote, eventually, git, refused, stop_retrying, sync_all


def branches(team):
    return git(team.remote, "for-each-ref", "--format=%(refname:short)").split()


def make_code_the_default(team):
    tree = git(team.remote, "mktree", stdin="")
    code = git(
        team.remote, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit-tree", "-mCode", tree
    )
    git(team.remote, "update-ref", "refs/heads/code", code)
    git(team.remote, "symbolic-ref", "HEAD", "refs/heads/code")


def test_a_renamed_default_branch_is_followed(team, alice, bob):
    git(team.remote, "branch", "--move", "main", "trunk")
    bob.add("His")
    assert "is now trunk" in bob.sync()["notices"][0]
    alice.add("Hers")
    alice.git("update-ref", "-d", "refs/remotes/origin/main")
    sync_all(alice, bob)
    assert alice.contents() == bob.contents() == ["Hers", "His"]
    assert branches(team) == ["trunk"]
    assert bob.git("for-each-ref", "--format=%(refname:short)").split() == ["trunk", "origin/trunk"]
    bob.git("pull", "--quiet")
    bob.assert_healthy()


def test_a_background_push_follows_a_renamed_branch_with_a_notice(team, alice):
    alice.add("Hers")
    git(team.remote, "branch", "--move", "main", "trunk")
    with closing(CallContext(Settings(home=alice.home, team=alice.path, model="off"))) as context:
        clone = context.open_team()
        with closing(BackgroundSync(clone)):
            assert "is now trunk" in eventually(lambda: clone.pending_notices)[0]
    assert (branches(team), "Hers" in git(team.remote, "log", "-1")) == (["trunk"], True)


@pytest.fixture
def outdated_project(team, alice):
    (project := team.folder / "project").mkdir()
    (project / ".gitjournal.yaml").write_text(f"remote: {team.remote}\nbranch: main\n")
    git(team.remote, "branch", "--move", "main", "trunk")
    alice.sync()
    return project


def test_a_binding_with_the_old_branch_name_works_for_members(alice, outdated_project):
    assert alice.json("status", cwd=outdated_project)["sync"]["branch"] == "trunk"


def test_a_binding_with_the_old_branch_name_starts_no_second_journal(team, outdated_project):
    with refused("CONFIGURATION_ERROR", "names the branch main"):
        join(Settings(home=team.folder / "newcomer", folder=outdated_project), None, None)


@pytest.mark.parametrize("name", ["memory", "main"], ids=["renamed", "deleted"])
def test_any_other_loss_is_reported_until_a_person_names_the_branch(team, alice, name):
    make_code_the_default(team)
    git(team.remote, "branch", *(["-D", "main"] if name == "main" else ["--move", "main", name]))
    before = branches(team)
    with alice.without_background_push():
        answer = alice.json("add", "Waits", env={"GITJOURNAL_SYNC": "auto"})
    assert (answer["shared"], "sync --branch NAME" in answer["notices"][0]) == (False, True)
    stop_retrying(alice.path)
    assert alice.run("doctor", status=1).stdout.count("renamed or deleted") == 2
    assert "holds this journal" in alice.run("sync", "--branch", "code", status=1).stderr
    assert branches(team) == before
    assert alice.json("sync", "--branch", name)["pushed"] == 1
    assert branches(team) == ["code", name]


def test_an_empty_remote_is_filled_again(team, alice):
    alice.add("Shared"), alice.sync()
    team.remote.rename(team.folder / "lost.git")
    bare_remote(team.remote)
    assert alice.json("add", "New", env={"GITJOURNAL_SYNC": "auto"})["shared"]
    assert team.join("Bob").contents() == ["New", "Shared"]


def test_a_purge_reaches_the_branch_under_its_new_name(team, alice):
    leak = alice.add("LEAKED")
    alice.sync()
    git(team.remote, "branch", "--move", "main", "trunk")
    assert alice.operate("purge", entry_id=leak)["published"]
    assert (branches(team), "LEAKED" in git(team.remote, "log", "--all", "--patch")) == (["trunk"], False)
