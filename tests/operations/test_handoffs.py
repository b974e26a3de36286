"""Leaving, finding, taking and closing hand-offs."""

import json

import pytest

from tests.codebase.checkouts import code  # noqa: F401
from tests.harness import bare_remote, git, refused, sync_all


@pytest.fixture
def shop(code):  # noqa: F811
    code.git("switch", "--quiet", "--create", "refunds")
    return code


def at(developer, folder, operation="get_briefing", **arguments):
    return developer.operate(operation, {"folder": folder}, **arguments)


def leave(developer, folder, summary="Half done.", **arguments):
    return at(developer, folder, "team_hand_off", summary=summary, **arguments)["entry"]["id"]


def given(developer, folder):
    return [item["id"] for item in at(developer, folder)["handoffs"]]


def test_a_handoff_warns_until_its_work_is_pushed(shop, tmp_path):
    shop.git("remote", "add", "origin", bare_remote(tmp_path / "shop.git"))
    shop.git("push", "--quiet", "origin", "main")
    head = shop.commit({"src/refund.py": "pass\n"})
    shop.write("notes.txt", "Draft\n")
    shop.git("add", "notes.txt")
    answer = shop.call(
        "team_hand_off", summary="Full refunds work.", next_steps="Round once, in total()\nTest"
    )
    entry = answer["entry"]
    assert entry["content"] == "Full refunds work.\n\nNext steps:\n- Round once, in total()\n- Test"
    assert (entry["repository"], entry["branch"], entry["commit"]) == ("shop", "refunds", head)
    assert (entry["changed_files"], entry["tags"]) == (["notes.txt", "src/refund.py"], ["session-summary"])
    assert "1 commit is not pushed, and 1 changed file is not committed" in answer["notices"][0]

    shop.commit()
    shop.git("push", "--quiet", "origin", "refunds")
    shop.git("switch", "--quiet", "--detach")
    answer = shop.call("team_hand_off", summary="Done.")
    assert "notices" not in answer
    assert "branch" not in answer["entry"]


def test_untracked_files_are_named_only_to_the_caller(shop, alice):
    shop.commit({".gitignore": "*.log\n"})
    for name in ("src/biopsy.txt", "debug.log", "src/pay.py"):
        shop.write(name, "Text\n")
    answer = shop.call("team_hand_off", summary="Half done.")
    assert answer["untracked_files"] == ["src/biopsy.txt"]
    assert answer["entry"]["changed_files"] == ["src/pay.py", ".gitignore"]
    assert "biopsy" not in git(alice.path, "log", "--all", "--patch")


def test_untracked_files_that_git_status_hides_are_not_named(shop):
    shop.git("config", "status.showUntrackedFiles", "no")
    shop.write("biopsy.txt", "Text\n")
    assert "biopsy" not in json.dumps(shop.call("team_hand_off", summary="Half done."))


def test_users_get_only_the_handoffs_relevant_to_them(alice, bob, shop, tmp_path):
    git(tmp_path, "init", "--quiet", "--initial-branch=refunds", other := tmp_path / "other")
    git(tmp_path, "clone", "--quiet", shop.root, his := tmp_path / "his-shop")
    leave(alice, shop.root, "Yesterday.")
    on_branch = leave(alice, shop.root)
    elsewhere = leave(alice, other, "Another repository.")
    sync_all(alice, bob)
    assert (given(alice, shop.root), given(alice, other)) == ([on_branch], [elsewhere])
    assert (given(bob, his), given(bob, tmp_path)) == ([on_branch], [])
    latest = at(bob, his)["latestSummary"]
    assert (latest["id"], latest["repository"], latest["branch"]) == (on_branch, "shop", "refunds")

    git(his, "switch", "--quiet", "main")
    shop.git("switch", "--quiet", "main")
    assert (given(alice, shop.root), given(bob, his)) == ([on_branch], [])
    addressed = leave(alice, other, to="bob")
    sync_all(alice, bob)
    assert given(bob, his) == [addressed]


@pytest.fixture
def taken_handoff(alice, bob, shop):
    leave(alice, shop.root, "Earlier.")
    handoff = leave(alice, shop.root, to="bob")
    sync_all(alice, bob)
    assert [item["kind"] for item in bob.call("team_get_inbox")["items"]] == ["handoff"]
    assert bob.update(handoff, target_user="me")["entry"]["taken"]
    sync_all(bob, alice)
    return handoff


def test_a_taken_handoff_is_shown_only_to_the_taker(alice, bob, shop, taken_handoff):
    assert (given(alice, shop.root), given(bob, shop.root)) == ([], [taken_handoff])
    assert bob.call("team_get_inbox")["items"] == []


def test_a_new_handoff_suggests_closing_the_taken_handoff(bob, shop, taken_handoff):
    notices = at(bob, shop.root, "team_hand_off", summary="Further.")["notices"]
    assert f"gitjournal handoff --close {taken_handoff}" in notices[-1]


def test_a_closed_handoff_is_no_longer_shown(bob, shop, taken_handoff):
    assert bob.update(taken_handoff, status="done")["entry"]["status"] == "done"
    assert not bob.update(taken_handoff, status="done")["changed"]
    assert taken_handoff not in given(bob, shop.root)


def test_taking_a_handoff_notifies_its_author(alice, bob, shop):
    handoff = leave(alice, shop.root, "Half done.")
    sync_all(alice, bob)
    bob.update(handoff, status="in_progress")
    bob.sync()
    assert alice.sync()["notices"] == [f'"Bob" took your hand-off {handoff}: "Half done."']
    assert [(item["kind"], item["author"]) for item in alice.call("team_get_inbox")["items"]] == [
        ("taken", "Bob")
    ]


def test_the_inbox_names_the_taker_after_a_later_edit(alice, bob, taken_handoff):
    bob.update(taken_handoff, content="Nearly done.")
    sync_all(bob, alice)
    assert "taken by Bob" in alice.run("inbox").stdout


def test_the_history_command_says_in_words_that_a_handoff_was_taken(alice, taken_handoff):
    assert "  taken" in alice.run("history", taken_handoff).stdout.splitlines()


def test_closing_a_handoff_notifies_its_author(alice, bob, taken_handoff):
    bob.update(taken_handoff, status="done")
    bob.sync()
    assert alice.sync()["notices"] == [f'"Bob" closed your hand-off {taken_handoff}.']


def test_a_handoff_cannot_be_blocked(alice, shop):
    handoff = leave(alice, shop.root)
    with refused("VALIDATION_ERROR"):
        alice.update(handoff, status="blocked")


def test_a_closed_handoff_can_be_passed_back(alice, bob, taken_handoff):
    bob.update(taken_handoff, status="done")
    sync_all(bob, alice)
    assert "taken" not in bob.update(taken_handoff, status="open", target_user="alice")["entry"]
    sync_all(bob, alice)
    assert alice.call("team_get_inbox")["items"][0]["passed_by"] == "Bob"


@pytest.mark.parametrize("word", ["word ", "手手 "])
def test_long_handoffs_are_truncated_but_keep_their_steps(alice, bob, tmp_path, word):
    leave(alice, tmp_path, text := (word * 350).strip(), to="bob")
    sync_all(alice, bob)
    [whole] = at(bob, tmp_path)["handoffs"]
    assert (whole["content"], "truncated" in whole) == (text, False)
    for _ in range(3):
        leave(alice, tmp_path, word * 3_000, to="bob", next_steps=["Round once."])
    sync_all(alice, bob)
    briefing = at(bob, tmp_path)
    assert len(json.dumps(briefing)) <= 8_000
    assert [item["truncated"] for item in briefing["handoffs"]] == [True] * 4
    assert briefing["handoffs"][0]["content"].endswith("Next steps:\n- Round once.")


def test_handoff_lifecycle_on_the_command_line(alice, bob, shop):
    steps = ("--next", "Round once, in total()")
    left = alice.json("handoff", "Refunds work.", "--to", "bob", *steps, cwd=shop.root)["entry"]["id"]
    note = alice.add("A note.")
    sync_all(alice, bob)
    shown = bob.run("briefing").stdout
    assert all(
        part in shown for part in ("Hand-offs", "- Round once, in total()", "in shop, refunds", "1 unread")
    )
    assert shown.count("Next steps") == 1
    assert "taken" in bob.run("handoff", "--take", left).stdout
    assert bob.json("handoff", "--close", left)["entry"]["status"] == "done"
    assert "is not a hand-off" in bob.run("handoff", "--close", note, status=1).stderr
    bob.run("handoff", "Text", "--close", left, status=2)
