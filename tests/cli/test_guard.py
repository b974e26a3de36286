import os
import shlex
import subprocess

import pytest

from tests.harness import GITJOURNAL, git, run


@pytest.fixture
def code(team, monkeypatch):
    path = team.folder / "shop"
    git(team.folder, "init", "--quiet", path)
    git(path, "config", "user.name", "Bob")
    git(path, "config", "user.email", "bob@example.com")
    (path / "pay.py").write_text("old = datetime.utcnow()\n")
    git(path, "add", "--all")
    git(path, "commit", "-qm", "Start")
    (path / "pay.py").write_text("old = datetime.utcnow()\n\nnew = datetime.utcnow()\n")
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def block(alice, code):
    added = alice.json("add", "Use aware times.", "--when-adding", "datetime.utcnow(", "--enforce", "block")
    return added["entry"]["id"]


def test_a_block_fails_with_its_place_and_note(alice, block):
    output = alice.run("guard", status=1).stdout
    assert output.startswith(f"pay.py:3: block: matches datetime.utcnow(\n{block}")
    assert "Use aware times." in output


def test_a_wrong_rating_stops_a_warning_and_not_a_block(alice, block):
    warning = alice.add("Avoid it.", when_adding=["datetime.utcnow("])
    assert len(alice.json("guard", status=1)["lessons"]) == 2
    alice.run("rate", warning, "wrong")
    assert "stays in force" in alice.run("rate", block, "wrong").stderr
    assert [lesson["entry"]["id"] for lesson in alice.json("guard", status=1)["lessons"]] == [block]


def test_json_lists_each_place(alice, code, block):
    (code / "new.py").write_text("datetime.utcnow()\npass\ndatetime.utcnow()\n")
    answer = alice.json("guard", status=1)
    (lesson,) = answer["lessons"]
    assert (answer["blocked"], lesson["entry"]["id"], lesson["enforce"]) == (True, block, "block")
    places = [(place["path"], place["line"]) for place in lesson["places"]]
    assert places == [("new.py", 1), ("new.py", 3), ("pay.py", 3)]
    assert "Alice" in lesson["who_can_lift"]


def test_the_end_of_a_large_change_is_checked(alice, code, block):
    (code / "large.py").write_text("value = 1234567890\n" * 400_000 + "datetime.utcnow()\n")
    assert alice.run("guard", status=1).stdout.startswith("large.py:400001: block")


def test_the_last_of_many_files_is_checked(alice, code, block):
    for number in range(1_500):
        (code / f"file{number}.py").write_text("pass\n")
    assert alice.run("guard", status=1).stdout.startswith("pay.py:3: block")


def test_a_warning_passes(alice, code):
    alice.run("add", "Ask the bank first.", "--when-editing", "pay.py")
    output = alice.run("guard").stdout
    assert (output.startswith("pay.py: warn: matches pay.py\n"), "lift" in output) == (True, False)


def test_staged_ignores_the_working_tree(alice, block):
    assert alice.json("guard", "--staged")["lessons"] == []


def test_a_commit_hook_sees_the_index_of_commit_all(alice, code, block):
    hook = code / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(GITJOURNAL)} guard --staged\n", newline="\n")
    hook.chmod(0o755)
    variables = os.environ | {name: str(value) for name, value in alice.env.items()}
    command = ["git", "-c", f"core.hooksPath={hook.parent}", "commit", "-am", "Change"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("pay.py:3: block")) == (1, True), done.stderr


def test_nothing_is_checked_with_recall_off(alice, block):
    assert "Recall is off" in alice.run("guard", env={"GITJOURNAL_RECALL": "off"}).stdout


def test_nothing_is_checked_with_no_journal(code):
    assert "No journal is joined" in run("guard").stdout


def test_an_error_does_not_stop_a_commit(code):
    assert "Nothing was checked" in run("guard", "--staged", "--team", code / "missing").stdout


def test_a_block_waits_for_a_required_review(alice, code):
    alice.operate("review_enable", reviewed_only=True)
    alice.run("add", "Use aware times.", "--when-adding", "datetime.utcnow(", "--enforce", "block")
    assert alice.json("guard")["lessons"] == []


def test_rewording_a_line_adds_no_text_that_it_had(alice, code, block):
    (code / "pay.py").write_text("renamed = datetime.utcnow()\n")
    assert alice.json("guard")["lessons"] == []
