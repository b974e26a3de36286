from tests.codebase.checkouts import PAY, Code
from tests.harness import git, session_calls


def test_a_citation_ignores_whitespace(code):
    entries = [code.cite(cited) for cited in ("src/pay.py:3-5", "./src\\pay.py", "src")]
    code.write(
        "src/pay.py", PAY.replace("    ", "\t").replace("net + tax", "net\n  +tax").replace("\n", " \r\n")
    )
    assert [code.state(entry) for entry in entries] == [{"status": "current"}] * 3


def test_a_citation_tracks_its_lines_until_they_are_deleted(code):
    entry, folder = code.cite("src/pay.py#L3-L5"), code.cite("docs/")
    code.write("src/pay.py", "import bank\n" + PAY)
    assert code.state(entry) == {"status": "moved", "new_path": "src/pay.py", "new_lines": "4-6"}
    (code.root / "src/pay.py").rename(code.root / "billing.py")
    (code.root / "docs").rename(code.root / "manual")
    moved = {"status": "moved", "new_path": "billing.py", "new_lines": "4-6"}
    assert code.state(entry) == moved
    code.commit()
    assert (code.state(entry), code.state(folder)) == (moved, {"status": "moved", "new_path": "manual/"})
    culprit = code.commit({"billing.py": PAY.replace("take", "hold")})
    code.commit({"billing.py": PAY.replace("take", "hold") + "MORE = 1\n"})
    assert code.state(entry) == {
        "status": "changed",
        "new_path": "billing.py",
        "new_lines": "3-5",
        "changed_in": culprit,
        "diff": "- return bank.take(total)\n+ return bank.hold(total)",
    }
    assert code.recalled("billing.py") == code.recalled(stale_only=True) == [entry]

    code.call("team_update_entry", entry_id=entry, cites=["billing.py:3-5"])
    assert (code.state(entry), code.recalled(stale_only=True)) == ({"status": "current"}, [])
    (code.root / "billing.py").unlink()
    removal = code.commit()
    assert code.state(entry) == {"status": "gone", "changed_in": removal}


def test_a_citation_of_unmerged_work_is_unknown_until_it_is_squashed_in(code):
    code.git("switch", "--quiet", "--create", "refunds")
    code.commit({"src/pay.py": PAY + "def refund(): pass\n"})
    entry = code.cite("src/pay.py:8")
    code.git("switch", "--quiet", "main")
    assert code.state(entry) == {"status": "unknown"}
    code.git("merge", "--squash", "refunds")
    code.commit({"docs/b.md": "Refunds\n"})
    code.git("branch", "-D", "refunds")
    code.git("reflog", "expire", "--all", "--expire=now")
    code.git("gc", "--quiet", "--prune=now")
    assert code.state(entry) == {"status": "current"}
    culprit = code.commit({"src/pay.py": PAY + "def refund(): return 1\n"})
    assert code.state(entry) == {
        "status": "changed",
        "new_lines": "8",
        "changed_in": culprit,
        "diff": "- def refund(): pass\n+ def refund(): return 1",
    }


def test_the_first_of_several_changes_is_named(code):
    entry = code.cite("src/pay.py:7")
    first = code.commit({"src/pay.py": PAY.replace("5", "6")})
    for limit in "78":
        code.commit({"docs/a.md": limit})
        code.commit({"src/pay.py": PAY.replace("5", limit)})
    assert code.state(entry)["changed_in"] == first


def test_a_changed_line_is_not_mistaken_for_an_identical_line(code):
    code.commit({"twins.py": "a\nreturn x\nb\nreturn x\n"})
    first, second = code.cite("twins.py:2"), code.cite("twins.py:4")
    code.commit({"twins.py": "a\nreturn y\nb\nreturn x\n"})
    assert [code.state(entry)["status"] for entry in (first, second)] == ["changed", "current"]


def test_uncommitted_text_is_changed_for_whoever_cited_it(code):
    code.write("draft.py", "one\n")
    entry = code.cite("draft.py")
    code.write("draft.py", "two\n")
    assert code.state(entry) == {"status": "changed"}


def test_a_citation_does_not_apply_in_another_repository(code, alice, tmp_path):
    entry = code.cite("src/pay.py")
    other = tmp_path / "other"
    git(tmp_path, "init", "--quiet", other)
    with session_calls(home=alice.home, team=alice.path, folder=other) as call:
        there = Code(other, call)
        there.commit({"src/pay.py": PAY})
        assert (there.state(entry), there.recalled("src/pay.py")) == ({"status": "unknown"}, [])


def add_notes_about_pay(code):
    cited, above = code.cite("src/pay.py:3"), code.cite("src/", content="Layout")
    mention = code.cite(content="The bug was in pay.py, of course")
    for other in ("See lib/pay.py", "See repay.py", "We pay by card"):
        code.cite("docs/a.md", content=other)
    return cited, above, mention


def change_pay_on_a_branch(code):
    code.git("switch", "--quiet", "--create", "work")
    code.commit({"src/pay.py": PAY + "X = 1\n"})


def test_recall_lists_citations_before_mentions(code):
    cited, above, mention = add_notes_about_pay(code)
    assert code.recalled("src/pay.py") == [cited, above, mention]


def test_recall_defaults_to_the_changed_files(code):
    cited, above, mention = add_notes_about_pay(code)
    assert code.recalled() == []
    change_pay_on_a_branch(code)
    assert code.recalled() == [cited, above, mention]


def test_the_briefing_lists_only_citations_of_changed_files(code):
    cited, above, _ = add_notes_about_pay(code)
    change_pay_on_a_branch(code)
    assert [entry["id"] for entry in code.call("get_briefing")["aboutChangedFiles"]] == [cited, above]


def test_the_recall_command_takes_a_relative_path(code, alice):
    add_notes_about_pay(code)
    change_pay_on_a_branch(code)
    assert "↳ src/pay.py:3  current" in alice.run("recall", "pay.py", cwd=code.root / "src").stdout


def test_recall_does_not_write_to_the_checkout(code, alice):
    add_notes_about_pay(code)
    change_pay_on_a_branch(code)
    before = {file: file.stat().st_mtime_ns for file in code.root.rglob("*")}
    code.recalled()
    code.call("get_briefing")
    alice.run("recall", "pay.py", cwd=code.root / "src")
    assert {file: file.stat().st_mtime_ns for file in code.root.rglob("*")} == before


def test_recall_tells_a_mistyped_path_from_a_file_that_nobody_wrote_about(code):
    assert "notices" not in code.call("team_recall_for_files", paths=["src/pay.py"])
    (notice,) = code.call("team_recall_for_files", paths=["src/pya.py"])["notices"]
    assert "src/pya.py does not exist" in notice


def test_a_teammates_citation_never_reaches_outside_the_checkout(code, alice, tmp_path):
    file = alice.file(entry := code.cite("docs/a.md"))
    honest = file.read_text()
    (code.root / "docs/a.md").rename(tmp_path / "a.md")
    (code.root / "out").symlink_to(tmp_path)
    for path in ("../a.md", tmp_path / "a.md", "out/a.md"):
        alice.commit({file: honest.replace("path: docs/a.md", f"path: {path}")})
        assert code.state(entry)["status"] == "gone"


def test_recall_says_when_the_asked_lines_are_past_the_end(code):
    assert code.call("team_recall", paths=["src/pay.py:900"])["notices"] == ["src/pay.py ends at line 7."]
