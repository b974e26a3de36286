import pytest

from tests.github import stand_in
from tests.github.runner import MARKUP, assert_inert, pull_request_event
from tests.harness import git

SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
QUEUE = "Orders move to an event queue, so that checkout never waits for invoicing."


@pytest.fixture
def check(team, runner, alice):
    """Commits these files to a pull request's branch, and checks it."""

    def check(*commits, author="bob-gh", base="journal"):
        if alice.git("branch", "--show-current") != "topic":
            alice.sync()
            alice.git("switch", "--quiet", "--create", "topic")
        for files in commits:
            alice.commit(files)
        alice.git("push", "--quiet", "origin", "topic")
        event = pull_request_event(
            git(team.remote, "rev-parse", "journal"), alice.git("rev-parse", "HEAD"), author
        )
        event["pull_request"]["base"]["ref"] = base
        return runner.run(event, mode="check")

    return check


def test_one_comment_describes_the_latest_changes(github, alice, check):
    queue, retries, cache = alice.add(QUEUE), alice.add("Retry 5 times."), alice.add("The cache is per host.")
    edited = alice.file(retries).read_text().replace("5 times", "9 times") + "tags: [ops]\n"
    removed = {alice.file(cache): "deleted: true\n"}
    bystander = {"user": {"login": "carol", "type": "User"}, "body": "Fine."}
    github.comments += [bystander | {"id": 1000 + number} for number in range(110)]
    github.comments[0]["body"] = "<!-- gitjournal check --> What is this?"
    others = [dict(comment) for comment in github.comments]

    report = check(
        {alice.file(retries): edited, **removed, "entries/again.yaml": f"content: {QUEUE} Really."}
    )
    assert (report.outputs, report.commands) == ({"result": "passed"}, [])
    text = github.comments[-1]["body"]
    assert report.summary in text
    assert "1 added, 1 changed, 1 removed" in text
    assert f"is much like entry {queue} by `Alice`" in text
    assert text.count("is much like") == 1
    assert "-Retry 5 times.\n+Retry 9 times." in text
    assert "`tags` is now `ops`" in text
    assert f"**Removed** entry {cache} by `Alice`:\n\n```text\nThe cache is per host." in text

    check({"entries/again.yaml": "content: Something else."})
    check()
    assert github.writes() == ["POST", "PATCH"]
    assert github.comments[:-1] == others
    assert "Something else." in github.comments[-1]["body"]


@pytest.mark.parametrize(
    "text", [QUEUE, "Die Überweisung läuft über die Warteschlange.", "订单改用事件队列，结账不再等待开票。"]
)
def test_a_duplicate_is_found_among_many_entries_with_some_of_its_words(alice, check, text):
    alice.commit({f"entries/{number}.yaml": f"content: Orders wait, case {number}." for number in range(30)})
    original = alice.add(text)
    summary = check({"entries/again.yaml": f"content: {text.upper()}"}).summary
    assert summary.count("is much like") == summary.count(f"is much like entry {original} ") == 1


def test_a_duplicate_is_found_in_a_utf16_file(alice, check):
    alice.commit({"entries/first.yaml": f"content: {QUEUE}".encode("utf-16")})
    assert "is much like" in check({"entries/again.yaml": f"content: {QUEUE}"}).summary


@pytest.mark.parametrize("ending", ["archived", "superseded", "purged"])
def test_an_entry_that_no_longer_counts_is_no_duplicate(alice, check, ending):
    original = alice.add(QUEUE)
    file, text = alice.file(original), alice.file(original).read_text()
    if ending == "archived":
        alice.commit({file: text + "archived: true\n"})
    elif ending == "superseded":
        alice.add("Invoices are written at once.", supersedes=original)
    else:
        alice.sync()
        alice.operate("purge", entry_id=original)
        alice.commit({file: text})
        alice.git("config", "core.hooksPath", "no-hooks")
        alice.git("push", "--quiet")
        alice.git("switch", "--quiet", "--create", "topic")
    assert "is much like" not in check({"entries/again.yaml": f"content: {QUEUE}"}).summary


def test_problems_are_annotated_at_their_location(github, check):
    report = check(
        {"entries/once.yaml": f"content: Use {SECRET}\n"},
        {
            "entries/once.yaml": "content: Use the vault.\n",
            "entries/a,b.yaml": "content: fine\ntimestamp: soon\n",
            "entries/key.yaml": f"tags: [ci]\ncontent: |\n  Sign in with\n  {SECRET}\n",
            "gitjournal.yaml": "name: team\n",
        },
    )
    assert (report.has_failed, report.outputs) == (True, {"result": "failed"})
    assert [line.split("::")[1] for line in report.commands] == [
        "error file=entries/a%2Cb.yaml,line=2",
        "error file=entries/key.yaml,line=4",
        "error file=gitjournal.yaml",
        "error file=entries/once.yaml",
    ]
    assert "a GitHub token" in report.commands[1]
    assert SECRET not in str(report) + github.comments[0]["body"]


@pytest.fixture
def oversized_comment(github, alice, check):
    quoted = MARKUP.replace("\n", r"\n")
    marked = f'author: "{quoted}"\nentry_type: "{quoted}"\ntags: ["{quoted}"]\ncontent: "{quoted}"\n'
    flags = {f"flags/{n}.yaml": f"flag_type: fyi\ncontent: {f'long{n} ' * 600}\n" for n in range(25)}
    check({"entries/@everyone.yaml": marked, "@everyone `x`.md": "", **flags})
    return github.comments[0]["body"]


def test_stored_text_stays_text(alice, oversized_comment):
    assert_inert(oversized_comment)


def test_a_long_comment_is_truncated(alice, oversized_comment):
    assert oversized_comment.endswith("The rest does not fit here.")


def test_the_author_is_judged_by_the_working_branchs_policy(alice, check):
    members = "format: 1\nmembers:\n- {name: Alice, role: manager}\n- {name: Bob, login: bob-gh, role: %s}\n"
    alice.commit({"gitjournal.yaml": members % "editor"})
    (refusal,) = check({"gitjournal.yaml": members % "manager"}).commands
    assert "Bob is an editor, and only managers may change gitjournal.yaml" in refusal
    assert "dave is not a member" in check(author="dave").commands[0]
    assert not check(author="alice").has_failed


def test_a_pull_request_to_the_code_is_left_alone(github, check):
    report = check({"entries/config.yaml": "port: 80\n"}, base="main")
    assert (report.has_failed, github.comments) == (False, [])
    assert "Nothing was checked" in report.commands[0]


def test_a_failed_comment_does_not_change_the_result(github, check):
    github.errors["POST"] = stand_in.BAD_GATEWAY
    report = check({"README.md": "Ours."})
    assert (report.outputs, github.writes()) == ({"result": "passed"}, ["POST"])


def test_a_forbidden_comment_names_the_missing_permission(github, check):
    github.errors["POST"] = stand_in.FORBIDDEN
    assert "`pull-requests: write`" in check({"README.md": "Ours."}).commands[0]
