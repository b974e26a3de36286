"""Writing in a real browser, while a teammate works in another clone."""

import pytest
from playwright.sync_api import expect

from tests.harness import sync_all
from tests.web.test_editor import NOTE, TOKEN

pytestmark = pytest.mark.programs


def button(page, name):
    return page.locator("main").get_by_role("button", name=name, exact=True)


def test_editor_text_is_kept_until_it_is_saved_once(tab, site, alice, bob):
    page = tab()
    page.goto(site.url("/new"))
    text, typed = page.get_by_label("Text"), f"Retries\n\nThree times.\nUse {TOKEN}"
    text.fill(typed)
    page.get_by_label("To-do").check()
    expect(page.get_by_label("Holds until")).to_be_hidden()
    page.get_by_label("For", exact=True).fill(bob.name)

    bob.flag("Look here", target_user=alice.name)
    sync_all(bob, alice)
    expect(page.locator(".count.inbox")).to_have_text("1")
    page.get_by_role("button", name="Dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    button(page, "Save").click()
    expect(page.locator("#about-content")).to_contain_text("on line 4 looks like a secret")
    expect(text).to_be_focused()
    page.reload()
    expect(text).to_have_value(typed)
    expect(page.get_by_label("For", exact=True)).to_have_value(bob.name)
    text.press("x")
    assert page.evaluate("localStorage.length") == 0

    text.fill("Retries\n\nThree times.\nThen **stop**.")
    button(page, "Preview").click()
    expect(page.locator(".preview strong")).to_have_text("stop")
    button(page, "Save").dblclick()
    expect(page.locator(".notice")).to_contain_text("Saved “Retries”.")
    assert len(alice.contents()) == 2
    entry_id = int(page.locator(".crumbs code").inner_text())
    assert alice.get(entry_id)["assignee"] == bob.name

    page.get_by_role("link", name="Edit", exact=True).click()
    page.wait_for_load_state()
    text.fill("Retries\n\nFive times.\nThen **stop**.")
    sync_all(alice, bob)
    bob.update(entry_id, content="Retry rules\n\nNine times.\nThen **stop**.", tags=["bob"])
    sync_all(bob, alice)
    expect(page.locator("a.about")).to_have_text("Retry rules")
    for _ in range(2):
        expect(page.get_by_label("Tags")).to_have_value("")
        page.reload()
        button(page, "Save").dblclick()
        expect(page.locator(".verdict")).to_contain_text("Nine times.")
        expect(page.locator(".verdict")).to_be_focused()
    assert "Nine" in alice.get(entry_id)["content"]
    text.fill("Retry rules\n\nSeven times.")
    button(page, "Save my version").click()
    expect(page.locator(".notice")).to_contain_text("Saved “Retry rules”")
    # The notice shows before the new page's scripts have run.
    page.wait_for_load_state()
    assert (alice.get(entry_id)["content"], alice.get(entry_id)["tags"]) == (
        "Retry rules\n\nSeven times.",
        ["bob"],
    )

    page.get_by_label("Write a reply").fill("Seven **is** enough")
    button(page, "Preview").click()
    expect(page.locator(".preview strong")).to_have_text("is")
    text.press("Control+Enter")
    expect(page.locator(".reply strong")).to_have_text("is")
    expect(page.get_by_label("Write a reply")).to_have_value("")

    page.goto(site.url("/new"))
    expect(text).to_have_value("")
    text.fill("Second thoughts")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Discard").click()
    expect(text).to_have_value("")


def test_a_preview_survives_page_updates(tab, site, alice):
    page = tab()
    page.goto(site.url("/new"))
    page.get_by_label("Text").fill("Retries\n\nThen **stop**.")
    button(page, "Preview").click()
    expect(page.locator(".preview strong")).to_have_text("stop")
    alice.flag("Stuck")
    expect(page.locator(".count.board")).to_have_text("1")
    expect(page.locator(".pages [aria-current=page]")).to_have_text("Write")

    page.get_by_role("button", name="中文").click()
    expect(page.locator(".verdict h2")).to_have_text("预览")
    expect(page.locator("#field-content")).to_have_value("Retries\n\nThen **stop**.")
    assert "does not answer" not in page.locator("#stopped-notice").inner_html()
    page.locator("[name=theme][value=dark]").click()
    expect(page.locator("[name=theme][aria-pressed=true]")).to_have_attribute("value", "dark")
    expect(page.locator(".preview strong")).to_have_text("stop")
    assert len(alice.contents()) == 1


def test_editing_needs_no_javascript(tab, site, alice):
    alice.add(NOTE)
    page = tab(java_script_enabled=False)
    page.goto(site.url("/new"))
    page.get_by_label("Text").fill(NOTE)
    page.get_by_label("Hand-off").check()
    expect(page.get_by_label("Next steps")).to_be_visible()
    page.get_by_label("Entry", exact=True).check()
    button(page, "Save").click()
    button(page, "Save as a separate entry").click()
    page.get_by_role("link", name="Tidy").click()
    button(page, "Keep this one").click()
    expect(page.locator("main")).to_contain_text("Nothing needs a look")
    assert alice.contents() == [NOTE]
