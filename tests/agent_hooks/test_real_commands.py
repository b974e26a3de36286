"""Commands and output in the forms that agents send, from a client's payload to the trigger that they set off."""

import sys

import pytest

from gitjournal.agent_hooks.dialects import native_path
from gitjournal.agent_hooks.reminder import trigger_for
from gitjournal.agent_hooks.screening import Screening
from gitjournal.triggers.errors import error_text
from gitjournal.triggers.matcher import Action, Triggers, compile_triggers, find_matches
from tests.agent_hooks.client import make_event

DIFF = "<<'E'\n--- a/src/gen/api.py\n+++ b/src/gen/api.py\n@@ -1 +1 @@\n-old\n+utcnow()\nE"
PATCH = "<<'E'\n*** Begin Patch\n*** Update File: gen/api.py\n@@\n-old\n+new\n*** End Patch\nE"
MISSING = "Cannot find module 'left-pad'"


@pytest.fixture
def is_held(tmp_path):
    for folder in (".git", "src/gen", "docs"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "src/gen/api.py").write_text("old\n")

    def is_held(command, folder="", **triggers):
        arguments = {"cwd": str(tmp_path / folder), "tool_name": "Bash", "tool_input": {"command": command}}
        screening = Screening(make_event("before-tool", "codex", **arguments), str(tmp_path), [], 0)
        compiled = compile_triggers([Triggers(1, **triggers)])
        return any(find_matches(compiled, action) for _, action in screening._planned_actions())

    return is_held


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf src",
        "mv src/ old",
        "sed -i s/a/b/ src/*/a*.py",
        "gsed -i s/a/b/ src/gen/api.py",
        'for f in docs/a.md src/gen/api.py docs/b.md; do sed -i s/a/b/ "$f"; done',
        "echo x > src/gen/$name.py",
        "cat > 'src/gen/$id.tsx' <<E\nx\nE",
        'echo x > "$PWD/src/gen/api.py"',
        'cd src && echo x > "$(pwd)/gen/api.py"',
        "pushd src >/dev/null; rm gen/api.py; popd",
        "pushd docs; popd; rm src/gen/api.py",
        "cd docs && ls && cd - && rm src/gen/api.py",
        f"cd src && apply_patch {PATCH}",
        f"git apply {DIFF}",
        f"patch -p1 {DIFF}",
        r"echo x > src\gen\api.py",
        r"Set-Content -Encoding utf8 -Path src\gen\api.py -Value 'x'",
        r"(Get-Content a.py) -replace 'a','b' | Set-Content .\src\gen\api.py",
        "@'\nx\n'@ | Out-File -FilePath src/gen/api.py -Encoding utf8",
        r"Set-Location src; Remove-Item -Recurse -Force gen",
        r"Copy-Item -Destination src\gen -Path a.py",
        r"Move-Item src\gen\api.py old.py",
    ],
)
def test_a_shell_command_edits_a_file(is_held, command):
    assert is_held(command, editing=["src/gen/**"])


def test_a_command_finds_the_root_from_a_subfolder(is_held):
    assert is_held('cd "$(git rev-parse --show-toplevel)" && rm src/gen/api.py', "docs", editing=["src/gen"])


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf docs src/general",
        "cp -r src old; cp a.py src",
        "rm -f src/*.pyc",
        "pushd docs; rm src/gen/api.py",
        "cd $OUT && rm src/gen/api.py",
        f"git apply --check {DIFF}",
        f"cat > fix.patch {DIFF}",
        f"cd src; echo apply_patch; cat > notes.md {PATCH.replace('gen/', 'src/gen/')}",
        r"Copy-Item src\gen\api.py -Destination old.py",
        r"Set-Content notes.md -Value src/gen/api.py",
        r"Remove-Item src\gen -WhatIf",
    ],
)
def test_a_shell_command_leaves_a_file_alone(is_held, command):
    assert not is_held(command, editing=["src/gen/**"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize("trigger", ["link.py", "src/gen/api.py"])
def test_an_edit_through_a_link_changes_the_link_and_its_target(is_held, tmp_path, trigger):
    (tmp_path / "link.py").symlink_to("src/gen/api.py")
    assert is_held("echo x >> link.py", editing=[trigger])


def test_removing_a_folder_is_no_edit_of_every_kind_of_file(is_held):
    assert not is_held("rm -rf docs", editing=["*.lock"])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (r"sed -i 's/now\(\)/utcnow()/g' a.py", True),
        ("perl -pi -e 's|a|b|; s|now|utcnow()|' a.py", True),
        ("sed -i '3a t = utcnow()' a.py", True),
        ("Add-Content a.py 't = utcnow()'", True),
        ("@'\nt = utcnow()\n'@ | Set-Content a.py", True),
        (f"git apply {DIFF}", True),
        ("sed -i 's/utcnow()/now(UTC)/' a.py", False),
        (r"sed -i -E 's/utcnow\(\)/utcnow().date()/' a.py", False),
        ("sed -i '/utcnow()/d' a.py", False),
    ],
)
def test_a_shell_command_adds_text(is_held, command, expected):
    assert is_held(command, adding=["utcnow("]) == expected


@pytest.mark.parametrize(
    ("trigger", "command"),
    [
        ("kubectl delete -n prod", "kubectl -n prod delete pod web"),
        ("git push --force origin main", "git push origin main --force"),
        ("git add .", "git add ./"),
        ("npm install", r'cd "C:\src\app\"; npm install'),
        ("rm -rf data", "rm -fr data"),
        ("rm -rf data", "rm -r -v -f data/"),
        ("git push -f", "git push -uf origin main"),
        ("git clean -fdx", "git clean -xdf"),
        ("rm -rf build/cache", r"rm -rf .\build\cache"),
        ("make deploy", 'for target in test deploy docs; do make "$target"; done'),
        ("sudo pip install", "gitjournal search pip; sudo pip install x"),
        ("npm install", "if ($?) {npm install}"),
        ("npm install", "gtimeout 60 caffeinate -i npm install"),
        ("npm test", "xvfb-run -a -s '-screen 0 1x1x8' npm test"),
        ("npm install", "cmd /c call npm install"),
        ("./deploy.sh", "source deploy.sh"),
        ("./deploy.ps1 prod", r"pwsh -NoProfile -File scripts\deploy.ps1 prod"),
    ],
)
def test_another_form_of_a_command_is_held(is_held, trigger, command):
    assert is_held(command, running=[trigger])


@pytest.mark.parametrize(
    ("trigger", "command"),
    [
        ("kubectl delete -n prod", "kubectl -n dev delete pod web"),
        ("cp a b", "cp -f b a"),
        ("rm -rf data", "rm -f data"),
        ("git commit -n", 'git commit -m"new"'),
        ("go test -c", "go test -race"),
    ],
)
def test_other_options_are_not_held(is_held, trigger, command):
    assert not is_held(command, running=[trigger])


def brings_note(trigger, command, output, failed):
    action = Action(output=error_text(command, output, failed))
    return bool(find_matches(compile_triggers([Triggers(1, errors=[trigger])]), action))


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        (
            "terraform apply",
            "╷\n\x1b[31m│\x1b[0m Error: Cannot find\n\x1b[31m│\x1b[0m module left-pad\n╵",
            True,
        ),
        ("app", "╭─ Error ─────╮\n│ Cannot find │\n│ module left-pad │\n╰─────╯", True),
        ("git status --short && npm test", f" M a.js\nFAIL a.test.js\n    {MISSING}", True),
        ("git diff; npm test", f"@@ -1 +1 @@\n-a\n+b\nFAIL a.test.js\n    {MISSING}", True),
        ("sed -i s/a/b/ a.js && npm test", f"Error: {MISSING}", None),
        ("npm test 2>&1 | grep -e Error -e FAIL", f"Error: {MISSING}", False),
        ("python a.py", f'app.BuildError: gave up (Caused by LoadError("{MISSING}"))', True),
        ("npm test", "Line |\n   2 |  npm test\n     | Cannot find\n     | module left-pad", True),
        ("./gradlew build", f"> Could not build\n   > {MISSING}", True),
        ("app", r'{"error": "Cannot find module \"left-pad\""}', True),
        ("cargo run", f'Error: Error("{MISSING}")', True),
        ("gh pr create --fill", f"pull request create failed: {MISSING}", True),
    ],
)
def test_an_error_is_found(command, output, failed):
    assert brings_note(MISSING, command, output, failed)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("Get-Content notes.md | Select-Object -First 50", f"Error: {MISSING}"),
        ("Get-ChildItem -Recurse | Select-String left-pad", f"Error: {MISSING}"),
        ('set -e; ls | while read f; do cat "$f"; done', f"Error: {MISSING}"),
        ("git commit -F message && git push | tail", f"[main 1a2b3c4] Fix {MISSING}"),
        ("git log --oneline; npm test", f"1a2b3c4 Fix {MISSING}"),
        ("gh pr view 3 --comments", f"Error: {MISSING}"),
        ("git log -1; npm test", f"commit 1a\nDate:   today\n\n    Fix Error: {MISSING}\nok"),
        ("git diff; npm test", f"@@ -1 +1 @@\n-a\n+Error: {MISSING}\nok"),
        ("npm test | tail", f'  const error = new Error("{MISSING}")'),
    ],
)
def test_a_mention_of_an_error_is_not_found(command, output):
    assert not brings_note(MISSING, command, output, False)


def test_the_reminder_keeps_no_password_that_an_error_repeats():
    line = "deploy: error: unrecognized arguments: --db-password hunter2"
    assert trigger_for(line) == "deploy: error: unrecognized arguments:"


@pytest.mark.parametrize("path", ["/c:/src/app", "/c/src/app"])
def test_cursors_and_git_bashs_paths_on_windows(monkeypatch, path):
    monkeypatch.setattr(sys, "platform", "win32")
    assert native_path(path) == r"C:\src\app"
