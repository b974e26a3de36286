"""The console, the commands and the tools agree on what is live, what is stale and who wrote it."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import sync_all
from tests.web.test_board import listed
from tests.web.test_browser import only_chromium

PAST = "2001-01-01"
WAYS = ["archived", "expired"]


def retire(developer, entry_id, way):
    if way == "archived":
        developer.call("team_archive_entries", entry_ids=[str(entry_id)])
    else:
        file = developer.file(entry_id)
        developer.commit({file.relative_to(developer.path): file.read_text() + f"expires: {PAST}\n"})


def ids(views):
    return [view["id"] for view in views]


def authors(developer):
    (conflict,) = developer.call("team_list_conflicts")["conflicts"]
    return {candidate["value"]: candidate["author"] for candidate in conflict["candidates"]}


def settle_and_undo(developer, **how):
    (conflict,) = developer.call("team_list_conflicts")["conflicts"]
    developer.call("team_resolve_conflict", entry_id=conflict["entry_id"], digest=conflict["digest"], **how)
    developer.call("team_undo", commit=developer.git("rev-parse", "HEAD"))


@pytest.mark.parametrize("way", WAYS)
def test_every_list_leaves_out_a_retired_todo(site, alice, bob, way):
    live, retired = (bob.add(text, entry_type="todo", assignee="Alice", due=PAST) for text in ("Go", "Stop"))
    retire(bob, retired, way)
    sync_all(bob, alice)
    briefing = alice.call("get_briefing")["todos"]
    found = {
        "board": listed(site.get("/board"), "open"),
        "mine": listed(site.get("/board", mine=1), "open"),
        "todo": ids(alice.json("todo")["entries"]),
        "briefing": ids(briefing["entries"]),
        "inbox": ids(alice.call("team_get_inbox")["items"]),
        "recent": ids(alice.call("team_get_recent")["entries"]),
    }
    assert found == {name: [live] for name in found}
    assert (briefing["overdue"], site.get("/board").text.count("Overdue")) == (1, 1)


@pytest.mark.parametrize("way", WAYS)
def test_a_retired_todo_is_not_overdue(site, alice, way):
    todo = alice.add("Drain it", entry_type="todo", due=PAST)
    retire(alice, todo, way)
    assert "overdue" not in alice.get(todo)
    assert "Overdue" not in site.get(f"/entries/{todo}").text


@pytest.mark.parametrize("way", WAYS)
def test_every_list_leaves_out_a_retired_flag(site, alice, way):
    live, retired, resolved = map(alice.flag, ("Stuck", "Disk full", "No key"))
    alice.journal.resolve(resolved)
    for flag in (retired, resolved):
        retire(alice, flag, way)
    board = site.get("/board")
    found = {
        "board": listed(board, "flags") + listed(board, "resolved"),
        "flags": ids(alice.json("flags")["flags"]),
        "briefing": ids(alice.call("get_briefing")["activeFlags"]["flags"]),
        "tool": ids(alice.call("team_list_flags", status="all")["flags"]),
    }
    assert found == {name: [live] for name in found}
    assert re.search(r'class="count board"[^>]*>(\d+)', board.html)[1] == "1"


@pytest.mark.parametrize("way", WAYS)
def test_retired_plans_and_steps_are_not_live_work(site, alice, way):
    busy, idle, retired = (alice.add(text, entry_type="plan") for text in ("Busy", "Idle", "Dropped"))
    alice.add("Start", entry_type="todo", parent_id=busy)
    alice.add("Prepare", entry_type="todo", parent_id=idle, status="done")
    step = alice.add("Finish", entry_type="todo", parent_id=idle)
    for entry_id in (step, retired):
        retire(alice, entry_id, way)
    board = site.get("/board")
    assert (listed(board, "plans"), "1/1" in board.text) == ([busy, idle], True)
    assert alice.get(idle)["progress"] == {"done": 1, "total": 1}
    assert f"Finish Open {way.title()}" in site.get(f"/entries/{idle}").text


@pytest.mark.parametrize("how", [{"choice": 0}, {"choice": 1}, {"content": "Retry 7 times."}])
def test_versions_keep_their_authors_after_an_undo(team, alice, contested, how):
    carol = team.join("Carol")
    settle_and_undo(carol, **how)
    assert authors(carol) == {"Retry 5 times.": "Alice", "Retry 9 times.": "Bob"}


@pytest.mark.parametrize("choice", [0, 1])
def test_a_deletion_and_an_edit_keep_their_authors_after_an_undo(team, alice, bob, choice):
    entry_id = alice.add("Retry 3 times.")
    sync_all(alice, bob)
    alice.delete(entry_id)
    bob.update(entry_id, content="Retry 9 times.")
    sync_all(alice, bob)
    carol = team.join("Carol")
    settle_and_undo(carol, choice=choice)
    assert authors(carol) == {None: "Alice", "Retry 9 times.": "Bob"}


@pytest.mark.parametrize("first", range(3))
@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("content", ["Retry 5 times.", "Retry 7 times.", "Retry 9 times."]),
        ("assignee", ["Bob", "Carol", "Dave"]),
    ],
)
def test_the_inbox_names_the_editor_whose_version_is_shown(team, alice, bob, field, values, first):
    entry_id = alice.add("Retry 3 times.", entry_type="todo")
    sync_all(alice, bob)
    editors = [bob, team.join("Carol"), team.join("Dave")]
    for editor, value in zip(editors, values[first:] + values[:first], strict=True):
        editor.update(entry_id, **{field: value})
    for developer in (*editors, alice):
        developer.sync()
    (item,) = alice.call("team_get_inbox")["items"]
    assert item["author"] == authors(alice)[alice.get(entry_id)[field]]


@pytest.mark.programs
@only_chromium
def test_an_open_board_drops_archived_work_and_marks_a_conflict(site, alice, bob, tab):
    plan = alice.add("Move the queue", entry_type="plan")
    dropped, disputed = (alice.add(text, entry_type="todo", due=PAST) for text in ("Drain it", "Retry"))
    sync_all(alice, bob)
    page = tab()
    page.goto(site.url("/board"))
    expect(page.locator(".ticket")).to_have_count(3)
    bob.call("team_archive_entries", entry_ids=[str(plan), str(dropped)])
    bob.update(disputed, content="Retry twice")
    alice.update(disputed, content="Retry once")
    sync_all(bob, alice)
    expect(page.locator(".ticket")).to_have_count(1)
    expect(page.locator(".ticket")).to_contain_text("In conflict")


@pytest.mark.programs
@only_chromium
def test_undo_in_the_console_brings_back_each_version_with_its_author(site, alice, contested, tab):
    page = tab()
    page.goto(site.url("/conflicts"))
    before = page.locator(".candidate .person bdi").all_inner_texts()
    page.locator(".candidate", has_not_text="Shown for now").get_by_role("button").click()
    expect(page.locator(".candidate")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".candidate .person bdi")).to_have_text(before)
    assert sorted(before) == ["Alice", "Bob"]
