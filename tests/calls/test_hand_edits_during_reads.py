"""A long-running process looks for hand edits while it runs a repeatable operation."""

import time
from contextlib import closing
from pathlib import Path

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.journal.settings import Settings
from gitjournal.journal.usage import log_folder
from gitjournal.registry.tools import OPERATIONS

# Lets the system deliver an edit's events, also on a busy machine.
_DELIVERY_SECONDS = 0.2


@pytest.fixture
def entry(alice):
    return alice.add("The cache is cold")


@pytest.fixture
def context(alice, entry):
    with closing(CallContext(Settings(model="off", sync=False, home=alice.home, team=alice.path))) as context:
        context.open_team().watch()
        yield context


def run(context, name, **arguments):
    return perform(Call(context), OPERATIONS[name], arguments)


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))
    time.sleep(_DELIVERY_SECONDS)


def test_a_search_finds_a_word_that_was_just_added_by_hand(alice, context, entry):
    edit(alice.file(entry), "cold", "frozen")
    answer = run(context, "team_search", query="frozen")
    assert [hit["content"] for hit in answer["entries"]] == ["The cache is frozen"]


def test_an_entry_that_was_just_repaired_by_hand_is_not_reported_missing(alice, context, entry):
    edit(alice.file(entry), "content:", "[content:")
    assert run(context, "team_get_recent")["entries"] == []
    edit(alice.file(entry), "[content:", "content:")
    assert run(context, "team_get_entry_by_id", entry_id=entry)["entry"]["content"] == "The cache is cold"


def test_a_repeated_search_counts_one_use(alice, context, entry):
    edit(alice.file(entry), "cold", "frozen")
    run(context, "team_search", query="cache")
    (log,) = Path(log_folder(context.open_team())).iterdir()
    assert log.read_text() == f"{entry} asked\n"


def test_a_repeated_search_keeps_the_notices_about_its_arguments(alice, context, entry):
    edit(alice.file(entry), "cold", "frozen")
    notices = run(context, "team_search", query="cache", colour="red")["notices"]
    assert notices[0].startswith("Ignored unknown arguments: colour")


def test_a_read_learns_of_an_edit_that_another_call_took_in(alice, context, entry):
    clone = context.open_team()
    edit(alice.file(entry), "cold", "frozen")
    missed_edits = clone.refresh_optimistically()
    clone.refresh()
    assert missed_edits()


def test_a_read_is_not_repeated_without_an_edit(context):
    assert not context.open_team().refresh_optimistically()()
