"""The findings that come from ratings and counts: wrong, overridden and unused."""

import shlex

import pytest

from gitjournal.records.vocabulary import HANDOFF_TAG
from tests.harness import sync_all
from tests.history_of_use import count, old_note, show_weekly


def findings(developer, kind):
    return developer.call("team_tidy", kind=kind, limit=500)["findings"]


def ids(developer, kind):
    return [finding["ids"][0] for finding in findings(developer, kind)]


def dismiss(developer, kind):
    developer.call("team_dismiss_findings", keys=[finding["key"] for finding in findings(developer, kind)])


def rate(developer, entry_id, rating, note=None):
    developer.call("team_rate_entry", entry_id=entry_id, rating=rating, note=note)


def test_a_wrong_note_is_listed_with_who_and_why_until_it_is_edited(alice, bob):
    note = alice.add("Use npm")
    sync_all(alice, bob)
    rate(bob, note, "wrong", "We moved to pnpm")
    sync_all(bob, alice)
    (finding,) = findings(alice, "wrong")
    assert finding["reason"].startswith('"Bob" rated it wrong: "We moved to pnpm". It is not delivered')
    alice.update(note, content="Use pnpm")
    assert findings(alice, "wrong") == []


def test_a_new_objection_brings_back_a_dismissed_finding(alice, bob):
    note = alice.add("Use npm")
    rate(alice, note, "wrong")
    dismiss(alice, "wrong")
    sync_all(alice, bob)
    assert ids(bob, "wrong") == []
    rate(bob, note, "wrong")
    assert ids(bob, "wrong") == [note]


def test_a_wrong_block_is_said_to_stay_in_force(alice):
    block = old_note(alice, 1, enforce="block", when_running=["npm install"])
    rate(alice, block, "wrong")
    assert "stays in force" in findings(alice, "wrong")[0]["reason"]


def test_an_old_note_that_is_never_shown_is_proposed_without_a_change(alice):
    shown, unused = old_note(alice, 1), old_note(alice, 2)
    show_weekly(alice, shown)
    head = alice.git("rev-parse", "HEAD")
    (finding,) = findings(alice, "unused")
    assert (finding["ids"], finding["call"]["tool"]) == ([unused], "team_archive_entries")
    assert "this machine alone" in finding["reason"]
    assert alice.git("rev-parse", "HEAD") == head


@pytest.mark.parametrize("days_ago", [[], range(30), [100, 50, 1], range(95, 200)])
def test_a_new_or_quiet_machine_proposes_nothing(alice, days_ago):
    shown = old_note(alice, 1)
    old_note(alice, 2)
    for days in days_ago:
        count(alice, days, shown, "shown")
    assert ids(alice, "unused") == []


@pytest.mark.parametrize(
    ("kind", "days_ago", "is_listed"), [("shown", 95, True), ("shown", 85, False), ("asked", 85, False)]
)
def test_a_recent_use_keeps_a_note(alice, kind, days_ago, is_listed):
    show_weekly(alice, old_note(alice, 1))
    note = old_note(alice, 2)
    count(alice, days_ago, note, kind)
    assert ids(alice, "unused") == ([note] if is_listed else [])


def test_only_notes_of_an_active_repository_have_had_the_chance(alice):
    show_weekly(alice, old_note(alice, 1, repository="shop"))
    here = old_note(alice, 2, repository="shop")
    old_note(alice, 3, repository="billing")
    count(alice, 3, old_note(alice, 4, repository="billing"), "shown")
    assert ids(alice, "unused") == [here]


def test_blocks_tasks_and_recently_added_edited_or_rated_notes_are_not_unused(alice):
    show_weekly(alice, old_note(alice, 1))
    old_note(alice, 2, enforce="block", when_running=["npm install"])
    old_note(alice, 3, entry_type="todo")
    old_note(alice, 4, tags=[HANDOFF_TAG])
    alice.update(old_note(alice, 5), content="Reworded")
    rate(alice, old_note(alice, 6), "helped")
    alice.add("The successor", supersedes=old_note(alice, 7))
    alice.commit(
        {"entries/2020/01/100000000000008.yaml": "timestamp: 2020-01-01T00:00:00Z\ncontent: Imported\n"}
    )
    assert ids(alice, "unused") == []


def test_an_unused_note_can_be_dismissed(alice):
    show_weekly(alice, old_note(alice, 1))
    old_note(alice, 2)
    dismiss(alice, "unused")
    assert ids(alice, "unused") == []


@pytest.mark.parametrize(
    ("held", "overridden", "is_listed"), [(5, 5, True), (10, 9, True), (4, 4, False), (10, 6, False)]
)
def test_a_warning_that_is_nearly_always_overridden_is_listed(alice, held, overridden, is_listed):
    note = alice.add("Use pnpm", when_running=["npm install"])
    count(alice, 0, note, *["held"] * held, *["overridden"] * overridden)
    assert ids(alice, "overridden") == ([note] if is_listed else [])


@pytest.fixture
def overridden(alice):
    note = old_note(alice, 1, when_running=["npm install"], when_error=["ERESOLVE dependency tree"])
    count(alice, 2, note, *["held", "overridden"] * 5)
    assert ids(alice, "overridden") == [note]
    return note


def test_narrowing_a_warning_starts_its_count_again(alice, overridden):
    alice.update(overridden, when_running=["npm install --force"])
    assert ids(alice, "overridden") == []


def test_an_overridden_warning_can_be_dismissed(alice, overridden):
    dismiss(alice, "overridden")
    assert ids(alice, "overridden") == []


def test_the_command_for_an_overridden_warning_removes_only_what_holds(alice, overridden):
    alice.run(*shlex.split(findings(alice, "overridden")[0]["call"]["command"])[1:])
    entry = alice.get(overridden)
    assert (entry.get("when_running"), entry["when_error"]) == (None, ["ERESOLVE dependency tree"])
