import subprocess
import sys

import pytest

import gitjournal
from tests.harness import run

HEAVY = {
    *("ast_grep_py", "asyncio", "github", "huggingface_hub", "mcp", "model2vec", "onnxruntime", "psutil"),
    *("pydantic", "rich", "watchfiles", "gitjournal.journal.repair", "gitjournal.search.cjk_grammar"),
}


def test_a_failure_exits_1_with_a_json_answer(alice):
    assert alice.json("show", "999", status=1)["code"] == "RESOURCE_NOT_FOUND"


def test_a_usage_error_exits_2(alice):
    assert "Usage:" in alice.run("add", status=2).stderr


def test_the_version_is_printed():
    assert run("--version").stdout == f"gitjournal {gitjournal.__version__}\n"


def imported_by(developer, *arguments, model=""):
    """The modules that a command imports when it works alone."""
    timings = developer.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": 1, "GITJOURNAL_MODEL": model}).stderr
    return {line.rpartition("|")[2].strip() for line in timings.splitlines()}


def test_printing_the_version_imports_no_library_but_click(alice):
    imported = imported_by(alice, "--version")
    assert "click" in imported
    assert not imported & {"dulwich", "filelock", "sqlite3", "yaml", *HEAVY}


@pytest.mark.parametrize("command", ["flags", "briefing", "recent"])
def test_reading_commands_import_nothing_heavy(alice, command):
    alice.flag("x")
    imported = imported_by(alice, command)
    assert "sqlite3" in imported
    assert not imported & {"numpy", "model2vec_rs", "whoosh", *HEAVY}


def test_a_search_with_a_stored_model_imports_no_client_of_the_hub(alice, model_folder):
    alice.add("The cache leaks memory")
    alice.run("search", "leak", env={"GITJOURNAL_MODEL": model_folder})
    imported = imported_by(alice, "search", "leak", model=model_folder)
    assert "model2vec_rs" in imported
    assert not imported & HEAVY


def test_a_script_that_never_closes_its_journal_ends_quietly(alice):
    alice.add("Packed")
    alice.git("gc", "--quiet")
    script = "import gitjournal, sys; j = gitjournal.Journal(sys.argv[1], model='off'); j.add('New')"
    ended = subprocess.run(
        [sys.executable, "-c", script, alice.path], capture_output=True, text=True, check=True
    )
    assert ended.stderr == ""


def test_the_package_exports_only_the_public_api():
    assert gitjournal.__all__ == ["Journal", "JournalError", "__version__"]
