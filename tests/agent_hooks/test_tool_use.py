import sys

import pytest

from gitjournal.agent_hooks import tool_use
from tests.agent_hooks.client import make_event

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n x\n-old\n+new\n*** Add File: b.py\n+one\n+two\n*** End Patch"
PATCHED = [
    {"path": "a.py", "changed": 1, "texts": ["x\nnew"]},
    {"path": "b.py", "changed": 2, "texts": ["one\ntwo"]},
]
EDITED = [{"path": "a.py", "changed": 1, "texts": ["x\nnew", "x\nold"]}]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Read", {"file_path": "a.py"}, [{"path": "a.py"}]),
        ("Read", {"file_path": "a.py", "offset": 10, "limit": 5}, [{"path": "a.py", "lines": [10, 14]}]),
        (
            "read_file",
            {"file_path": "a.py", "start_line": 3, "end_line": 7},
            [{"path": "a.py", "lines": [3, 7]}],
        ),
        ("view", '{"path": "a.py", "view_range": [3, 7]}', [{"path": "a.py", "lines": [3, 7]}]),
        ("Edit", {"file_path": "a.py", "old_string": "x\nold", "new_string": "x\nnew"}, EDITED),
        (
            "MultiEdit",
            {"file_path": "a.py", "edits": [{"old_string": "x\nold", "new_string": "x\nnew"}]},
            EDITED,
        ),
        ("edit", {"path": "a.py", "old_str": "x\nold", "new_str": "x\nnew"}, EDITED),
        ("apply_patch", {"command": PATCH}, PATCHED),
        ("apply_patch", PATCH, PATCHED),
        ("Bash", {"command": "nl -ba a.py | sed -n '20,40p'"}, [{"path": "a.py", "lines": [20, 40]}]),
        ("Bash", {"command": ["bash", "-lc", "cd src && cat 'b c.py' missing.py"]}, [{"path": "src/b c.py"}]),
        ("Bash", {"command": "cat a.py 2>/dev/null || true"}, [{"path": "a.py"}]),
        ("bash", {"command": "# Let's look\nhead -5 \\\n a.py 2>&1 | nl"}, [{"path": "a.py"}]),
        ("Bash", {"command": "cd where-it-now-is && cat a.py"}, [{"path": "a.py"}]),
        ("run_shell_command", {"command": "cat 'b c.py'", "dir_path": "src"}, [{"path": "src/b c.py"}]),
        (
            "Bash",
            {"command": 'type "src\\b c.py"' if sys.platform == "win32" else "cat src/b\\ c.py"},
            [{"path": "src/b c.py"}],
        ),
        ("Bash", {"command": "cat a.py 2>/dev/null >copy.py"}, []),
        ("Bash", {"command": "pytest a.py; cat <<E > a.py\nE"}, []),
        ("Bash", {"command": "cat a.py | sort > sorted.py"}, []),
        ("Bash", {"command": "cat a.py; sed -n 2,3p missing.py"}, [{"path": "a.py"}]),
        ("Bash", {"command": "(cd src; ls); F=a.py; sudo /bin/cat $F"}, [{"path": "a.py"}]),
        ("Bash", {"command": "python - <<E\ncat a.py\nE"}, []),
        ("PowerShell", {"command": "Get-Content -Path a.py -TotalCount 5"}, [{"path": "a.py"}]),
        ("run_in_terminal", {"command": "gc a.py", "isBackground": False}, [{"path": "a.py"}]),
        ("Shell", {"command": "cat 'b c.py'", "working_directory": "src"}, [{"path": "src/b c.py"}]),
        (
            "replace_string_in_file",
            {"filePath": "a.py", "oldString": "x\nold", "newString": "x\nnew"},
            EDITED,
        ),
        (
            "edit_notebook_file",
            {"filePath": "a.py", "newCode": "x"},
            [{"path": "a.py", "changed": 1, "texts": ["x"]}],
        ),
        ("editFiles", {"files": ["a.py"]}, [{"path": "a.py", "changed": 1, "texts": []}]),
        ("Grep", {"path": "a.py"}, []),
    ],
)
def test_each_clients_tool_calls_are_parsed(tmp_path, tool, arguments, expected):
    (tmp_path / "src").mkdir()
    for name in ("a.py", "src/b c.py"):
        (tmp_path / name).touch()
    for names in (("tool_name", "tool_input"), ("toolName", "toolArgs")):
        given = make_event(
            "after-tool", "codex", cwd=str(tmp_path), **dict(zip(names, (tool, arguments), strict=True))
        )
        assert tool_use.touches(given) == [
            {**item, "path": str(tmp_path / item["path"])} for item in expected
        ]
