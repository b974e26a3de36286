import pytest

from tests.harness import git, refused, sync_all

pytestmark = [pytest.mark.programs, pytest.mark.usefixtures("guarded")]


def refusal(developer, *arguments):
    """The result of a plain push. The clone is then reset to the remote."""
    pushed = developer.git("push", "origin", *(arguments or ["main"]), check=False)
    assert pushed.returncode != 0
    developer.git("reset", "--quiet", "--hard", "origin/main")
    return pushed.stderr


def policy_with(developer, old, new):
    return {"gitjournal.yaml": (developer.path / "gitjournal.yaml").read_text().replace(old, new)}


def test_a_viewer_cannot_write_under_any_author_name(vera):
    with refused("PERMISSION_DENIED", "viewers may not write"):
        vera.add("Hello", author="Alice")
    for author in ([], ["--author=Alice <alice@example.com>"]):
        vera.commit({"entries/a.yaml": "content: Hello\n"}, *author)
        assert "Vera is a viewer" in refusal(vera)


def test_an_editor_cannot_change_the_policy_even_for_a_moment(bob):
    with refused("PERMISSION_DENIED", "only managers"):
        bob.operate("add_member", name="bob", role="manager")
    bob.commit(policy_with(bob, "editor", "manager"))
    assert "only managers may change gitjournal.yaml" in refusal(bob)
    bob.commit(policy_with(bob, "editor", "manager"))
    bob.git("revert", "--no-edit", "HEAD")
    assert "only managers may change gitjournal.yaml" in refusal(bob)


def test_a_change_hidden_in_a_merge_is_refused(alice, bob):
    for hide in (["-s", "ours"], ["--no-commit"]):
        bob.add("Mine")
        alice.operate("add_member", name=f"New {hide[-1]}")
        alice.sync()
        bob.git("fetch", "--quiet")
        bob.git("merge", "--quiet", "--no-edit", *hide, "origin/main")
        if hide == ["--no-commit"]:
            bob.commit(policy_with(bob, "action: delete", "action: resolve"))
        assert "only managers may change gitjournal.yaml" in refusal(bob)


def test_a_merge_of_a_managers_policy_change_is_accepted(alice, bob):
    bob.add("Imported from someone else", author="Zoë")
    alice.operate("add_member", name="Carol")
    alice.sync()
    assert (bob.sync()["pushed"], bob.json("status")["sync"]["setAside"]) == (1, 0)
    assert "# Who is who" in (bob.path / "gitjournal.yaml").read_text()


def test_a_deny_rule_cannot_be_bypassed(alice, bob):
    decision = alice.add("We use queues", entry_type="project_decision")
    sync_all(alice, bob)
    for attempt in (lambda: bob.delete(decision), lambda: bob.update(decision, entry_type="other")):
        with refused("PERMISSION_DENIED", "who: bob, kind: project_decision, action: delete"):
            attempt()
    for path, reason in (
        (f"entries/0/{decision}.yaml", "an id names one file"),
        ("entries/.gitattributes", "only managers"),
    ):
        bob.commit({path: "content: Hidden\n"})
        assert reason in refusal(bob)
    bob.update(decision, content="We use two queues")
    bob.file(decision).unlink()
    bob.commit()
    assert "forbids Bob to delete" in bob.sync()["notices"][0]
    alice.sync()
    assert alice.contents() == ["We use two queues"]


def test_a_manager_cannot_force_push(alice):
    assert "force-push is refused" in refusal(alice, "+main~1:main")


def test_a_manager_cannot_delete_the_branch(team, alice):
    git(team.remote, "config", "receive.denyDeleteCurrent", "ignore")
    assert "may not be deleted" in refusal(alice, ":main")


def test_the_last_manager_cannot_be_removed(alice):
    alice.commit(policy_with(alice, "manager", "editor"))
    assert "last one cannot be removed" in refusal(alice)
    with refused("VALIDATION_ERROR", "last manager"):
        alice.operate("remove_member", name="alice")


def test_a_key_has_its_own_rules(alice, bob):
    alice.operate("add_member", name="bob", keys=[f"agent={bob.sign_with('agent')}"])
    alice.operate("deny", who="bob/agent", kind="blocker", action="create")
    sync_all(alice, bob)
    bob.commit({"flags/a.yaml": "flag_type: blocker\ncontent: Stop\n"})
    assert "forbids Bob/agent to create" in refusal(bob)
    bob.flag("Go on", "fyi")
    sync_all(bob, alice)


def test_a_revoked_key_is_refused(alice, bob):
    alice.operate("add_member", name="bob", keys=[f"agent={bob.sign_with('agent')}"])
    alice.operate("remove_member", name="bob", key="agent")
    sync_all(alice, bob)
    bob.add("Signed with the old key")
    assert "is revoked" in refusal(bob)


@pytest.fixture
def removed_member(alice, bob):
    bob.add("Unpushed")
    alice.run("member", "remove", "Bob")
    alice.sync()
    with refused("SYNC_ERROR", "bob is not a member"):
        bob.sync()
    return bob


def test_a_removed_member_is_told_why(removed_member):
    status = removed_member.json("status")
    assert (status["sync"]["state"], "not a member" in status["notices"][0]) == ("rejected", True)


def test_a_removed_member_keeps_their_work(bob, removed_member):
    assert bob.contents() == ["Unpushed"]


def test_a_policy_that_does_not_parse_closes_the_journal_until_a_manager_fixes_it(team, alice, bob):
    good = (alice.path / "gitjournal.yaml").read_text()
    alice.commit({"gitjournal.yaml": "members: [\n"})
    git(team.remote, "fetch", "--quiet", alice.path, "main:main")
    bob.sync()
    with refused("CONFIGURATION_ERROR", "closed to writes"):
        bob.add("Hello")
    bob.commit({"entries/a.yaml": "content: Hello\n"})
    assert "closed to writes" in refusal(bob)
    bob.commit({"gitjournal.yaml": "format: 1\n"})
    assert "only managers" in refusal(bob)
    alice.write("gitjournal.yaml", good)
    sync_all(alice, bob)
    bob.add("Hello")
    assert bob.sync()["pushed"] == 1


def test_an_editor_cannot_purge(team, alice, bob):
    leak = bob.add("LEAKED")
    sync_all(bob, alice)
    with refused("PERMISSION_DENIED", "Only managers may purge"):
        bob.operate("purge", entry_id=leak)


def test_history_from_before_a_purge_cannot_be_pushed_back(team, alice, bob):
    leak = bob.add("LEAKED")
    sync_all(bob, alice)
    alice.operate("purge", entry_id=leak)
    bob.git("pull", "--quiet", "--no-edit", check=False)
    bob.commit({bob.file(leak): "deleted: true\n"}, "--allow-empty")
    assert "from before a purge" in bob.git("push", check=False).stderr
    bob.sync()
    assert "LEAKED" not in git(team.remote, "log", "--patch") + bob.git("log", "--all", "--patch")


def test_a_viewer_cannot_rate(alice, vera):
    entry_id = alice.add("Hello")
    sync_all(alice, vera)
    with refused("PERMISSION_DENIED", "viewers may not write"):
        vera.call("team_rate_entry", entry_id=entry_id, rating="wrong")


def test_an_editor_writes_only_their_own_ratings(alice, bob):
    entry_id = alice.add("Hello")
    alice.call("team_rate_entry", entry_id=entry_id, rating="wrong")
    sync_all(alice, bob)
    (file,) = bob.path.glob("ratings/*/*")
    bob.run("rate", entry_id, "helped", env={"TEAM_AUTHOR": "Alice"})
    sync_all(bob, alice)
    assert alice.get(entry_id)["ratings"] == {"helped": 1, "wrong": 1}
    bob.commit({file.with_name("copy.yaml"): file.read_text()}, "--author=Alice <alice@example.com>")
    assert "may write only their own" in refusal(bob)
    file.unlink()
    bob.commit()
    assert "may write only their own" in refusal(bob)
