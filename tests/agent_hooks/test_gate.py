import shutil
import sys
from itertools import count

import psutil
import pytest

from tests.agent_hooks.client import Client
from tests.agent_hooks.test_channel import bare_server
from tests.harness import eventually, git

UTC = "All timestamps are stored in UTC."
PARAPHRASE = "which timezone do the dates have?"
RECORD = """# 1. Install with pip

## Decision

We install with pip from the lock file, since the latest version of the Python client breaks the import.
"""
FOREIGN_ISSUE = """Legend overlaps the colour bar in polar plots
When I import the library and draw a polar plot with a legend, the legend covers the colour bar.
It worked before I ran pip install for the latest version. Tight layout makes no difference.
"""


def test_a_server_judges_prompts_with_the_transformer(client, alice, model_folder, transformer_folder):
    alice.add(UTC)
    shutil.copytree(transformer_folder, alice.home / "models" / transformer_folder.name)
    client.env["GITJOURNAL_MODEL"] = model_folder
    assert client.prompt(PARAPHRASE) == ""
    sessions = count()
    with client.server(env={"GITJOURNAL_MODEL": model_folder}):
        eventually(lambda: UTC in client.prompt(PARAPHRASE, session_id=f"session {next(sessions)}"))
        assert client.prompt(FOREIGN_ISSUE) == ""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads which libraries a process has mapped.")
def test_servers_share_one_transformer_and_outlive_the_one_that_loaded_it(
    client, alice, model_folder, transformer_folder, tmp_path
):
    def holders():
        return sum(
            any("onnxruntime" in mapped.path for mapped in psutil.Process(pid).memory_maps()) for pid in pids
        )

    alice.add(UTC)
    shutil.copytree(transformer_folder, alice.home / "models" / transformer_folder.name)
    git(tmp_path, "init", "--quiet", "other")
    other, sessions = Client(alice, tmp_path / "other"), count()
    client.env["GITJOURNAL_MODEL"] = other.env["GITJOURNAL_MODEL"] = model_folder
    with bare_server(client) as (first, _):
        eventually(lambda: UTC in client.prompt(PARAPHRASE, session_id=f"session {next(sessions)}"))
        with bare_server(other) as (second, _):
            pids = [first.pid, second.pid]
            eventually(lambda: UTC in other.prompt(PARAPHRASE, session_id=f"session {next(sessions)}"))
            assert holders() == 1
            first.kill(), first.wait(), pids.remove(first.pid)
            assert UTC in other.prompt(f"And {PARAPHRASE}")
            assert holders() == 1


def test_a_decision_record_meets_the_same_bar_as_a_note(client, code):
    code.write("docs/adr/0001-pip.md", RECORD)
    assert client.prompt(FOREIGN_ISSUE) == ""
    assert "lock file" in client.prompt("can pip install without the lock file?")
