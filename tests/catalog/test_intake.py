from gitjournal import Journal
from tests.harness import git, sync_all


def test_a_given_author_does_not_replace_the_committer(alice, bob):
    entry = alice.add("For Carol", author="Carol <C>")
    sync_all(alice, bob)
    assert bob.git("log", "-1", "--format=%an|%cn %ce") == "Carol C|Alice alice@example.com"
    assert bob.get(entry)["author"] == "Carol C"


def test_a_file_cannot_claim_another_author(alice):
    alice.commit({"entries/a.yaml": "author: Bob\ncontent: x\n"}, "--date=2024-05-06T07:08:09Z")
    (entry,) = alice.call("team_get_recent")["entries"]
    assert (entry["author"], entry["recorded_author"]) == ("Alice", "Bob")
    assert entry["timestamp"] == "2024-05-06T07:08:09.000Z"


def test_mailmap_renames_an_author_but_not_those_she_wrote_for(alice):
    own, other = alice.add("Own"), alice.add("Other", author="Carol")
    alice.commit({".mailmap": "Alice Smith <ALICE@example.com>\n"})
    assert [alice.get(entry)["author"] for entry in (own, other)] == ["Alice Smith", "Carol"]
    assert "recorded_author" not in alice.get(own)


def test_a_restored_file_keeps_its_first_author(alice):
    alice.commit(
        {"entries/a.yaml": "content: x\n"}, "--author=First <f@example.com>", "--date=2020-01-01T00:00Z"
    )
    alice.git("rm", "entries/a.yaml")
    alice.commit()
    assert alice.contents() == []
    alice.commit({"entries/a.yaml": "content: x\n"})
    assert alice.call("team_get_recent")["entries"][0]["author"] == "First"


def test_a_shallow_clone_takes_authors_from_the_files(team, alice, bob):
    hers = alice.add("Hers")
    sync_all(alice, bob)
    his = bob.add("His")
    bob.sync()
    git(team.folder, "clone", "--depth=1", team.remote.as_uri(), "shallow")
    with Journal(team.folder / "shallow", model="off") as shallow:
        assert [shallow.get(entry)["entry"]["author"] for entry in (hers, his)] == ["Alice", "Bob"]
        shallow.add("From the shallow clone")
        assert shallow.sync()["pushed"] == 1


def test_rewritten_history_is_followed(alice):
    kept = alice.add("Kept")
    alice.add("Dropped")
    alice.git("reset", "--hard", "HEAD^")
    alice.git("commit", "--amend", "--no-edit", "--author=Dan <d@example.com>")
    assert (alice.contents(), alice.get(kept)["author"]) == (["Kept"], "Dan")


def test_a_write_with_no_identity_succeeds_with_a_notice(tmp_path):
    with Journal(tmp_path / "journal", model="off") as journal:
        answer = journal.add("Nameless")
    assert (answer["author"], "user.name" in answer["notices"][0]) == ("unknown", True)


def list_with_bad_files(alice):
    entry = alice.add("Good")
    alice.commit(
        {"entries/0.yaml": "content: a\ncontent: b\n", f"entries/copy/{entry}.yaml": "content: Copy\n"}
    )
    return entry, alice.call("team_get_recent")


def test_a_bad_file_hides_no_other(alice):
    _, answer = list_with_bad_files(alice)
    assert [listed["content"] for listed in answer["entries"]] == ["Good"]


def test_a_bad_file_is_named_in_a_notice(alice):
    entry, answer = list_with_bad_files(alice)
    assert answer["notices"] == [
        "Skipped \"entries/0.yaml\": line 2: the key 'content' appears twice; keep one.",
        f'Skipped "entries/copy/{entry}.yaml": another file has the same id; rename this one.',
    ]


def test_a_name_keeps_its_joiners(alice):
    name = "علی\u200cرضا"
    assert alice.json("add", "A note", "--author", name)["entry"]["author"] == name
