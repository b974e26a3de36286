import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event

import pytest

from gitjournal.agent_hooks.session_state import MAX_WARNINGS
from gitjournal.server import listener
from tests.agent_hooks.client import Client
from tests.agent_hooks.test_channel import imports_of

PNPM = "Use pnpm here, since npm rewrites the lockfile."
FIX = "Install the requirements first."
ERROR = "ModuleNotFoundError: No module named 'mpmath'"


@pytest.fixture
def add(client):
    def add(content, *options):
        return json.loads(client.command("--json", "add", content, *options).stdout)["entry"]["id"]

    return add


def held(client, tool, arguments, **fields):
    """The reason for a denial, or nothing."""
    answer = client.fire("before-tool", tool_name=tool, tool_input=arguments, **fields)
    return answer["hookSpecificOutput"]["permissionDecisionReason"] if answer else ""


def run(client, command, **fields):
    return held(client, "Bash", {"command": command}, **fields)


def fail(client, **fields):
    return client.told(
        "after-tool",
        hook_event_name="PostToolUseFailure",
        tool_name="Bash",
        tool_input={"command": "python secret_name.py"},
        error=f"Exit code 1\nprivate output\n{ERROR}",
        **fields,
    )


@pytest.mark.parametrize("has_server", [False, True])
def test_a_warning_holds_a_command_once(client, add, has_server):
    add(PNPM, "--when-running", "npm install")
    with client.server() if has_server else nullcontext():
        reason = run(client, "cd web && npm install")
        assert ("through a server" in client.route("before-tool")) == has_server
        assert run(client, "cd web && npm install") == ""
    assert [part for part in (json.dumps(PNPM), '"Alice"', "repeat it") if part not in reason] == []


def test_a_warning_holds_a_subagent_too(client, add):
    add(PNPM, "--when-running", "npm install")
    run(client, "npm install")
    assert PNPM in run(client, "npm install", agent_id="helper")


def test_a_note_that_was_already_shown_still_holds(client, add):
    add(PNPM, "--when-running", "npm install", "--cite", "src/pay.py")
    assert PNPM in client.read("src/pay.py")
    assert PNPM in run(client, "npm install")


def test_simultaneous_hooks_hold_the_call_and_not_its_retry(client, add):
    add(PNPM, "--when-running", "npm install")
    with ThreadPoolExecutor() as pool:
        assert any(list(pool.map(lambda _: run(client, "npm install"), range(3))))
    assert run(client, "npm install") == ""


def test_one_hold_covers_every_warning_on_an_action(client, add):
    for number in range(5):
        add(f"Reason {number}", "--when-running", "npm install")
    assert "2 more apply" in run(client, "npm install")
    assert run(client, "npm install") == ""


def test_a_block_refuses_every_time_and_says_who_can_lift_it(client, add):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    for _ in range(2):
        assert 'Only a person can lift it, such as its author, "Alice"' in run(client, "npm install")


def test_a_block_gives_the_agent_no_command_that_lifts_it(client, add):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    told = run(client, "npm install")
    assert (PNPM in told, "gitjournal edit" in told) == (True, False)


def test_a_warning_that_becomes_a_block_refuses_again(client, add):
    entry_id = add(PNPM, "--when-running", "npm install")
    run(client, "npm install")
    client.command("edit", str(entry_id), "--enforce", "block")
    assert PNPM in run(client, "npm install")


def test_warnings_have_a_cap_and_blocks_have_none(client, add, alice):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    for number in range(MAX_WARNINGS + 1):
        alice.add(f"Step {number} is obsolete", when_running=[f"make step{number}"], tags=["all-repos"])
    with client.server():
        holds = [bool(run(client, f"make step{number}")) for number in range(MAX_WARNINGS + 1)]
        assert holds == [True] * MAX_WARNINGS + [False]
        assert PNPM in run(client, "npm install")


def test_an_edit_in_a_worktree_is_matched_from_its_root(client, add, code, tmp_path):
    add("Generated code", "--when-editing", "src/gen/**")
    code.git("worktree", "add", "--quiet", tmp_path / "other")
    assert "Generated" in held(
        client, "Write", {"file_path": str(tmp_path / "other/src/gen/a.py"), "content": ""}
    )


def test_only_added_text_holds_an_edit(client, add):
    add("Use aware times", "--when-adding", "datetime.utcnow(")
    line = "now = datetime.utcnow()"
    assert (
        held(client, "Edit", {"file_path": "a.py", "old_string": line, "new_string": f"{line}\nx = 1"}) == ""
    )
    assert "aware" in held(client, "Edit", {"file_path": "a.py", "old_string": "x = 1", "new_string": line})


def test_gitjournal_commands_that_only_read_are_never_held(client, add):
    add("Searching is slow", "--when-running", "gitjournal search", "--enforce", "block")
    add(PNPM, "--when-running", "npm install")
    assert run(client, "gitjournal search npm | head") == ""
    assert PNPM in run(client, "gitjournal search npm && npm install")


def test_recall_off_turns_blocks_off(client, add):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    assert run(client, "npm install", env={"GITJOURNAL_RECALL": "off"}) == ""


@pytest.mark.parametrize("command", ["npm install", "ls"])
def test_recall_off_in_the_config_holds_nothing_and_keeps_hooks_quick(client, add, alice, command):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    with (alice.home / "config.yaml").open("a") as config:
        config.write("recall: off\n")
    assert [run(client, command) for _ in range(3)] == [""] * 3
    assert "server" not in client.route("before-tool")


def test_a_shell_command_that_writes_a_file_is_held_as_an_edit(client, add):
    add("Generated code", "--when-editing", "src/gen/**")
    assert "Generated" in run(client, "cd src && echo x > gen/a.py")


def test_a_warning_that_cannot_be_remembered_does_not_hold(client, add, alice):
    add(PNPM, "--when-running", "npm install")
    (alice.home / "agent-sessions").write_text("")
    assert run(client, "npm install") == ""


def test_a_damaged_index_is_rebuilt(client, add, alice):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    run(client, "ls")
    for file in (alice.home / "triggers").iterdir():
        file.write_bytes(b"damaged")
    assert PNPM in run(client, "npm install")


def test_a_damaged_journal_lets_the_action_go_ahead(client, add, alice):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    run(client, "ls")
    shutil.rmtree(alice.path / ".git")
    assert run(client, "npm install") == ""


def test_a_hung_server_does_not_let_a_block_pass(client, add, alice):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    released = Event()
    with listener.listening(alice.home, client.root, lambda request, send: released.wait()):
        reason = run(client, "npm install", env={"TEST_SECONDS": 12})
        released.set()
    assert PNPM in reason


@pytest.mark.parametrize("has_server", [False, True])
def test_an_error_brings_its_note_once_in_each_context(client, add, has_server):
    add(FIX, "--when-error", "No module named mpmath")
    with client.server() if has_server else nullcontext():
        assert [FIX in fail(client) for _ in range(2)] == [True, False]
        client.fire("compact")
        assert FIX in fail(client, env={"GITJOURNAL_BRIEFING": "off"})


def test_an_error_behind_a_pipe_brings_its_note(client, add):
    add(FIX, "--when-error", "No module named mpmath")
    call = {"tool_name": "Bash", "tool_input": {"command": "python a.py 2>&1 | tail -3"}}
    assert FIX in client.told("after-tool", **call, tool_response={"stdout": ERROR, "stderr": ""})


def test_an_error_after_much_output_in_a_wrong_encoding_brings_its_note(client, add):
    add(FIX, "--when-error", "No module named mpmath")
    event = {"tool_name": "Bash", "tool_input": {"command": "python a.py"}, "error": f"NOISE\n{ERROR}"}
    given = json.dumps(event).encode().replace(b"NOISE", b"caf\xe9 \xff\x1b[0m\\n" * 500_000)
    assert FIX.encode() in client.command("hook", "after-tool", "claude-code", stdin=given).stdout


def test_the_log_shows_holds_and_no_command_or_output_is_stored(client, add, alice):
    add(FIX, "--when-error", "No module named mpmath", "--when-running", "pip install")
    assert run(client, "pip install secret_name") and fail(client)
    assert b"held an action" in client.command("hook", "log").stdout
    stored = b"".join(file.read_bytes() for file in alice.home.rglob("*") if file.is_file())
    assert (b"secret_name" in stored, b"private output" in stored) == (False, False)


@pytest.mark.parametrize("event", ["before-tool", "after-tool"])
@pytest.mark.parametrize("command", ["pytest -q | tail -3; rm *.pyc", "npm install", "yarn add left-pad"])
def test_a_command_with_nothing_new_to_say_asks_nobody(client, add, alice, code, tmp_path, event, command):
    add(PNPM, "--when-running", "npm install")
    code.git("init", "--quiet", tmp_path / "other")
    code.git("-C", tmp_path / "other", "commit", "--quiet", "--allow-empty", "-m", "Another repository")
    Client(alice, tmp_path / "other").command("add", "No yarn", "--when-running", "yarn add")
    assert [bool(run(client, "npm install")), run(client, "yarn add left-pad")] == [True, ""]
    given = {"session_id": client.session, "cwd": str(client.root), "tool_name": "Bash"}
    given |= {"tool_input": {"command": command}, "tool_response": {"stdout": "3 passed"}}
    printed, modules = imports_of(client, "hook", event, "claude-code", stdin=json.dumps(given).encode())
    assert (printed, "server" in client.route(event)) == ("", False)
    assert modules <= {"_socket", "select", "gc", "_blake2", "binascii"}


@pytest.mark.parametrize(("new", "is_held"), [("u = utcnow()", False), ("u = utcnow() - utcnow()", True)])
def test_text_is_added_only_if_there_is_more_of_it(client, add, new, is_held):
    add("Use aware times", "--when-adding", "utcnow(")
    edit = {"file_path": "a.py", "old_string": "t = utcnow()", "new_string": new}
    assert bool(held(client, "Edit", edit)) == is_held


@pytest.fixture
def other(alice, code, tmp_path):
    code.git("init", "--quiet", tmp_path / "other")
    code.git("-C", tmp_path / "other", "commit", "--quiet", "--allow-empty", "-m", "Another repository")
    return Client(alice, tmp_path / "other")


def test_a_command_is_judged_in_the_checkout_that_it_runs_in(client, add, code, other):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    code.git("init", "--quiet", client.root / "nested")
    expected = {
        f"cd '{other.root}' && npm install": False,
        f"cd '{other.root}' && npm install && cd '{client.root}' && ls": False,
        f"(cd '{other.root}' && ls); npm install": True,
        "cd nested && npm install": True,
        "cd / && npm install": True,
    }
    assert {command: bool(run(client, command)) for command in expected} == expected
    assert PNPM in run(other, f"cd '{client.root}' && npm install")
    assert PNPM in run(other, f"pushd '{client.root}'; npm install")
    assert PNPM in held(other, "shell", {"command": "npm install", "workdir": str(client.root)})


@pytest.mark.parametrize("has_server", [False, True])
def test_a_block_holds_a_call_that_first_acts_in_another_checkout(client, add, other, has_server):
    add(PNPM, "--when-running", "npm install", "--enforce", "block")
    with client.server() if has_server else nullcontext():
        assert PNPM in run(other, f"npm install && cd '{client.root}' && npm install")


def test_a_block_holds_an_edit_from_a_folder_above_the_checkout(client, add, alice):
    add(PNPM, "--when-editing", "*.lock", "--enforce", "block")
    write = {"file_path": str(client.root / "uv.lock"), "content": "x"}
    assert PNPM in held(Client(alice, client.root.parent), "Write", write)


def test_git_is_judged_in_the_checkout_that_it_is_given(client, add, other):
    add(FIX, "--when-running", "git push", "--enforce", "block")
    assert run(client, f"git -C '{other.root}' push") == ""
    assert FIX in run(other, f"git -C '{client.root}' push")


def test_an_error_is_judged_in_the_checkout_that_its_command_ran_in(client, add, other):
    add(FIX, "--when-error", "No module named mpmath")
    call = {"tool_name": "Bash", "tool_input": {"command": f"cd '{client.root}' && python a.py"}}
    assert FIX in other.told("after-tool", **call, error=ERROR)


@pytest.mark.parametrize("has_server", [False, True])
def test_why_reads_an_error_from_standard_input(client, add, has_server):
    add(FIX, "--when-error", "No module named mpmath")
    with client.server() if has_server else nullcontext():
        assert FIX.encode() in client.command("why", "--about", "-", stdin=ERROR.encode()).stdout


def test_tidy_lists_a_warning_that_every_session_overrides(client, alice):
    note = alice.add("Use pnpm", when_running=["npm install"])
    for session in range(5):
        client.session = f"session-{session}"
        for _ in range(2):
            client.fire("before-tool", tool_name="Bash", tool_input={"command": "npm install"})
    (finding,) = alice.call("team_tidy")["findings"]
    assert (finding["kind"], finding["ids"]) == ("overridden", [note])
