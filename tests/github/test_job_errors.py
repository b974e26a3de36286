import pytest

from gitjournal.records.text import mentioned_in
from tests.github.runner import assert_inert, pull_request_event
from tests.github.stand_in import BAD_GATEWAY, RATE_LIMITED, TOKEN, job
from tests.github.test_recall_mode import Shop
from tests.harness import git

ERROR = "ModuleNotFoundError: No module named 'mpmath'"


def step(*output, minute=5):
    lines = [
        "##[group]Run make test",
        '\x1b[36;1mmake test || echo "error: cannot test"\x1b[0m',
        "##[endgroup]",
        *output,
        "##[error]Process completed with exit code 1.",
    ]
    return "".join(f"2026-01-05T10:{minute:02}:00.1234567Z {line}\r\n" for line in lines)


@pytest.fixture
def fail(github, runner, alice):
    """Reports a run that failed with this log, and returns the step's report and the flag's text."""

    def fail(log, **details):
        github.jobs = [job("test", "failure", "make test") | {"id": 1}]
        github.jobs[0]["steps"][-1]["started_at"] = "2026-01-05T10:05:00Z"
        github.logs = {} if log is None else {1: f"\ufeff{log}".encode()}
        report = runner.flag("failure", **details)
        alice.sync()
        return report, alice.get(report.outputs["flag-id"])["content"]

    return fail


@pytest.mark.parametrize("redirects", [True, False])
def test_a_flag_quotes_the_failed_steps_error(github, fail, redirects):
    github.redirects_logs = redirects
    tolerated, later = step("OSError: lint is down", minute=1), step("OSError: no report", minute=6)
    report, text = fail(tolerated + step("collecting", f"\x1b[31m{ERROR}\x1b[0m", "1 failed") + later)
    assert text.endswith(f"Speed up checkout\n```\n{ERROR}\n```")
    assert report.commands == []


def test_the_token_does_not_follow_the_redirect(github, fail):
    fail(step(ERROR))
    assert github.log_credentials == [None]


def test_a_missing_log_does_not_stop_the_flag(fail):
    report, text = fail(None)
    assert text.endswith("Speed up checkout")
    assert report.commands[0].startswith("::warning::Could not read the job's log")


def test_the_error_at_the_end_of_a_huge_log_is_found(fail):
    assert ERROR in fail(step(*["x" * 1000] * 10_000, ERROR))[1]


def test_secrets_are_masked(fail):
    secret = "ghp_" + "aB3dE5fG7hJ9" * 3
    _, text = fail(step(f"error: cannot sign in with {secret} or {TOKEN}"))
    assert "error: cannot sign in with [redacted] or [redacted]" in text


def test_a_log_is_bounded_text(fail):
    lines = [f"error: ``` @everyone <img src=x> #12 {number} {'x' * 900}" for number in range(9)]
    report, text = fail(step(*lines))
    assert_inert(text)
    assert_inert(report.summary)
    assert (mentioned_in(text), len(text) < 1_200) == ([], True)


def test_a_second_report_of_a_run_changes_nothing(fail):
    _, text = fail(step("- error: cannot start"))
    report, second_text = fail(None)
    assert (report.outputs["result"], second_text) == ("unchanged", text)


def test_the_matching_entry_is_named_but_not_in_the_summary(alice, fail):
    entry_id = alice.add("Install the maths extra.", when_error=["No module named mpmath"])
    alice.sync()
    report, text = fail(step(ERROR))
    assert text.endswith(f"See entry {entry_id}: `Install the maths extra.`")
    assert "maths" not in report.summary


def test_an_entry_that_is_rated_wrong_is_not_named(alice, fail):
    alice.run("rate", alice.add("Install the maths extra.", when_error=["No module named mpmath"]), "wrong")
    alice.sync()
    assert "See" not in fail(step(ERROR))[1]


def test_an_open_flag_does_not_name_itself(fail):
    fail(step(ERROR))
    assert "See" not in fail(step(ERROR), run=11)[1]


def test_a_resolved_flag_with_the_same_error_is_named(alice, fail):
    flag_id = fail(step(ERROR))[0].outputs["flag-id"]
    alice.run("resolve", flag_id, "Pinned sympy.")
    alice.sync()
    assert "See" not in fail(step(ERROR.replace("mpmath", "yaml")), run=11)[1]
    _, text = fail(step(ERROR), run=12, on="topic")
    assert text.endswith(f"See flag {flag_id}, which had this error and was resolved: `Pinned sympy.`")


def test_only_this_repositorys_entries_are_named(team, alice, fail):
    shop, blog = Shop(team), team.folder / "blog"
    git(team.folder, "init", "--quiet", blog)
    for folder in (shop.path, blog):
        git(folder, "remote", "add", "origin", f"git@work-alias:acme/{folder.name}.git")
        alice.run("add", f"Fix for the {folder.name}.", "--when-error", "No module named mpmath", cwd=folder)
    alice.sync()
    _, text = fail(step(ERROR), env={"GITHUB_SHA": git(shop.path, "rev-parse", "HEAD")})
    assert ("Fix for the shop." in text, "blog" in text) == (True, False)


@pytest.mark.parametrize(
    ("answer", "is_quoted"),
    [
        ((200, {"private": True}, {}), True),
        ((404, {"message": "Not Found"}, {}), True),
        ((200, {"private": False}, {}), False),
        (BAD_GATEWAY, False),
        (RATE_LIMITED, False),
    ],
)
def test_a_private_log_is_quoted_only_in_a_private_journal(team, github, runner, answer, is_quoted):
    git(team.folder, "clone", "--quiet", "--bare", team.remote, "acme/memory.git")
    github.errors["/repos/acme/memory"] = answer
    github.jobs, github.logs = [job("test", "failure") | {"id": 1}], {1: step(ERROR).encode()}
    report = runner.flag("failure", journal=f"{github.url}/acme/memory.git")
    assert (report.outputs["result"], ERROR in report.summary) == ("flagged", is_quoted)


def test_an_outsiders_log_is_not_read(github, runner):
    github.jobs, github.logs = [job("test", "failure") | {"id": 1}], {1: step(ERROR).encode()}
    event = pull_request_event(source="fork/shop")
    report = runner.flag("failure", event, env={"GITHUB_EVENT_NAME": "pull_request_target"})
    assert (report.outputs["result"], github.log_credentials) == ("unchanged", [])
