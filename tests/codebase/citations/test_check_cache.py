"""A server keeps its checks of citations across commits that cannot have changed them."""

import pytest

from gitjournal.codebase.citations.checking import Checker
from gitjournal.git.checkout import Checkout
from tests.codebase.checkouts import PAY, code

__all__ = ["code"]
CHANGED = PAY.replace("LIMIT = 5", "LIMIT = 70")


@pytest.mark.parametrize("cited", ["src/pay.py:7", "src/pay.py", "src/"])
def test_an_unrelated_commit_does_not_repeat_a_check(code, monkeypatch, cited):
    entry = code.cite(cited)
    code.commit({"src/pay.py": CHANGED})
    before = code.state(entry)
    code.commit({"docs/a.md": "About refunds\n"})
    monkeypatch.delattr(Checker, "_check_uncached")
    assert (code.state(entry), before["status"]) == (before, "changed")


@pytest.mark.parametrize("cited", ["src/pay.py:7", "src/pay.py", "src/"])
def test_a_change_follows_its_commit_though_the_file_stays_the_same(code, cited):
    entry = code.cite(cited)
    code.write("src/pay.py", CHANGED)
    assert "changed_in" not in code.state(entry)
    assert code.commit().startswith(code.state(entry)["changed_in"])
    code.git("commit", "--quiet", "--amend", "--message=Reworded")
    assert code.git("rev-parse", "HEAD").startswith(code.state(entry)["changed_in"])
    code.git("reset", "--quiet", "--soft", "HEAD~")
    assert "changed_in" not in code.state(entry)


def test_a_commit_that_ignores_a_file_hides_its_diff(code):
    entry = code.cite("src/pay.py:7")
    code.commit({"src/pay.py": CHANGED})
    code.git("rm", "--quiet", "--cached", "src/pay.py")
    code.git("commit", "--quiet", "--message=Untrack")
    assert "diff" in code.state(entry)
    code.commit({".gitignore": "src/pay.py\n"})
    assert "diff" not in code.state(entry)


def test_stale_citations_of_one_file_share_their_walk_through_history(code, monkeypatch):
    for line in (3, 4, 5, 7):
        code.cite(f"src/pay.py:{line}", content=f"About line {line}")
    code.commit({"src/pay.py": "pass\n"})
    ran, run = [], Checkout.run
    monkeypatch.setattr(Checkout, "run", lambda *given, **more: ran.append(given) or run(*given, **more))
    assert len(code.call("team_tidy", kind="stale")["findings"]) == 4
    assert [command[1] for command in ran if command[-1] == "src/pay.py"] == ["rev-list", "ls-files"]
