import json

import pytest

from gitjournal.agent_hooks import dialects
from gitjournal.agent_hooks.tool_call import HOLD_OPENING, ToolCall
from tests.agent_hooks.client import make_event

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n kept\n-old\n+new\n*** End Patch"
DENIAL = {"permissionDecision": "deny", "permissionDecisionReason": "Why"}
NESTED = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **DENIAL}}


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Write", {"file_path": "a.py", "content": "kept\nnew\n"}, [("a.py", "new")]),
        ("Edit", {"file_path": "a.py", "old_string": "x", "new_string": "if y:\n    x"}, [("a.py", "if y:")]),
        ("replace", {"file_path": "a.py", "old_string": "x", "new_string": ""}, [("a.py", "")]),
        ("create", '{"path": "b.py", "file_text": "kept"}', [("b.py", "kept")]),
        ("apply_patch", PATCH, [("a.py", ""), ("b.py", "new")]),
        ("shell", {"command": ["apply_patch", PATCH]}, [("a.py", ""), ("b.py", "new")]),
        ("Bash", {"command": "cat > a.py <<'E'\nkept\nnew\nE"}, [("a.py", "new")]),
        ("Bash", {"command": "cd src && echo kept >> ../a.py 2>&1"}, [("a.py", "kept")]),
        ("Bash", {"command": "(cd src; ls); echo new | sudo tee b.py"}, [("b.py", "new")]),
        (
            "Bash",
            {"command": "sed -i '' -e s/a/b/ -e s/c/d/ a.py b.py"},
            [("a.py", "b\nd"), ("b.py", "b\nd")],
        ),
        ("Bash", {"command": "sed -Ei.bak s/a/b/ a.py"}, [("a.py", "b")]),
        ("Bash", {"command": "sed -n 1p a.py; echo 'x > a.py'; echo > $OUT; [[ b > a.py ]]"}, []),
        ("Bash", {"command": "cp -f a.py b.py; cp a.py new/"}, [("b.py", ""), ("new/a.py", "")]),
        ("Bash", {"command": "cp x/b.py .; cp -t new a.py"}, [("b.py", ""), ("new/a.py", "")]),
        ("Bash", {"command": "mv a.py b.py"}, [("a.py", ""), ("b.py", "")]),
        ("Bash", {"command": "rm -f -- a.py -b"}, [("a.py", ""), ("-b", "")]),
        ("Bash", {"command": "git -C x mv a b; git rm c"}, [("x/a", ""), ("x/b", ""), ("c", "")]),
        ("Bash", {"command": "perl -0pi -e s/1/2/ a.py"}, [("a.py", "2")]),
        ("Bash", {"command": "perl -Ilib -ne print a.py; git rm -n a.py; docker rm a.py"}, []),
        ("Delete", {"file_path": "a.py"}, [("a.py", "")]),
        ("Read", {"file_path": "a.py"}, []),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, []),
        ("mcp__gitjournal__team_create_entry", {"path": "a.py", "content": "new"}, []),
    ],
)
def test_the_added_text_of_each_kind_of_change(tmp_path, tool, arguments, expected):
    (tmp_path / "a.py").write_bytes(b"\xef\xbb\xbfkept\r\n")
    call = ToolCall(
        make_event("before-tool", "codex", cwd=str(tmp_path), tool_name=tool, tool_input=arguments)
    )
    assert [change[:2] for change in call.changes] == [
        (str(tmp_path.resolve() / path), added) for path, added in expected
    ]


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        ({"tool_response": {"stdout": "", "stderr": "boom"}}, False),
        ({"hook_event_name": "PostToolUseFailure", "error": "Exit code 1\nboom"}, True),
        ({"tool_response": "boom"}, None),
        ({"tool_response": "Wall time: 1 s\nProcess exited with code 2\nOutput:\nboom"}, True),
        ({"tool_response": {"llmContent": "Output: boom\nExit Code: 1\nProcess Group PGID: 7"}}, True),
        ({"tool_response": {"llmContent": "", "error": {"message": "boom"}}}, True),
        ({"tool_output": json.dumps({"output": "boom", "exitCode": 1})}, True),
        ({"tool_output": json.dumps({"stdout": "boom", "exitCode": 0})}, False),
        ({"hook_event_name": "postToolUseFailure", "error_message": "boom"}, True),
        ({"toolResult": {"textResultForLlm": "boom\n<exited with exit code 1>"}}, True),
        ({"tool_result": {"text_result_for_llm": "boom\n<exited with exit code 0>"}}, False),
        ({"error": "boom"}, True),
    ],
)
def test_each_clients_report_of_a_finished_command(fields, failed):
    output, has_failed = ToolCall(make_event("after-tool", "codex", tool_name="Bash", **fields)).result()
    assert ("boom" in output, has_failed) == (True, failed)


def test_our_own_denial_is_not_a_commands_output():
    event = make_event("after-tool", "copilot", toolName="bash", error=f"Denied: {HOLD_OPENING}. OSError: x")
    assert ToolCall(event).result() == ("", True)


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("claude-code", NESTED),
        ("codex", NESTED),
        ("vscode", DENIAL | NESTED),
        ("copilot", DENIAL | NESTED),
        ("gemini", {"decision": "deny", "reason": "Why"}),
        ("cursor", {"permission": "deny", "agent_message": "Why", "user_message": "Why"}),
    ],
)
def test_each_clients_denial(client, expected):
    assert json.loads(dialects.output(make_event("before-tool", client), "Why")) == expected


def test_the_answer_to_a_failed_tool_names_that_event():
    event = make_event("after-tool", "claude-code", hook_event_name="PostToolUseFailure", error="boom")
    assert (
        json.loads(dialects.output(event, "Fix"))["hookSpecificOutput"]["hookEventName"]
        == "PostToolUseFailure"
    )
