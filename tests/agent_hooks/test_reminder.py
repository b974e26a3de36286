import json

import pytest

from gitjournal.agent_hooks.reminder import UNRATED_NOTES_HEADING, is_correction, trigger_for
from tests.harness import sync_all

LONG = "".join(f"step_{n} = {n}\n" for n in range(40))


def test_the_reminder_is_shown_once_after_substantial_edits(client, code):
    made_stale, untouched = code.cite("src/pay.py:4", content="Tax first"), code.cite("src/pay.py:1")
    stale_before = code.cite("src/pay.py:7")
    code.commit({"src/pay.py": (code.root / "src/pay.py").read_text().replace("LIMIT = 5", "LIMIT = 6")})
    client.edit("src/pay.py", "order.net + tax.of(order)", "order.gross")
    assert client.stop() == ""
    code.commit()
    client.write("steps.py", LONG)
    assert client.stop(stop_hook_active=True) == client.stop(agent_id="a subagent") == ""
    shown = client.stop()
    assert 'Files to cite: "steps.py", "src/pay.py".' in shown
    stale = shown.partition(UNRATED_NOTES_HEADING)[0]
    assert [str(item) in stale for item in (made_stale, untouched, stale_before)] == [True, False, False]
    code.cite("steps.py", content="A reminder about the team's shared memory")
    assert client.prompt(shown) == ""
    client.start("compact"), client.write("more.py", LONG)
    assert client.stop() == ""


def test_another_sessions_note_does_not_cancel_the_reminder(client, alice):
    client.write("steps.py", LONG)
    alice.add("Steps are numbered from zero")
    assert "substantial edits" in client.stop()


def test_an_update_through_our_tool_counts_as_writing(client, alice):
    note = alice.add("Old")
    client.write("steps.py", LONG)
    response = json.dumps(alice.update(note, content="New"))
    client.told("after-tool", tool_name="mcp__gitjournal__team_update_entry", tool_response=response)
    assert client.stop() == ""


def test_only_distinct_edits_in_the_project_count_towards_the_reminder(client, tmp_path):
    client.write(tmp_path / "plan.md", LONG)
    for _ in range(2):
        client.read("src/pay.py")
        client.write("steps.py", LONG[: len(LONG) // 2], tool_use_id="call-1")
    assert client.stop() == ""


def test_with_no_journal_there_is_nothing_to_remind_of(client, tmp_path):
    client.env["GITJOURNAL_HOME"] = tmp_path / "new-user"
    client.write("steps.py", LONG)
    assert client.stop() == ""


def test_a_correction_brings_the_reminder_and_is_not_stored(client, alice):
    client.prompt("No, always use zebrapm here")
    assert "The user corrected you" in client.stop()
    files = [file for file in (alice.home / "agent-sessions").rglob("*") if file.is_file()]
    assert not any(b"zebrapm" in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    "prompt",
    [
        "no, always use pnpm",
        "No. Don\u2019t edit the generated files",
        "That's wrong, we use uv",
        "I told you not to push to main",
        "Don't use npm, use pnpm",
        "Thanks. Never commit the lock file",
    ],
)
def test_a_correction_is_recognized(prompt):
    assert is_correction(prompt, is_first=False)


@pytest.mark.parametrize(
    "prompt",
    [
        "No, thanks",
        "no, that's fine, use whatever you like",
        "There is no test for this, so add one",
        "I don't understand why it always fails",
        "Never mind, go on",
        "No tests use this function. Remove it",
        "Don't forget the changelog",
    ],
)
def test_other_prompts_are_no_corrections(prompt):
    assert not is_correction(prompt, is_first=False)


def test_a_rule_in_the_first_prompt_is_part_of_the_task():
    assert not is_correction("Add a cache. Always use UTC for its keys.", is_first=True)


@pytest.mark.parametrize(
    ("line", "trigger"),
    [
        ("E   ModuleNotFoundError: No module named 'mpmath'", "No module named 'mpmath'"),
        ("bash: line 3: pnpm: command not found", "pnpm: command not found"),
        ("src/a.c:1:10: fatal error: zlib.h: No such file", "fatal error: zlib.h: No such file"),
        ("2024-05-01T10:00:01Z error: the vault is sealed", "error: the vault is sealed"),
        (f"error: the registry rejected ghp_{'a1B2c3' * 6} today", "error: the registry rejected"),
        ("AssertionError: the total is wrong", None),
        ("cat: src/pya.py: No such file or directory", None),
        ("error: failed", None),
        (
            "psycopg2.OperationalError: could not connect postgres://bob:pw123456@db.example/app refused",
            "psycopg2.OperationalError: could not connect",
        ),
        ("RedisError: could not connect to server", "RedisError: could not connect to server"),
    ],
)
def test_an_offered_trigger_is_the_stable_part_of_the_error(line, trigger):
    assert trigger_for(line) == trigger


def test_the_reminder_names_only_the_notes_that_the_edits_could_affect(client, code):
    affected = code.cite("src/pay.py", content="The limit is low")
    unaffected = code.cite("src/pay.py", content="Tax comes first")
    code.commit({"src/pay.py": "# Payments\n" + (code.root / "src/pay.py").read_text()})
    client.edit("src/pay.py", "LIMIT = 5", "LIMIT = 50")
    client.write("steps.py", LONG)
    shown = client.stop().partition(UNRATED_NOTES_HEADING)[0]
    assert (str(affected) in shown, str(unaffected) in shown) == (True, False)


def test_the_reminder_asks_about_shown_notes_that_this_user_has_not_rated(client, code, alice, bob):
    rated = code.cite("src/pay.py:4", content="Tax first")
    rated_by_bob = code.cite("src/pay.py:1", content="Import lazily")
    unshown = code.cite("docs/a.md", content="Keep the manual short")
    client.read("src/pay.py")
    alice.call("team_rate_entry", entry_id=rated, rating="helped")
    sync_all(alice, bob)
    bob.call("team_rate_entry", entry_id=rated_by_bob, rating="helped")
    sync_all(bob, alice)
    client.start("compact"), client.write("steps.py", LONG)
    asked = client.stop().partition(UNRATED_NOTES_HEADING)[2]
    assert [str(note) in asked for note in (rated, rated_by_bob, unshown)] == [False, True, False]
    assert '"Import lazily"' in asked


def test_the_reminder_asks_about_notes_from_holds_and_from_recall(client, alice):
    held, recalled = alice.add("Use pnpm", when_running=["npm install"]), alice.add("Retry five times")
    client.fire("before-tool", tool_name="Bash", tool_input={"command": "npm install"})
    response = json.dumps(alice.call("team_get_entry_by_id", entry_id=recalled))
    client.told("after-tool", tool_name="mcp__gitjournal__team_get_entry_by_id", tool_response=response)
    client.write("steps.py", LONG)
    shown = client.stop()
    assert str(held) in shown and str(recalled) in shown


def test_unrated_notes_alone_bring_no_reminder(client, code):
    note = code.cite("src/pay.py:4", content="Tax first")
    assert str(note) in client.read("src/pay.py")
    assert client.stop() == ""


def test_a_rating_does_not_count_as_writing(client, alice):
    note = alice.add("Old")
    client.write("steps.py", LONG)
    response = json.dumps(alice.call("team_rate_entry", entry_id=note, rating="helped"))
    client.told("after-tool", tool_name="mcp__gitjournal__team_rate_entry", tool_response=response)
    client.told("after-tool", tool_name="Bash", tool_input={"command": f"gitjournal rate {note} helped"})
    assert "substantial edits" in client.stop()
