import pytest

from gitjournal.journal.spaces import Space, Spaces
from tests.harness import bare_remote, git, run, run_json, session_calls


@pytest.fixture
def payments(alice, tmp_path):
    """The remote of Alice's second space, which does not sync automatically."""
    other = bare_remote(tmp_path / "payments.git")
    alice.run("join", other)
    alice.run("space", "configure", "payments", "--interval-ms", "500", "--automatic", "false")
    del alice.env["GITJOURNAL_SYNC"]
    return other


@pytest.fixture
def code(alice, payments, tmp_path):
    """A checkout that is bound to the second space."""
    code = tmp_path / "code"
    git(tmp_path, "init", "--quiet", code)
    alice.run("space", "bind", "payments", cwd=code)
    return code


def test_each_space_has_its_own_sync_setting(alice, payments):
    assert alice.json("add", "For payments", "--space", "payments")["shared"] is False
    assert alice.json("add", "For the first")["shared"] is True


def test_each_space_has_its_own_entries(alice, payments):
    alice.run("add", "For payments", "--space", "payments")
    alice.add("For the first")
    with session_calls(home=alice.home) as call:
        found = [call("team_get_recent", **space)["entries"] for space in ({}, {"space": "payments"})]
    assert [[entry["content"] for entry in entries] for entries in found] == [
        ["For the first"],
        ["For payments"],
    ]


def test_tools_take_a_space_when_there_are_several(alice, payments):
    with alice.agent() as agent:
        assert "space" in agent.tools()["team_search"].input_schema["properties"]


def test_the_list_marks_the_bound_space_as_in_use(alice, code):
    listed = alice.json("space", cwd=code)["spaces"]
    assert [(space["default"], space["in_use"], space["interval_ms"]) for space in listed] == [
        (True, False, None),
        (False, True, 500),
    ]


def test_rejoining_a_space_keeps_its_unpushed_work(alice, payments, code):
    alice.run("add", "For payments", "--space", "payments")
    alice.add("For the first")
    alice.run("space", "use", "payments")
    assert "1 change that the team does not have" in alice.run("space", "leave", "payments").stdout
    assert alice.json("recent")["entries"][0]["content"] == "For the first"
    assert alice.json("join", cwd=code)["entryCount"] == 1
    assert "For payments" in git(payments, "log")


def test_reading_a_remote_leaves_no_copy(team, alice, sealed, tmp_path):
    alice.flag("Visible to a visitor")
    alice.sync()
    (scratch := tmp_path / "scratch").mkdir()
    found = run_json("search", "visitor", "--remote", team.remote, env={"TMPDIR": scratch})
    assert [entry["author"] for entry in found["entries"]] == ["Alice"]
    assert not list(scratch.iterdir()) and not list(sealed.rglob("*.yaml"))
    run("tags", "--merge", "a", "b", "--remote", team.remote, status=2)


def test_with_several_spaces_a_write_names_the_one_it_went_to(team, alice):
    assert "space" not in alice.journal.add("With one space")
    other = team.join("Other", bare_remote(team.folder / "other.git"))
    Spaces(alice.home).add(Space("work", alice.path))
    Spaces(alice.home).add(Space("club", other.path))
    assert alice.journal.add("Here")["space"] == "work"
    assert "Written to the space club." in alice.run("--space", "club", "add", "There").stderr


def test_binding_says_which_journal_it_chose(alice, code):
    assert "names the journal payments" in alice.run("space", "bind", cwd=code).stdout
