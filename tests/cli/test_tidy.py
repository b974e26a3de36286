"""`gitjournal tidy` in a pipe, at a terminal, and in the manual's workflow."""

import os
import re
import select
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.codebase.checkouts import code  # noqa: F401
from tests.harness import GITJOURNAL, eventually, git
from tests.loopback import program

MANUAL = Path(__file__).parents[2] / "docs" / "teamwork.md"


def walk(developer, keys):
    """Runs it on a terminal, and presses each key once it is asked for. Gives the screen."""
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    variables = os.environ | {"GITJOURNAL_MODEL": "off"} | developer.env
    screen = bytearray()

    def read():
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return screen

    def is_asked(times):
        # What is typed before the terminal is raw gets discarded.
        return read().count(b" quit") == times and not termios.tcgetattr(theirs)[3] & termios.ICANON

    process = subprocess.Popen(
        [*GITJOURNAL, "tidy"], stdin=theirs, stdout=theirs, stderr=theirs, env=variables
    )
    try:
        for times, key in enumerate(keys, 1):
            eventually(lambda times=times: is_asked(times))
            os.write(ours, key.encode())
        eventually(lambda: read() and process.poll() is not None)
        assert process.returncode == 0, screen.decode()
        return read().decode()
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def overdue(developer, *texts):
    return [developer.add(text, entry_type="todo", due=f"202{at}-01-01") for at, text in enumerate(texts)]


def remaining_findings(developer):
    return [finding["ids"] for finding in developer.json("tidy")["findings"]]


def test_at_a_terminal_one_key_settles_dismisses_skips_or_quits(alice):
    cancelled, dismissed, *rest = overdue(alice, "Renew", "Rotate", "Prune", "Upgrade", "Audit")
    screen = walk(alice, "2d\rq")
    assert "[4/5]" in screen
    assert "Audit" not in screen
    assert (alice.get(cancelled)["status"], alice.get(dismissed)["status"]) == ("cancelled", "open")
    assert remaining_findings(alice) == [[todo] for todo in rest]


def test_a_finding_whose_entry_has_just_changed_is_left_for_the_next_run(alice):
    for _ in range(2):
        alice.add("Renew the certificate", entry_type="todo", due="2020-01-01")
    screen = walk(alice, "1s")
    assert "[3/3]" not in screen
    assert "Run it again" in screen


def test_an_empty_journal_has_no_findings(alice):
    assert alice.run("tidy").stdout == "Nothing needs a look.\n"


def test_in_a_pipe_it_lists_commands(alice):
    (todo,) = overdue(alice, "Renew \x1b[2Jthe certificate")
    report = alice.run("tidy", stdin=b"1\n").stdout
    assert report.startswith("1 finding: 1 overdue.\n\noverdue: It was due on 2020-01-01.\n")
    assert f"mark it done: gitjournal todo set {todo} --status done\n" in report
    assert "\x1b" not in report
    assert f"--status done --team {alice.path}" in alice.run("tidy", "--team", alice.path).stdout.replace(
        "'", ""
    )


def test_a_finding_is_dismissed_by_its_key(alice):
    overdue(alice, "Renew")
    key = re.search(r"tidy --dismiss (\S+)", alice.run("tidy").stdout)[1]
    assert alice.run("tidy", "--dismiss", key).stdout == "Dismissed 1 finding.\n"
    assert remaining_findings(alice) == []


def test_an_unknown_kind_lists_the_allowed_kinds(alice):
    assert "Allowed: wrong, contradiction" in alice.run("tidy", "--kind", "rot", status=1).stderr


def workflow():
    return re.search(r"```yaml\n(name: .*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]


def test_the_workflow_passes_actionlint(tmp_path):
    (tmp_path / "tidy.yml").write_text(workflow())
    done = subprocess.run([program("actionlint"), tmp_path / "tidy.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="The workflow runs on Linux.")
def test_the_workflows_summary_holds_stored_text_only_as_code(alice, code, tmp_path):  # noqa: F811
    markup = "```\n# Heading\r<img src=x> [link](https://example.com)\n\n::error::no\u2028**end**"
    code.cite("src/pay.py", content=markup)
    code.commit({"src/pay.py": "</pre>\n"})
    alice.add("One", tags=["a\n# b"])
    alice.add("Two", tags=["A\n# b"])
    (workspace := tmp_path / "workspace").mkdir()
    shutil.copytree(code.root, workspace / "code")
    git(workspace, "clone", "--quiet", alice.path, "journal")
    git(workspace / "journal", "switch", "--quiet", "--create", "journal")
    step = yaml.safe_load(workflow())["jobs"]["tidy"]["steps"][-1]
    variables = {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        "GITHUB_WORKSPACE": str(workspace),
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        cwd=workspace,
        env=os.environ | variables,
        capture_output=True,
    )
    assert (done.returncode, done.stdout) == (0, b""), done.stderr
    assert b"::error" not in done.stderr
    lines = (tmp_path / "summary.md").read_bytes().splitlines()
    assert lines[0] == b"    2 findings: 1 stale, 1 similar_tags."
    assert all(line.startswith(b"    ") for line in lines)
    assert any(b"<img src=x>" in line for line in lines)
