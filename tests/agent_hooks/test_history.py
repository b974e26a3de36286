"""Which commits a hook gives, for a file and for a prompt."""

import os
import sys
import time
from contextlib import nullcontext

import pytest

from tests.agent_hooks.client import Client
from tests.harness import eventually, git

DAY = 86_400
REASON = "\n\nWithout it all workers retried at once and took the gateway down."
RETRY = f"Wait with jitter{REASON}"
LINES = "".join(f"step_{n} = {n}\n" for n in range(1, 31))


@pytest.fixture
def commit(code, monkeypatch):
    def commit(message, files=None, *, days_ago=0, author="A <a@example.com>"):
        for name, text in (files or {}).items():
            code.write(name, text)
        code.git("add", "--all")
        with monkeypatch.context() as patch:
            date = f"{int(time.time()) - days_ago * DAY} +0000"
            patch.setenv("GIT_COMMITTER_DATE", date)
            code.git("commit", "--allow-empty", "--message", message, "--date", date, "--author", author)
        return code.git("rev-parse", "HEAD")[:10]

    commit("Work", {"retry.py": LINES}, days_ago=900)
    return commit


@pytest.fixture
def long_history(code, commit):
    empty = "commit refs/heads/main\ncommitter A <a@example.com> 1700000000 +0000\ndata 4\nwip\n"
    git(code.root, "fast-import", "--quiet", stdin=f"{empty}from refs/heads/main^0\n{empty * 5_100}")


def changed(*numbers):
    lines = LINES.splitlines(keepends=True)
    return {"retry.py": "".join(f"wait({n})\n" if n in numbers else line for n, line in enumerate(lines, 1))}


def test_an_edit_brings_the_commit_that_wrote_its_lines_before_a_newer_one_beside_them(client, commit):
    culprit = commit(RETRY, changed(10), days_ago=200)
    beside = commit(f"Wait once more{REASON}", changed(10, 11))
    shown = client.edit("retry.py", "wait(10)", "pass")
    assert (culprit in shown, beside in shown) == (True, False)


def test_an_insertion_brings_the_commit_that_wrote_the_lines_around_it(client, commit):
    culprit = commit(RETRY, changed(10))
    assert client.edit("retry.py", "step_20 = 20\n", "step_20 = 20\ncheck()\n") == ""
    assert culprit in client.edit("retry.py", "step_11 = 11\n", "step_11 = 11\nverify()\n")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow only Unicode names.")
@pytest.mark.parametrize("has_server", [True, False])
def test_a_file_whose_name_is_not_utf_8_brings_its_commit_and_notes(client, code, commit, has_server):
    name = os.fsdecode(b"src/caf\xe9.py")
    culprit = commit(RETRY, {name: LINES})
    code.cite("src/", content="Amounts here are in cents.")
    with client.server() if has_server else nullcontext():
        assert "in cents" in client.read(name)
        assert culprit in client.edit(name, "step_9 = 9", "pass")


def test_a_new_test_does_not_bring_the_commit_of_the_one_beside_it(client, commit):
    commit(RETRY, {"tests/test_retry.py": LINES})
    assert client.edit("tests/test_retry.py", "step_11 = 11\n", "step_11 = 11\nverify()\n") == ""


def test_a_read_brings_a_commit_only_if_it_wrote_most_of_the_lines(client, commit):
    culprit = commit(RETRY, changed(10, 11))
    assert client.read("retry.py") == client.read("retry.py", offset=5, limit=15) == ""
    assert culprit in client.read("retry.py", offset=10, limit=3)


@pytest.mark.parametrize(
    ("message", "other_files", "days_ago"),
    [(RETRY, 0, 400), ("wip", 0, 0), (f"Reformat{REASON}", 0, 0), (RETRY, 70, 0), ("Wait a little", 0, 100)],
    ids=["old", "trivial", "formatting", "bulk", "terse and no longer new"],
)
def test_an_ordinary_edit_brings_nothing(client, commit, message, other_files, days_ago):
    commit(message, changed(10) | {f"{n}.py": "x\n" for n in range(other_files)}, days_ago=days_ago)
    commit("Work")
    assert client.edit("retry.py", "wait(10)", "pass") == ""


@pytest.mark.parametrize("is_own", [True, False])
def test_only_the_users_own_commits_of_this_session_are_left_out(client, code, commit, is_own):
    assert client.read("retry.py") == ""
    code.git("config", "user.name", "Yan"), code.git("config", "user.email", "yan@example.com")
    commit(
        RETRY, changed(10), days_ago=-1, author="Yan <yan@example.com>" if is_own else "Zoe <zoe@example.com>"
    )
    assert bool(client.edit("retry.py", "wait(10)", "pass")) != is_own


@pytest.mark.parametrize("has_server", [True, False])
def test_in_a_long_history_the_commit_comes_in_the_same_hook(client, long_history, commit, has_server):
    culprit = commit(RETRY, changed(10))
    with client.server() if has_server else nullcontext():
        assert culprit in client.edit("retry.py", "wait(10)", "pass")


@pytest.mark.parametrize("has_server", [True, False])
def test_in_a_long_history_a_read_brings_the_commit_in_the_same_hook(
    client, long_history, commit, has_server
):
    culprit = commit(RETRY, changed(10, 11))
    with client.server() if has_server else nullcontext():
        assert culprit in client.read("retry.py", offset=10, limit=2)


def test_a_read_finds_the_commit_of_lines_that_an_uncommitted_edit_has_moved(client, code, commit):
    culprit = commit(RETRY, changed(10, 11))
    code.write("retry.py", "new = 1\n" * 5 + changed(10, 11)["retry.py"])
    assert client.read("retry.py", offset=10, limit=2) == ""
    assert culprit in client.read("retry.py", offset=15, limit=2)


def test_reading_a_file_brings_its_revert_until_the_change_is_put_back(client, code, commit):
    commit(RETRY, changed(10), days_ago=20)
    commit("Work", changed(10, 25), days_ago=15)
    revert = commit("Stop the delays in checkout", changed(25), days_ago=10)
    shown = client.read("retry.py")
    assert (f"reverted by {revert}" in shown, "Wait with jitter" in shown) == (True, True)
    commit("Second try", changed(10, 25))
    assert Client(client.developer, code.root, session="two").read("retry.py") == ""


@pytest.mark.parametrize("is_discarded", [False, True])
def test_a_later_file_brings_its_revert_unless_a_merge_discarded_it(client, code, commit, is_discarded):
    def has_stored_year():
        files = client.developer.home.rglob("commits-*.sqlite*")
        return any(b'{"now": ' in file.read_bytes() for file in files)

    tried = commit(RETRY, changed(10) | {"other.py": "x = 1\n"}, days_ago=20)
    code.git("checkout", "-b", "side")
    revert = commit(f'Revert "Wait with jitter"\n\nThis reverts commit {tried}.', changed(), days_ago=10)
    code.git("checkout", "main")
    code.git("merge", "--no-edit", *(("--no-ff", "--strategy=ours") if is_discarded else ()), "side")
    with client.server():
        client.read("other.py")
        eventually(has_stored_year)
        assert (revert in client.read("retry.py")) != is_discarded


def test_a_revert_within_one_pull_request_is_not_shown(client, code, commit):
    code.git("checkout", "-b", "side")
    tried = commit(RETRY, changed(10))
    commit(f'Revert "Wait with jitter"\n\nThis reverts commit {tried}.', changed())
    commit("Work", changed(25))
    code.git("checkout", "main")
    code.git("merge", "--no-ff", "--no-edit", "side")
    assert client.read("retry.py") == ""


def test_a_prompt_brings_a_commit_for_a_rare_identifier_but_not_a_common_one(client, commit):
    for n in range(6):
        commit(f"Teach run_job about queue {n}{REASON}")
    rare = commit(f"Cap max_backoff at a minute{REASON}")
    assert client.prompt("run_job hangs on Sundays") == ""
    assert rare in client.prompt("max_backoff is ignored on Sundays")


@pytest.mark.parametrize(
    "prompt",
    [
        "add a changelog entry for max_backoff",
        "please rename max_backoff",
        "the gateway is slow when workers start",
        "Login fails\n\n```\nmax_backoff(cap, minute)\n```\nmax_backoff 1.2.0\n  File x, in max_backoff",
    ],
    ids=["changelog", "rename", "common words", "pasted output"],
)
def test_a_chore_or_a_chance_match_brings_no_commit(client, commit, prompt):
    commit(f"Add a changelog entry{REASON}")
    commit(f"Cap max_backoff at a minute{REASON}")
    assert client.prompt(prompt) == ""


@pytest.mark.parametrize("prompt", ["max_backoff is ignored since 8.4", "regression: max_backoff is ignored"])
def test_a_regression_favours_what_changed_since_the_release(client, code, commit, prompt):
    for n in range(6):
        commit(f"Check that max_backoff is not ignored by worker {n}{REASON}")
    code.git("tag", "shop-8_3_0")
    culprit = commit("Read max_backoff lazily")
    code.git("tag", "shop-8_4_0")
    assert client.prompt("max_backoff is ignored") == ""
    assert culprit in client.prompt(prompt)


def test_an_old_reverted_change_comes_with_a_prompt_that_proposes_it_again(client, commit):
    commit("Cache exchange rates in Redis", changed(10), days_ago=800)
    revert = commit("Back to the old way", changed(), days_ago=790)
    commit("Work")
    assert f"reverted by {revert}" in client.prompt("let us cache the exchange rates in Redis")


@pytest.mark.parametrize(
    "purpose", ["for faster checkout (#12)", "for faster checkout under peak load (#12)"]
)
def test_a_reverted_change_comes_with_a_prompt_that_leaves_out_its_purpose(client, commit, purpose):
    commit(f"Raise the pool size to 50 {purpose}", changed(10), days_ago=40)
    revert = commit("Back out #12: database ran out of connections", changed(), days_ago=39)
    assert client.prompt("add a changelog entry for the pool size") == ""
    assert f"reverted by {revert}" in client.prompt("raise the pool size to 50")
