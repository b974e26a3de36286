"""Caching of lookups in the code's history."""

import pytest

from gitjournal.codebase.citations import renames
from gitjournal.codebase.citations.checking import CheckCache
from gitjournal.git.checkout import Checkout
from gitjournal.records.citation import Citation
from tests.codebase.checkouts import PAY


def test_cached_renames_stay_correct_as_the_checkout_changes(code, alice):
    note = code.cite("src/pay.py:4")

    def where():
        return alice.json("show", note, cwd=code.root)["entry"]["citations"][0].get("new_path")

    code.git("switch", "--quiet", "--create", "side")
    for old, new in (("src/pay.py", "src/bill.py"), ("src/bill.py", "src/charge.py")):
        code.git("mv", old, new), code.commit()
        assert [where(), where()] == [new, new]
    code.git("switch", "--quiet", "main")
    code.git("mv", "src/pay.py", "pay.py"), code.commit()
    assert where() == "pay.py"


def test_renames_are_cached_again_after_their_head_was_pruned(code, tmp_path):
    code.commit({"docs/b.md": "More"})
    assert CheckCache(Checkout(code.root), lambda: tmp_path).project().committed_renames == []
    code.git("mv", "src/pay.py", "pay.py")
    code.git("commit", "--quiet", "--amend", "--no-edit")
    code.git("reflog", "expire", "--all", "--expire=now")
    code.git("gc", "--quiet", "--prune=now")
    project = CheckCache(Checkout(code.root), lambda: tmp_path).project()
    assert (project.committed_renames, project.checkout.has_failed) == ([("src/pay.py", "pay.py")], False)


@pytest.mark.parametrize(
    "damage", ['{"head": 1, "commits": [', '{"head": "HEAD", "first": 1, "renames": [["a"]], "HEAD": [1]}']
)
def test_damaged_cached_answers_are_asked_of_git_again(code, alice, damage):
    note = code.cite("src/pay.py:4")
    code.git("mv", "src/pay.py", "pay.py"), code.commit()
    before = alice.json("show", note, cwd=code.root)["entry"]["citations"]
    files = list(alice.home.glob("checkouts/*/*.json"))
    assert {file.stem for file in files} == {"first-commit", "renames.all"}
    for file in files:
        file.write_text(damage.replace("HEAD", code.git("rev-parse", "HEAD").strip()))
    assert alice.json("show", note, cwd=code.root)["entry"]["citations"] == before


@pytest.fixture
def old_rename(code, monkeypatch):
    """The id of a note whose file was renamed twice, several batches of commits ago."""
    monkeypatch.setattr(renames, "_BATCH", 2)
    note = code.cite("src/pay.py:4")
    for old, new in (("src/pay.py", "src/bill.py"), ("src/bill.py", "src/charge.py")):
        code.git("mv", old, new)
        for number in range(3):
            code.commit({"docs/b.md": f"{new} {number}"})
    return note


def test_a_note_is_recalled_through_old_renames(code, old_rename):
    assert code.recalled("src/charge.py") == [old_rename]


def test_why_follows_old_renames(code, old_rename):
    assert code.call("team_recall", paths=["src/charge.py"])["results"][0]["id"] == old_rename


def test_a_citation_is_followed_through_old_renames(code, old_rename):
    assert code.state(old_rename)["new_path"] == "src/charge.py"


def test_a_hook_gets_the_old_renames_once_another_process_has_read_them(code, old_rename, tmp_path):
    def project():
        return CheckCache(Checkout(code.root), lambda: tmp_path).project()

    hurried = project()
    assert hurried.renames() == []
    expected = [("src/pay.py", "src/bill.py"), ("src/bill.py", "src/charge.py")]
    assert project().committed_renames == expected == hurried.renames()
    code.git("reset", "--quiet", "--hard", "HEAD~3")
    code.commit({"docs/b.md": "Another way"})
    assert project().renames() == expected[:1]


def test_a_partial_clone_follows_a_file_that_was_renamed_unchanged(code, tmp_path):
    code.git("mv", "src/pay.py", "pay.py"), code.commit()
    code.git("mv", "docs/a.md", "b.md"), code.commit({"b.md": "About something else\n"})
    code.git("config", "uploadpack.allowFilter", "true")
    code.git("clone", "--quiet", "--filter=blob:none", code.root.as_uri(), tmp_path / "partial")
    project = CheckCache(Checkout(tmp_path / "partial"), lambda: tmp_path).project()
    assert (project.committed_renames, project.checkout.has_failed) == ([("src/pay.py", "pay.py")], False)


@pytest.mark.parametrize("place", ["src/pay.py", "src/"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_note_on_a_reused_name_does_not_come_for_the_file_that_once_had_it(code, place, is_edited):
    code.git("mv", "src/pay.py", "bill.py"), code.commit()
    code.commit({"src/pay.py": "RATE = 3\n"})
    note = code.cite(place, content="Keep the rate in src/pay.py low")
    if is_edited:
        code.commit({"src/pay.py": "RATE = 4\n"})
    assert (code.recalled("bill.py"), code.recalled("src/pay.py")) == ([], [note])


def test_a_note_follows_its_changed_file_though_the_name_is_reused(code):
    note = code.cite("src/pay.py")
    code.git("mv", "src/pay.py", "bill.py"), code.commit()
    code.commit({"src/pay.py": "RATE = 3\n", "bill.py": PAY + "MORE = 1\n"})
    assert code.recalled("bill.py") == [note]


def hide_object(code, name):
    """Makes git fail to read an object. Returns a function that restores it."""
    object_id = code.git("rev-parse", name).strip()
    file = code.root / ".git" / "objects" / object_id[:2] / object_id[2:]
    hidden = file.rename(code.root.parent / "hidden-object")
    return lambda: hidden.rename(file)


def test_a_failed_lookup_of_renames_is_retried_by_the_next_call(code):
    entry = code.cite("src/pay.py:4")
    code.git("mv", "src/pay.py", "pay.py")
    code.commit()
    code.commit({"docs/b.md": "More"})
    restore = hide_object(code, "HEAD~1^{tree}")
    assert code.state(entry)["status"] != "moved"
    restore()
    assert code.state(entry)["new_path"] == "pay.py"


def test_a_failed_lookup_of_the_first_commit_is_retried_by_the_next_call(code, tmp_path):
    first = code.git("rev-parse", "HEAD").strip()
    code.commit({"docs/b.md": "More"})
    cache = CheckCache(Checkout(code.root), lambda: tmp_path)
    restore = hide_object(code, first)
    assert cache.project().first_commit is None
    restore()
    assert cache.project().first_commit == first[:12]


def test_a_checkout_retries_a_failed_lookup_of_its_first_commit(code):
    first = code.git("rev-parse", "HEAD").strip()
    code.commit({"docs/b.md": "More"})
    checkout = Checkout(code.root)
    restore = hide_object(code, first)
    assert checkout.first_commit is None
    restore()
    assert checkout.first_commit == first


def test_successful_lookups_are_reused(code, tmp_path):
    cache = CheckCache(Checkout(code.root), lambda: tmp_path)
    project = cache.project()
    assert project.first_commit and project.committed_renames == []
    assert cache.project() is project


def test_a_failed_read_at_head_is_retried_by_the_next_call(code, tmp_path):
    cache = CheckCache(Checkout(code.root), lambda: tmp_path)
    code.write("docs/a.md", "Edited\n")
    restore = hide_object(code, "HEAD:docs/a.md")
    assert cache.project().at_head("docs/a.md") is None
    restore()
    assert cache.project().at_head("docs/a.md") == b"About paying\n"


@pytest.mark.parametrize("hidden", ["main", "main^{tree}"])
def test_a_failed_lookup_of_the_branchs_files_is_retried_by_the_next_call(code, tmp_path, hidden):
    code.git("switch", "--quiet", "--create", "side")
    code.commit({"docs/b.md": "More"})
    cache = CheckCache(Checkout(code.root), lambda: tmp_path)
    restore = hide_object(code, hidden)
    assert cache.project().committed_on_branch == []
    restore()
    assert cache.project().committed_on_branch == ["docs/b.md"]


@pytest.mark.parametrize("hidden", ["HEAD~1", "HEAD~2"])
def test_a_failed_lookup_of_an_ancestor_is_retried_by_the_next_call(code, tmp_path, hidden):
    commits = [code.commit({"docs/b.md": text}).strip() for text in ("One", "Two", "Three")]
    cache = CheckCache(Checkout(code.root), lambda: tmp_path)
    first = cache.project().first_commit
    citation = Citation(repository="github.com/acme/old-name", first_commit=first, commit=commits[0])
    restore = hide_object(code, hidden)
    assert not cache.project().is_cited_by(citation)
    restore()
    assert cache.project().is_cited_by(citation)


def test_an_answer_of_none_is_no_failure(code, tmp_path):
    cache = CheckCache(Checkout(code.root), lambda: tmp_path)
    project = cache.project()
    assert not (project.at_head("new.py") or project.committed_on_branch)
    assert not project.checkout.has_ancestor("1" * 40)
    assert cache.project() is project
