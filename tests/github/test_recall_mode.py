import pytest

from tests.github import stand_in
from tests.github.runner import MARKUP, REPOSITORY, ask, assert_inert, pull_request_event
from tests.harness import bare_remote, git

PAY = "def pay():\n    retry(5)\n\n\ndef refund():\n    ask_the_bank()\n\n\ndef tax():\n    return 20\n"


class Shop:
    """The code, on the main branch of acme/shop."""

    def __init__(self, team):
        self.path, self.remote = team.folder / "shop", team.remote
        git(team.folder, "init", "--quiet", "--initial-branch=main", self.path)
        self.commit(
            {"pay.py": PAY, "old.py": "legacy = True\n", "ui.py": "colour = 1\n", "other.py": "x = 1\n"}
        )

    def commit(self, files, branch="main"):
        for name, text in files.items():
            (self.path / name).write_text(text) if text else (self.path / name).unlink()
        git(self.path, "add", "--all")
        git(self.path, "-c", "user.name=Bob", "-c", "user.email=bob@example.com", "commit", "-qm", "Change")
        git(self.path, "push", "--quiet", self.remote, f"HEAD:refs/heads/{branch}")
        return git(self.path, "rev-parse", "HEAD")


@pytest.fixture
def shop(team, alice, monkeypatch):
    shop = Shop(team)
    monkeypatch.chdir(shop.path)
    return shop


def test_one_comment_tracks_the_entries_about_the_changed_files(team, github, runner, shop):
    carol = team.join("Carol")
    cites = {"pay.py:1-2": MARKUP, "old.py": "Kept for v1.", "pay.py:5-6": "Refunds are slow."}
    cites |= {"pay.py:9-10": "Tax is fixed.", "ui.py": "Untouched."}
    retry, old, refund, tax, untouched = (carol.add(text, cites=[cited]) for cited, text in cites.items())
    mention = carol.add("Nobody owns pay.py yet.")
    carol.update(mention, content="Nobody owns pay.py now.")
    carol.sync()
    before = PAY.replace("20", "21")
    base = shop.commit({"pay.py": before})
    head = shop.commit({"pay.py": "import bank\n" + before.replace("5", "9"), "old.py": None}, "topic")

    report = runner.run(pull_request_event(base, head), mode="recall")
    assert (report.outputs, report.commands) == ({"result": "found"}, [])
    (comment,) = github.comments
    stale, related = comment["body"].split("#### About")
    everything = (retry, old, refund, tax, untouched, mention)
    assert [entry_id for entry_id in everything if str(entry_id) in stale] == [retry, old]
    assert [entry_id for entry_id in everything if str(entry_id) in related] == [refund, tax, mention]
    assert "`pay.py:1-2` is changed" in stale
    assert "`old.py` is gone" in stale
    assert "`pay.py:5-6` is moved" in related
    assert "edited by `Carol` on" in related
    assert_inert(comment["body"])

    # With the history in the workspace, the code is not fetched from the server, which lacks this commit.
    head = shop.commit({"pay.py": before, "old.py": "legacy = True\n", "other.py": "x = 2\n"}, "topic")
    git(team.remote, "update-ref", "-d", "refs/heads/topic")
    git(team.remote, "prune", "--expire=now")
    for _ in range(2):
        report = runner.run(
            pull_request_event(base, head), mode="recall", env={"GITHUB_WORKSPACE": str(shop.path)}
        )
        assert (report.outputs, report.summary, github.comments) == ({"result": "nothing"}, "", [])
    assert github.writes() == ["POST", "DELETE"]


def test_a_journal_elsewhere_is_quoted_only_where_no_more_people_can_read(team, github, runner, shop):
    carol = team.join("Carol", bare_remote(team.folder / "acme" / "memory.git"))
    carol.add("Our bank's contract ends in May.", cites=["pay.py"])
    carol.sync()
    event = pull_request_event(
        git(shop.path, "rev-parse", "HEAD"), shop.commit({"pay.py": "pass\n"}, "topic")
    )

    def is_quoted(event=event, journal=f"{github.url}/acme/memory.git"):
        github.comments.clear()
        report = runner.run(event, mode="recall", journal=journal)
        assert report.has_failed == ("may be public" in str(report.commands))
        assert ("contract" in str(report)) == ("contract" in str(github.comments)) != report.has_failed
        return not report.has_failed

    github.private = {REPOSITORY: False, "acme/memory": True}
    assert not is_quoted()
    assert is_quoted(event | {"repository": {"private": True}})
    # The job's token cannot see a journal that is read with a deploy key.
    github.private = {REPOSITORY: True}
    assert is_quoted()
    github.private = {REPOSITORY: False}
    assert not is_quoted()
    github.private["acme/memory"] = False
    assert is_quoted(event | {"repository": {"private": False}})
    assert not is_quoted(journal=team.folder / "acme" / "memory.git")
    github.errors["GET"] = stand_in.BAD_GATEWAY
    assert not is_quoted()


@pytest.fixture
def branch_comment(team, github, runner, shop):
    carol, base = team.join("Carol"), git(shop.path, "rev-parse", "HEAD")
    for branch, files in {
        "wallets": {"wallet.py": "wallet = 1\n"},
        "topic": {"pay.py": PAY + "card = 2\n"},
    }.items():
        git(shop.path, "switch", "--quiet", "--create", branch, base)
        head = shop.commit(files, branch)
        carol.add(f"About {branch}.", cites=["pay.py:1-2"], expires="2999-01-01")
    carol.sync()
    runner.run(pull_request_event(base, head), mode="recall")
    (comment,) = github.comments
    return comment


def test_the_comment_says_when_an_entry_expires(branch_comment):
    assert branch_comment["body"].count("holds until 2999-01-01") == 2


def test_the_comment_marks_an_entry_from_an_unmerged_branch(branch_comment):
    assert branch_comment["body"].count("not merged here") == 1
    assert "from branch `wallets`, not merged here" in branch_comment["body"]


def recall_change(runner, shop, files):
    base = git(shop.path, "rev-parse", "HEAD")
    return runner.run(pull_request_event(base, shop.commit(files, "topic")), mode="recall")


def add_block(alice, repository=REPOSITORY):
    git(".", "config", "remote.origin.url", f"git@example.com:{repository}.git")
    added = alice.json("add", MARKUP, "--when-adding", "datetime.utcnow(", "--enforce", "block")
    alice.sync()
    return added["entry"]["id"]


def test_a_block_fails_the_step(github, runner, alice, shop):
    entry_id = add_block(alice)
    report = recall_change(runner, shop, {"ui.py": "colour = 1\nnow = datetime.utcnow()\n"})
    assert report.has_failed
    assert report.commands[0].startswith(f"::error file=ui.py,line=2::Entry {entry_id} blocks")
    assert "**Blocked** in `ui.py:2`" in github.comments[0]["body"]
    assert_inert(github.comments[0]["body"])


def test_another_repositorys_block_does_not_apply(team, runner, alice, shop, monkeypatch):
    git(team.folder, "init", "--quiet", "blog")
    monkeypatch.chdir(team.folder / "blog")
    add_block(alice, "acme/blog")
    report = recall_change(runner, shop, {"ui.py": "now = datetime.utcnow()\n"})
    assert (report.has_failed, report.outputs) == (False, {"result": "nothing"})


def test_a_warning_is_shown_and_passes(runner, alice, shop):
    alice.run("add", "Kept for v1.", "--when-editing", "old.py")
    alice.sync()
    report = recall_change(runner, shop, {"old.py": None})
    assert (report.has_failed, "**Warning** for `old.py`" in report.summary) == (False, True)


def test_a_block_counts_once_it_is_reviewed(team, runner, alice, shop):
    ask(alice, "review_enable", reviewed_only=True)
    add_block(alice)
    event = pull_request_event(
        git(shop.path, "rev-parse", "HEAD"), shop.commit({"ui.py": "datetime.utcnow()\n"}, "topic")
    )
    assert not runner.run(event, mode="recall").has_failed
    git(team.remote, "branch", "--force", "journal-reviewed", "journal")
    assert runner.run(event, mode="recall").has_failed


def test_only_entries_that_the_change_could_affect_are_called_stale(team, github, runner, shop):
    carol = team.join("Carol")
    affected, unaffected = (carol.add(text, cites=["pay.py"]) for text in ("Retry rarely.", "Tax is fixed."))
    carol.sync()
    shop.commit({"pay.py": f"# Payments\n{PAY}"})
    recall_change(runner, shop, {"pay.py": f"# Payments\n{PAY}".replace("5", "50")})
    stale, related = github.comments[0]["body"].split("#### About")
    assert (str(affected) in stale, str(unaffected) in stale, str(unaffected) in related) == (
        True,
        False,
        True,
    )


def test_entries_that_are_rated_wrong_are_left_out(team, runner, shop):
    carol = team.join("Carol")
    for fields in ({"cites": ["pay.py:1-2"]}, {"cites": ["pay.py:5-6"]}, {"when_editing": ["pay.py"]}):
        carol.call("team_rate_entry", entry_id=carol.add(f"A note with {fields}.", **fields), rating="wrong")
    carol.sync()
    base, head = (
        shop.commit({"ui.py": "colour = 2\n"}),
        shop.commit({"pay.py": PAY.replace("5", "9")}, "topic"),
    )
    assert runner.run(pull_request_event(base, head), mode="recall").outputs == {"result": "nothing"}
