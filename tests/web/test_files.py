"""A file's page, and commits and decision records in the search."""

import pytest
from playwright.sync_api import expect

from tests.codebase.checkouts import PAY, code
from tests.harness import eventually, sync_all
from tests.web.console import console, follow, rows, write
from tests.web.test_browser import only_chromium

__all__ = ["code"]
RECORD = """\
# Use idempotency keys

## Status

Accepted

## Decision

Every charge in src/pay.py carries an idempotency key.
"""


@pytest.fixture
def shop(code, alice, tmp_path, model_folder):
    """A console that was started in a folder of the checkout."""
    code.commit({"docs/adr/0001-keys.md": RECORD, ".gitignore": ".env\n", "docs/src/pay.py": "other\n"})
    code.write("src/pay.py", PAY.replace("LIMIT = 5", "LIMIT = 7"))
    code.git(
        "commit",
        "--all",
        "--message=Raise the throttle ceiling\n\nThe <b>bank</b> allows seven attempts now.",
    )
    env = {"GITJOURNAL_HOME": tmp_path / "home", "GITJOURNAL_MODEL": model_folder}
    with console("--team", alice.path, env=env, cwd=code.root / "docs") as site:
        yield site


def test_search_includes_results_from_the_code(shop):
    eventually(lambda: "Raise the throttle ceiling" in shop.get("/", q="throttle ceiling").text)
    assert "The &lt;b&gt;bank&lt;/b&gt; allows" in shop.get("/", q="throttle ceiling").html
    page = shop.get("/", q="idempotency key")
    assert ("Decision record" in page.text, "Nothing matches" in page.text) == (True, False)
    assert "carries an idempotency key" in follow(shop, page, "idempotency").text


def test_search_says_when_nothing_clearly_matches(shop, alice):
    stray = alice.add("The plumber comes to mend the kitchen sink, so lunch on Friday is in the park")
    write(alice, [f"content: Standup notes of week {week}\n" for week in range(200)])
    asked = "rotate expired kubernetes ingress certificates before friday"
    assert alice.call("team_recall", query=asked)["results"] == []
    page = shop.get("/", q=asked)
    assert (rows(page), "Nothing clearly answers this" in page.text) == ([stray], True)
    assert "Nothing matches" in shop.get("/", q="zeppelin").text


def test_a_files_page_has_each_note_beside_its_lines_as_they_are_now(shop, code, alice):
    note = code.cite("src/pay.py:3-5", content="Tax is added before the bank is asked")
    code.cite("src/", content="All of this is audited")
    alice.add("I broke src/pay.py once")
    code.write("src/pay.py", "# <i>\n" * 900 + (code.root / "src/pay.py").read_text())
    page = follow(shop, shop.get(f"/entries/{note}"), "/files[?]path")
    before, _, after = page.html.partition('id="L903" class="cited asked"')
    assert ("Tax is added" in before, "Tax is added" in after, "<i>" in page.html) == (False, True, False)
    assert 'id="L450"' in follow(shop, page, "Show lines 1 to 899").html
    eventually(lambda: "Raise the throttle" in shop.get("/files", path="src/pay.py").text)
    page = shop.get("/files", path="src/pay.py")
    for known in ("All of this is audited", "I broke", "Use idempotency keys"):
        assert known in page.text
    assert "Tax is added" in follow(shop, shop.get("/files"), "<code>src/pay.py").text
    (code.root / "src/pay.py").unlink()
    text = shop.get("/files", path="src/pay.py").text
    assert ("no such file" in text, "Tax is added" in text) == (True, True)


def test_only_the_projects_own_text_is_shown(shop, code):
    code.write(".env", "PASSWORD=hunter2\n")
    code.write("logo.png", "\0hunter2")
    (code.root.parent / "outside.txt").write_text("hunter2")
    for path in (".env", "logo.png", "../outside.txt", str(code.root.parent / "outside.txt"), ".git/config"):
        page = shop.get("/files", path=path)
        assert (page.status in (200, 400), 'id="L1"' in page.html) == (True, False), path
    for path in ("./", "src", "src/pay.py#charge", "src/pay.py:900", "https://a.example/x", "*.py"):
        assert shop.get("/files", path=path).status == 200, path


def test_a_decision_records_labels_are_translated(shop):
    page = shop.get("/files", {"Accept-Language": "zh"}, path="src/pay.py")
    assert "已采纳" in page.text
    assert "提到 src/pay.py" in page.text


@pytest.mark.parametrize(("note", "has_badge"), [("The limit is low", True), ("Tax comes first", False)])
def test_the_badge_marks_only_a_change_that_could_affect_the_note(shop, code, note, has_badge):
    code.cite("src/pay.py", content=note)
    code.write("src/pay.py", PAY.replace("LIMIT = 5", "LIMIT = 70"))
    eventually(lambda: note in shop.get("/").text)
    assert ("Code changed" in shop.get("/").text) == has_badge


@pytest.mark.parametrize(
    ("path", "badges"),
    [("src/pay.py", 0), ("src/", 0), ("docs/a.md", 1), ("docs/", 1), ("docs/src/pay.py", 0)],
)
def test_a_files_page_marks_only_changes_to_that_file(shop, code, path, badges):
    code.cite("src/pay.py:3-5", "docs/a.md", content="As in docs/src/pay.py")
    (code.root / "docs/a.md").unlink()
    eventually(lambda: "As in docs" in shop.get("/files", path=path).text)
    assert shop.get("/files", path=path).text.count("Code changed") == badges
    assert len(code.recalled(path, stale_only=True)) == badges


@pytest.mark.programs
@only_chromium
def test_an_open_files_page_is_not_marked_by_a_change_to_another_file(shop, code, alice, bob, tab):
    code.cite("src/pay.py:3-5", "docs/a.md", content="Tax comes first")
    sync_all(alice, bob)
    page = tab()
    page.goto(shop.url("/files", path="src/pay.py"))
    (code.root / "docs/a.md").unlink()
    bob.add("I broke src/pay.py once")
    sync_all(bob, alice)
    expect(page.locator(".notes")).to_contain_text("I broke")
    expect(page.locator(".beside")).to_contain_text("Tax comes first")
    expect(page.get_by_text("Code changed")).to_have_count(0)
    page.locator(".beside a").click()
    expect(page.get_by_text("Code changed")).to_be_visible()


def test_only_the_changed_lines_of_a_file_are_marked(shop, code):
    code.cite("src/pay.py:3-5", "src/pay.py:7", content="The limit is low")
    code.write("src/pay.py", PAY.replace("LIMIT = 5", "LIMIT = 70"))
    text = shop.get("/files", path="src/pay.py").text
    assert (text.count("The limit is low"), text.count("Code changed")) == (2, 1)


def test_the_list_of_files_leaves_out_those_that_only_archived_entries_cite(shop, code, alice):
    code.cite("src/pay.py")
    alice.call("team_archive_entries", entry_ids=[str(code.cite("docs/a.md"))])
    text = shop.get("/files").text
    assert ("src/pay.py" in text, "docs/a.md" in text) == (True, False)
