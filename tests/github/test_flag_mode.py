import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gitjournal.github import api, scratch
from tests.github import stand_in
from tests.github.runner import COMMIT, MARKUP, REPOSITORY, assert_inert, pull_request_event, push_event
from tests.github.stand_in import TOKEN, job
from tests.harness import bare_remote, git, run
from tests.loopback import http_remote, program, stalled_remote


def flags(developer, status="open"):
    developer.sync()
    return developer.call("team_list_flags", status=status)["flags"]


def head(team):
    return git(team.remote, "rev-parse", "journal")


def results(*reports):
    return [report.outputs["result"] for report in reports]


def test_a_failure_is_flagged_until_the_next_success(team, github, runner, bob):
    github.jobs = [job(f"shard {n}", "success") for n in range(120)]
    github.jobs += [
        job("test (3.12)", "failure", "pytest"),
        job("lint", None, "ruff"),
        job("docs", "skipped"),
    ]
    passed = runner.flag("success,failure")
    (flag,) = flags(bob)
    assert (passed.outputs, passed.commands) == ({"result": "flagged", "flag-id": str(flag["id"])}, [])
    assert flag["message"] == (
        "CI failed on main in acme/shop.\n- lint: ruff\n- test (3.12): pytest\nCommit c0ffee1: Speed up checkout"
    )
    assert (flag["flag_type"], flag["target_user"], flag["author"]) == ("blocker", "Bob", "GitHub Actions")
    assert flag["link"] == f"{github.url}/acme/shop/actions/runs/10"
    before = head(team)

    assert results(runner.flag("success, skipped", run=11)) == ["resolved"]
    assert git(team.remote, "rev-parse", "journal~1") == before
    assert flags(bob) == []
    assert bob.get(flag["id"])["resolution"].startswith("CI passed on main at c0ffee1")
    assert results(runner.flag("failure", run=12)) == ["flagged"]
    assert len(flags(bob, "all")) == 2
    bob.assert_healthy()


def test_each_workflow_has_one_flag_per_branch(github, runner, alice):
    reports = [
        runner.flag("failure"),
        runner.flag("failure"),
        runner.flag("failure", attempt=2),
        runner.flag("timed_out", push_event(name="Carol"), run=11),
        runner.flag("failure", run=12, on="topic", flag_type="FYI", target="@dan"),
        runner.flag("failure", run=13, workflow="Nightly"),
    ]
    assert results(*reports) == ["flagged", "unchanged", "updated", "updated", "flagged", "flagged"]
    assert sorted((flag["link"][-2:], flag["flag_type"], flag["target_user"]) for flag in flags(alice)) == [
        ("11", "blocker", "Carol"),
        ("12", "fyi", "dan"),
        ("13", "blocker", "Bob"),
    ]


def test_runs_that_change_no_flag_make_no_commit(team, github, runner):
    def unchanged(*arguments, **details):
        before = head(team)
        assert (results(runner.flag(*arguments, **details)), head(team)) == (["unchanged"], before)

    unchanged("success")
    unchanged("cancelled")
    runner.flag("failure", run=20)
    unchanged("success,cancelled", run=21)
    unchanged("success", run=19)
    unchanged("success", run=20)
    unchanged("failure", run=19)
    runner.flag("success", run=22)
    unchanged("failure", run=21)
    green = {"head_branch": "main", "conclusion": "success"}
    github.runs = [green | {"id": 24, "head_repository": {"full_name": REPOSITORY}}]
    github.runs += [green | {"id": 30, "head_repository": {"full_name": "fork/shop"}}]
    unchanged("failure", run=23)
    assert results(runner.flag("failure", run=25)) == ["flagged"]


def cancelled_job(number, minutes):
    times = {"started_at": "2026-01-05T10:00:00Z", "completed_at": f"2026-01-05T10:{minutes:02}:00Z"}
    return job(f"shard {number}", "cancelled") | {"id": number} | times


def test_a_cancelled_job_is_a_failure_only_if_it_timed_out(github, runner, alice):
    github.jobs = [cancelled_job(0, 30), *(cancelled_job(number, 2) for number in range(1, 40))]
    github.annotations = {0: ["The operation was canceled."]}
    assert results(runner.flag("success,cancelled")) == ["unchanged"]
    assert len(github.requests) == 21

    github.annotations[0].append("The job has exceeded the maximum execution time of 30m0s")
    assert results(runner.flag("success,cancelled")) == ["flagged"]
    assert flags(alice)[0]["message"].splitlines()[1:-1] == ["- shard 0: timed out"]


def test_a_cancelled_run_names_the_permission_that_would_show_a_timeout(github, runner):
    github.jobs, github.annotations = [cancelled_job(1, 30)], None
    report = runner.flag("cancelled")
    assert (results(report), "`checks: read`" in report.commands[0]) == (["unchanged"], True)


def test_a_failure_in_a_merge_queue_passes_no_flag(team, runner):
    branch, before = f"gh-readonly-queue/main/pr-7-{COMMIT}", head(team)
    watched = {"workflow_run": {"id": 30, "conclusion": "failure", "head_branch": branch}}
    reports = runner.flag("failure", {"merge_group": {}}, on=branch), runner.flag("", watched)
    assert (results(*reports), head(team)) == (["unchanged", "unchanged"], before)


def test_dependabot_writes_if_it_may(runner):
    dependabot = {"env": {"GITHUB_ACTOR": "dependabot[bot]"}}
    assert results(runner.flag("failure", pull_request_event(), **dependabot)) == ["flagged"]


def test_dependabot_does_not_fail_for_a_missing_secret(github, runner):
    dependabot = {"env": {"GITHUB_ACTOR": "dependabot[bot]"}}
    github.passwords = {"x-access-token": "a-secret-that-the-run-was-not-given"}
    for event, mode in (
        (push_event(), "flag"),
        (pull_request_event(), "flag"),
        (pull_request_event(), "recall"),
    ):
        report = runner.run(event, mode=mode, status="failure", **dependabot)
        assert (results(report), report.has_failed) == (["read-only"], False)
        assert "Dependabot" in report.commands[-1]
        assert runner.run(event, mode=mode, status="failure").has_failed


def test_a_flag_that_a_person_closed_comes_back_only_for_a_later_run(runner, alice):
    for number, close in ((10, alice.journal.resolve), (11, alice.delete)):
        assert results(runner.flag("failure", run=number)) == ["flagged"]
        close(flags(alice)[0]["id"])
        alice.sync()
        assert results(runner.flag("failure", run=number)) == ["unchanged"]


def test_a_job_that_loses_the_race_decides_again(team, github, runner, alice):
    def rival():
        github.jobs = [job("windows", None, "pytest")]
        runner.flag("failure")

    github.jobs, github.before_push = [job("linux", None, "pytest")], [rival]
    assert results(runner.flag("failure")) == ["updated"]
    (flag,) = flags(alice)
    assert "- linux: pytest\n- windows: pytest" in flag["message"]
    assert git(team.remote, "rev-list", "--merges", "journal") == ""


def test_a_green_matrix_job_does_not_hide_its_failing_sibling(runner, alice):
    runner.flag("failure")
    assert results(runner.flag("success", run=11), runner.flag("failure", run=11)) == ["resolved", "flagged"]
    assert len(flags(alice)) == 1


def completed(number, conclusion, source=REPOSITORY, branch="main"):
    told = {"id": number, "name": "Deploy by bob", "run_attempt": 1, "conclusion": conclusion}
    told |= {"head_branch": branch, "head_sha": COMMIT, "head_repository": {"full_name": source}}
    return {"workflow": {"name": "CI"}, "workflow_run": told | push_event() | {"actor": {"login": "bob-gh"}}}


@pytest.mark.parametrize(("permission", "result"), [("read", "unchanged"), ("write", "flagged")])
def test_a_forks_failure_is_flagged_only_for_a_teammate(github, runner, permission, result):
    github.permissions["bob-gh"] = permission
    assert results(runner.flag("", completed(30, "failure", "fork/shop"))) == [result]


@pytest.mark.parametrize(
    ("refs", "open_flags"),
    [
        (["heads/main", "heads/fix-2"], 0),
        (["heads/main", "heads/fix"], 1),
        (["heads/main", "tags/fix"], 1),
        ([], 1),
    ],
)
def test_a_success_resolves_the_flag_of_a_branch_known_to_be_deleted(github, runner, alice, refs, open_flags):
    runner.flag("", completed(30, "failure", branch="fix"))
    github.refs = [f"refs/{ref}" for ref in refs]
    runner.flag("", completed(31, "success"))
    assert len(flags(alice)) == open_flags


def test_a_workflow_run_on_a_forks_main_does_not_resolve_our_flag(runner, alice):
    runner.flag("", completed(30, "failure", REPOSITORY), workflow="Flags")
    assert results(runner.flag("", completed(31, "success", "fork/shop"))) == ["unchanged"]
    assert flags(alice)[0]["message"].startswith("CI failed on main in")
    assert results(runner.flag("success", run=32)) == ["resolved"]


def test_a_pull_requests_failure_goes_to_the_member_who_wrote_its_head(github, runner, alice):
    members = "members:\n- {name: Robert, login: bob-gh}\n"
    alice.commit({"gitjournal.yaml": f"format: 1\nflag_vocabulary: [red]\n{members}"})
    alice.git("push", "--quiet")
    written = {"author": {"name": "rb", "email": "rb@example.com"}}
    github.commits["a" * 40] = {"commit": written, "author": {"login": "Bob-GH"}}
    event = pull_request_event(head="a" * 40, author="carol")
    assert "Allowed: red" in runner.run(event, status="failure").commands[0]
    runner.flag("failure", event, flag_type="red")
    (flag,) = flags(alice)
    assert flag["target_user"] == "Robert"
    assert flag["message"] == "CI failed on topic in acme/shop.\nCommit aaaaaaa: A change"


@pytest.mark.parametrize(
    ("error", "requests"),
    [("FORBIDDEN", 2), ("RATE_LIMITED", 1), ("THROTTLED", 1), ("BAD_GATEWAY", 3)],
)
def test_the_flag_is_passed_when_the_api_fails(github, runner, alice, error, requests):
    github.errors["GET"] = getattr(stand_in, error)
    report = runner.flag("failure")
    assert report.commands[0].startswith("::warning::Could not list")
    assert len(github.requests) == requests
    assert flags(alice)[0]["message"] == "CI failed on main in acme/shop.\nCommit c0ffee1: Speed up checkout"


def test_the_flag_is_passed_when_the_api_never_answers(runner, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 1)
    with stalled_remote() as stall:
        report = runner.flag("failure", env={"GITHUB_API_URL": stall.url()})
    assert results(report) == ["flagged"]
    assert "did not answer" in report.commands[0]


def test_a_read_only_token_gives_a_warning(team, github, runner):
    github.read_only, before = ["x-access-token"], head(team)
    report = runner.flag("failure", pull_request_event(source="fork/shop"), target="bob")
    assert (results(report), head(team)) == (["read-only"], before)
    assert report.commands[0].startswith("::warning::The journal was not updated")


def test_a_journal_in_another_repository_is_reached_with_its_own_token(team, github, runner):
    carol = team.join("Carol", bare_remote(team.folder / "acme" / "memory.git"))
    github.passwords["x-access-token"], journal = "the-journals-token", f"{github.url}/acme/memory.git"
    assert "was denied" in runner.run(push_event(), status="failure", journal=journal).commands[0]
    assert runner.flag("failure", journal=journal, token="the-journals-token").commands == []
    assert len(flags(carol)) == 1
    assert not [name for name in os.environ if name.startswith("GIT_CONFIG_VALUE")]


def test_the_token_is_not_given_to_another_server(team, runner):
    with http_remote(team.remote, {"x-access-token": TOKEN}) as elsewhere:
        report = runner.run(push_event(), status="failure", journal=elsewhere)
    assert report.has_failed
    assert "was denied" in report.commands[0]


def test_the_commit_is_signed_where_git_is_set_up_to_sign(team, runner, tmp_path):
    subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    for setting in (("gpg.format", "ssh"), ("user.signingKey", tmp_path / "key"), ("commit.gpgSign", "true")):
        git(tmp_path, "config", "--global", *setting)
    assert runner.flag("failure").commands == []
    assert "BEGIN SSH SIGNATURE" in git(team.remote, "cat-file", "commit", "journal")


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"mode": "flags"}, "Did you mean flag?"),
        ({"status": ""}, "`status` is needed"),
        ({"status": "red\n::error::x"}, "Unknown status"),
        ({"branch": "memory"}, "has no branch 'memory'"),
        ({"journal": "http://me:hunter2@127.0.0.1/x.git"}, "holds a password"),
        ({"mode": "check"}, "needs a pull request"),
        ({"env": {"GITHUB_RUN_ID": ""}}, "GITHUB_RUN_ID is not set"),
    ],
)
def test_a_wrong_input_fails_the_step_with_its_cause(runner, details, cause):
    report = runner.run(push_event(), **{"status": "failure"} | details)
    assert report.has_failed
    (line,) = report.commands
    assert cause in line
    assert "\n" not in line
    assert "hunter2" not in line


@pytest.fixture
def action_run(request, github, runner, alice, tmp_path):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    github.jobs = [job(MARKUP, "failure", f"login {secret}")]
    files = {"GITHUB_OUTPUT": tmp_path / "outputs", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    variables = runner.variables(push_event(f"Use {secret}", MARKUP), on="$(id)", status="failure")
    done = run("action", env=variables | files | getattr(request, "param", {}))
    (flag,) = flags(alice)
    summary = files["GITHUB_STEP_SUMMARY"].read_text("utf-8")
    return SimpleNamespace(secret=secret, files=files, done=done, flag=flag, summary=summary)


def test_the_command_writes_its_outputs(action_run):
    done, files, flag = action_run.done, action_run.files, action_run.flag
    assert done.stdout == files["GITHUB_OUTPUT"].read_text() == f"result=flagged\nflag-id={flag['id']}\n"


def test_the_command_keeps_names_as_text(action_run):
    flag, summary = action_run.flag, action_run.summary
    assert flag["message"].startswith("CI failed on $(id) in")
    assert_inert(summary)


def test_the_command_redacts_secrets(team, action_run):
    done, secret, summary = action_run.done, action_run.secret, action_run.summary
    written = git(team.remote, "log", "--patch", "journal") + summary + done.stderr
    assert "Use [redacted]" in written
    assert secret not in written
    assert TOKEN not in written


@pytest.mark.parametrize("action_run", [{"PYTHONPROFILEIMPORTTIME": "1"}], indirect=True)
def test_the_command_imports_no_slow_library(action_run):
    done = action_run.done
    assert not [name for name in ("numpy", "whoosh", "model2vec", "mcp") if f" {name}\n" in done.stderr]


def test_other_commands_do_not_import_pygithub(alice):
    imported = alice.run("flags", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " gitjournal.operations.flags\n" in imported
    registry = [sys.executable, "-X", "importtime", "-c", "import gitjournal.registry.tools"]
    imported += subprocess.run(registry, capture_output=True, text=True, check=True).stderr
    assert " gitjournal.registry.tools\n" in imported
    assert " github\n" not in imported


def test_flags_in_overflow_folders_are_still_found(runner, alice, monkeypatch):
    monkeypatch.setattr("gitjournal.records.paths.MAX_FLAT", 1)
    ids = [int(runner.flag("failure", on=branch).outputs["flag-id"]) for branch in ("main", "topic")]
    alice.sync()
    assert [alice.file(flag_id).parent.name for flag_id in ids] == ["undated", f"{ids[1] % 100:02}"]
    assert results(runner.flag("failure", on="topic", run=11)) == ["updated"]
    alice.sync(), alice.delete(ids[0]), alice.delete(ids[1]), alice.sync()
    assert results(runner.flag("failure"), runner.flag("failure", on="topic")) == ["unchanged"] * 2


def test_a_branch_that_is_renamed_during_the_job_is_not_put_back(team, runner, monkeypatch):
    commit = scratch.store_commit

    def rename_first(*arguments, **options):
        git(team.remote, "branch", "--move", "journal", "memory")
        return commit(*arguments, **options)

    monkeypatch.setattr(scratch, "store_commit", rename_first)
    assert "The branch is gone" in runner.run(push_event(), mode="flag", status="failure").commands[0]
    assert git(team.remote, "for-each-ref", "--format=%(refname:short)") == "memory"
