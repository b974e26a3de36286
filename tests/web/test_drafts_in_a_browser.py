"""Drafts in a real browser: each belongs to one tab, one form and one version of its entry."""

import pytest
from playwright.sync_api import expect

from tests.harness import bare_remote
from tests.web.test_editor_in_a_browser import button

pytestmark = pytest.mark.programs


def text(page):
    return page.locator("#field-content")


def offered(page):
    return page.get_by_label("You typed this here")


def opened(page, url):
    page.goto(url)
    return page


def save(page):
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    page.wait_for_load_state()


@pytest.fixture
def entry_id(alice):
    return alice.add("One\nTwo\nThree", tags=["a"])


@pytest.fixture
def editor(tab, site, entry_id):
    return opened(tab(), site.url(f"/entries/{entry_id}/edit"))


def test_reverted_fields_follow_a_teammates_edit(editor, alice, entry_id):
    for field in (text(editor), editor.get_by_label("Tags")):
        field.press("x")
        field.press("Backspace")
    kind = editor.get_by_label("Type", exact=True)
    original = kind.input_value()
    kind.select_option("bug_fix")
    kind.select_option(original)
    alice.update(entry_id, content="First\nTwo\nThree", tags=["a", "b"], entry_type="learning")
    expect(text(editor)).to_have_value("First\nTwo\nThree")
    text(editor).fill("First\nTwo\nThird")
    save(editor)
    entry = alice.get(entry_id)
    assert (entry["content"], entry["tags"], entry["entry_type"]) == (
        "First\nTwo\nThird",
        ["a", "b"],
        "learning",
    )


def test_an_outdated_edit_is_merged_from_its_original_version(editor, alice, entry_id):
    editor.get_by_label("Tags").fill("a, mine")
    expect(editor.locator(".outdated")).to_be_hidden()
    alice.update(entry_id, content="First\nTwo\nThree")
    expect(editor.locator(".outdated")).to_be_visible()
    expect(text(editor)).to_have_value("One\nTwo\nThree")
    text(editor).fill("One\nTwo\nThird")
    save(editor)
    assert alice.get(entry_id)["content"] == "First\nTwo\nThird"


def test_an_edit_keeps_its_version_when_saving_is_refused(editor, alice, entry_id):
    text(editor).fill("One\nTwo\nThird")
    alice.update(entry_id, content="First\nTwo\nThree")
    # In one step, or a refresh would reset the field.
    editor.locator(".editor").evaluate(
        "(form) => { form.elements.journal.value = ''; form.requestSubmit(); }"
    )
    expect(editor.get_by_role("alert")).to_contain_text("Nothing was changed")
    expect(editor.locator("[aria-busy]")).to_have_count(0)
    editor.reload()
    save(editor)
    assert alice.get(entry_id)["content"] == "First\nTwo\nThird"


def test_a_preview_of_an_untouched_edit_leaves_no_draft(editor, alice, entry_id):
    button(editor, "Preview").click()
    expect(editor.locator(".preview")).to_be_visible()
    alice.update(entry_id, content="First\nTwo\nThree")
    editor.reload()
    expect(text(editor)).to_have_value("First\nTwo\nThree")
    expect(editor.locator(".outdated")).to_be_hidden()


def test_a_restored_draft_says_that_it_is_outdated(editor, alice, entry_id):
    text(editor).fill("One\nTwo\nThird")
    button(editor, "Preview").click()
    expect(editor.locator(".preview")).to_be_visible()
    alice.update(entry_id, content="First\nTwo\nThree")
    editor.reload()
    expect(text(editor)).to_have_value("One\nTwo\nThird")
    expect(editor.locator(".outdated")).to_be_visible()


def test_a_draft_from_a_closed_tab_is_offered_with_its_version(editor, alice, entry_id):
    text(editor).fill("One\nTwo\nThird")
    page, url = editor.context.new_page(), editor.url
    editor.close()
    alice.update(entry_id, content="First\nTwo\nThree")
    page.goto(url)
    page.get_by_role("button", name="Use this draft").click()
    expect(page.locator(".outdated")).to_be_visible()
    save(page)
    assert alice.get(entry_id)["content"] == "First\nTwo\nThird"
    assert page.evaluate("localStorage.length") == 0


def test_saving_in_one_tab_leaves_the_draft_of_another(tab, site):
    first = opened(tab(), site.url("/new"))
    text(first).fill("Half a thought")
    first.goto(site.url("/board"))
    second = opened(first.context.new_page(), site.url("/new"))
    expect(text(second)).to_have_value("")
    text(second).fill("Something else")
    save(second)
    second.get_by_role("link", name="Write").click()
    expect(offered(second)).to_have_value("Half a thought")
    first.goto(site.url("/new"))
    expect(text(first)).to_have_value("Half a thought")
    expect(offered(first)).to_have_count(0)


def test_saving_in_a_copy_of_a_tab_leaves_the_draft_of_the_original(tab, site):
    first = opened(tab(), site.url("/new"))
    text(first).fill("Half a thought")
    second = opened(first.context.new_page(), site.url("/board"))
    second.evaluate("(copy) => Object.assign(sessionStorage, copy)", first.evaluate("({...sessionStorage})"))
    second.goto(site.url("/new"))
    expect(text(second)).to_have_value("Half a thought")
    text(second).fill("Something else")
    save(second)
    first.close()
    second.get_by_role("link", name="Write").click()
    expect(offered(second)).to_have_value("Half a thought")


def test_saving_a_reply_as_a_new_entry_removes_only_its_own_draft(tab, site, alice, entry_id):
    page = opened(tab(), site.url("/new"))
    text(page).fill("Half a thought")
    page.goto(site.url(f"/entries/{entry_id}"))
    page.get_by_label("Write a reply").fill("My reply")
    alice.delete(entry_id)
    button(page, "Reply").click()
    expect(page.locator(".verdict")).to_contain_text("deleted meanwhile")
    text(page).fill("My reply, alone")
    save(page)
    assert "My reply" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    page.get_by_role("link", name="Write").click()
    expect(text(page)).to_have_value("Half a thought")


def test_a_draft_is_shown_but_not_filled_in_after_the_remote_changed(tab, site, alice, tmp_path):
    page = opened(tab(), site.url("/new"))
    text(page).fill("Half a thought")
    alice.git("remote", "set-url", "origin", bare_remote(tmp_path / "elsewhere.git"))
    page.reload()
    expect(offered(page)).to_have_value("Half a thought")
    expect(text(page)).to_have_value("")


def test_a_combined_version_that_was_put_back_follows_the_conflict(tab, site, alice, contested):
    page = opened(tab(), site.url("/conflicts"))
    page.get_by_text("Write a version that combines them").click()
    field = page.locator("main textarea")
    field.press("x")
    field.press("Backspace")
    alice.update(contested, content="Retry 7 times.")
    expect(field).to_have_value("Retry 7 times.")


def test_text_from_a_field_that_only_the_preview_has_is_shown_afterwards(tab, site, entry_id):
    page = opened(tab(), site.url(f"/entries/{entry_id}"))
    page.get_by_label("Write a reply").fill("My reply")
    button(page, "Preview").click()
    page.get_by_label("Citations").fill("https://example.com/why")
    page.reload()
    expect(page.get_by_label("Write a reply")).to_have_value("My reply")
    expect(offered(page)).to_have_value("My reply\nhttps://example.com/why")
