"""A long-running process sees a hand edit in its very next call."""

from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.catalog.file_watcher import Watcher
from gitjournal.journal.settings import Settings
from gitjournal.journal.usage import log_folder
from gitjournal.registry.tools import OPERATIONS
from tests.harness import server_context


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


def test_a_search_finds_a_word_that_was_just_added_by_hand(alice, context, entry):
    edit(alice.file(entry), "cold", "frozen")
    answer = run(context, "team_search", query="frozen")
    assert [hit["content"] for hit in answer["entries"]] == ["The cache is frozen"]


def test_an_entry_that_was_just_repaired_by_hand_is_not_reported_missing(alice, context, entry):
    edit(alice.file(entry), "content:", "[content:")
    assert run(context, "team_get_recent")["entries"] == []
    edit(alice.file(entry), "[content:", "content:")
    assert run(context, "team_get_entry_by_id", entry_id=entry)["entry"]["content"] == "The cache is cold"


def test_an_edit_is_seen_while_the_watcher_is_still_starting(alice, entry, monkeypatch):
    may_start, start = Event(), Watcher.start
    monkeypatch.setattr(Watcher, "start", lambda watcher: may_start.wait() and start(watcher))
    settings = Settings(model="off", sync=False, home=alice.home, team=alice.path)
    with server_context(settings) as context, ExitStack() as stack:
        stack.callback(may_start.set)
        run(context, "team_get_recent")
        edit(alice.file(entry), "cold", "frozen")
        assert run(context, "team_get_recent")["entries"][0]["content"] == "The cache is frozen"


def test_a_search_after_an_edit_counts_one_use(alice, context, entry):
    edit(alice.file(entry), "cold", "frozen")
    run(context, "team_search", query="cache")
    (log,) = Path(log_folder(context.open_team())).iterdir()
    assert log.read_text() == f"{entry} asked\n"
