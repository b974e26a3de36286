import json
import subprocess

import pytest

from gitjournal.calls.declaration import Effect
from gitjournal.journal.settings import Settings
from gitjournal.registry.tools import TOOLS, find_tool, offered_tools
from tests.harness import GITJOURNAL, refused, run


def offered(words):
    return set(offered_tools(Settings(tool_filter=tuple(words.split(",")))))


def test_filter_words_apply_in_order():
    assert offered("briefing,+team_search,-team_list_flags") == {
        "get_briefing",
        "team_get_inbox",
        "team_search",
    }
    assert set(TOOLS) - offered("-search") == {"search_entries", "search_by_date_range"}
    assert 10 <= len(offered("essential")) <= 14


@pytest.mark.parametrize("name", ["team_pass_flag", "process_thoughts", "team_sync", "team_undo"])
def test_readonly_refuses_a_write_under_any_name(name):
    with refused("PERMISSION_DENIED"):
        find_tool(Settings(tool_filter=("readonly",)), name)
    assert {TOOLS[tool].effect for tool in offered("readonly")} <= {Effect.READS, Effect.CALLS_OTHER_TOOLS}


def test_a_mistyped_filter_stops_the_server():
    assert "readonly" in run("serve", "--tool-filter", "redonly", status=1).stderr


def test_a_filter_that_leaves_code_mode_nothing_to_call_is_refused():
    with refused("CONFIGURATION_ERROR", "no tool to use"):
        offered("codemode")


def test_a_client_that_names_only_the_program_gets_the_server():
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*GITJOURNAL, "--flag-vocabulary", "urgent"], **pipes) as server:
        print(json.dumps(request), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "gitjournal"
