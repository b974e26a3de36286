"""In a large journal, a server answers an agent's new entry before it indexes it or looks for duplicates."""

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.perform import perform
from gitjournal.journal import postponed
from gitjournal.journal.settings import Settings
from gitjournal.operations import entries
from gitjournal.registry.tools import OPERATIONS
from gitjournal.triggers import index
from tests.agent_hooks.client import Client
from tests.harness import eventually, server_context

FIRST = "Orders move to an event queue, since checkout must not wait for invoicing."
AGAIN = "We moved orders to an event queue so checkout does not wait for invoicing"


class Server:
    """An agent's calls in this process."""

    def __init__(self, context):
        self.context = context

    def call(self, tool, **arguments):
        return perform(Call(self.context.for_call()), OPERATIONS[tool], arguments)

    def add(self, content, **fields):
        return self.call("team_create_entry", content=content, **fields)["entry"]

    def finish_postponed(self):
        jobs, finished = self.context.open_team().postponed, []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(postponed, "_DELAY_SECONDS", 0)
            jobs.add(lambda: finished.append(True))
        eventually(lambda: finished)

    def later_notices(self):
        self.finish_postponed()
        return self.call("team_get_recent").get("notices", [])


@pytest.fixture
def server(alice, monkeypatch):
    """Any journal counts as large, and postponed work waits for `finish_postponed`."""
    monkeypatch.setattr(entries, "_MIN_ENTRIES_TO_POSTPONE", 0)
    monkeypatch.setattr(postponed, "_DELAY_SECONDS", 3600)
    settings = Settings(home=alice.home, team=alice.path, model="off", sync=False, for_agent=True)
    with server_context(settings) as context:
        yield Server(context)


def test_the_next_call_finds_the_entry(server):
    entry = server.add(FIRST)
    assert [found["id"] for found in server.call("team_search", query="invoicing")["entries"]] == [
        entry["id"]
    ]


@pytest.mark.parametrize("fields", [{}, {"author": "Bob"}, {"entry_type": "plan"}, {"tags": ["orders"]}])
def test_the_answer_is_the_entry_as_it_is_read_later(server, fields):
    entry = server.add(FIRST, **fields)
    read = server.call("team_get_entry_by_id", entry_id=entry["id"])["entry"]
    del read["importanceScore"]
    assert entry == read


def test_a_hook_right_after_the_write_sees_its_trigger(server, alice, tmp_path):
    server.add("Use pnpm here.", when_running=["npm install"])
    client = Client(alice, tmp_path)
    answer = client.fire("before-tool", tool_name="Bash", tool_input={"command": "npm install"})
    assert "Use pnpm here." in answer["hookSpecificOutput"]["permissionDecisionReason"]


def test_the_trigger_index_catches_up_without_another_call(server, alice):
    server.add("Use pnpm here.", when_running=["npm install"])
    server.finish_postponed()
    stored = index.read(str(alice.home), str(alice.path))
    assert stored.is_current and stored.compiled


def test_only_the_second_of_two_near_duplicates_is_reported(server):
    first, again = server.add(FIRST), server.add(AGAIN)
    (notice,) = server.later_notices()
    assert notice.startswith(f"Your new entry {again['id']} is very similar to {first['id']}.")


def test_a_near_duplicate_that_supersedes_the_first_is_not_reported(server):
    server.add(AGAIN, supersedes=server.add(FIRST)["id"])
    assert server.later_notices() == []


def test_a_near_duplicate_that_was_deleted_meanwhile_is_not_reported(server):
    server.add(FIRST)
    server.call("team_delete_entry", entry_id=server.add(AGAIN)["id"])
    assert server.later_notices() == []


def test_a_server_names_near_duplicates_in_the_answer_if_the_journal_is_small(alice):
    first = alice.add(FIRST)
    with alice.agent() as agent:
        assert [entry["id"] for entry in agent.call("team_create_entry", content=AGAIN)["similar"]] == [first]
