"""The console in real browsers."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.loopback import HOST
from tests.web.console import PAGES

pytestmark = pytest.mark.programs
# In Firefox the driver cannot switch scripts off, nor set the colour scheme.
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@pytest.fixture
def other_site():
    """Another site's address, and the paths requested from it."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://{HOST}:{server.server_port}", asked
        server.shutdown()


def test_a_search_by_keyboard_leads_to_a_link_to_copy(site, alice, tab):
    wanted = alice.add("Orders move to a queue", tags=["orders"])
    alice.add("The queue at lunch is long")
    alice.add("Certificates renew monthly")
    page = tab(permissions=["clipboard-read", "clipboard-write"])
    page.goto(site.url("/"))
    page.keyboard.type("/queue")
    expect(page.locator(".row mark")).to_have_text(["queue", "queue"])
    page.get_by_label("Tag").select_option("orders")
    expect(page.locator(".row .title")).to_have_text(["Orders move to a queue"])
    expect(page).to_have_url(site.url("/", q="queue", tag="orders"))
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Orders move to a queue")
    page.wait_for_load_state()
    # The label changes back after a moment.
    page.evaluate("""() => new MutationObserver(() => {
        if (document.body.innerText.includes("Copied")) document.head.dataset.said = "Copied";
    }).observe(document.body, {childList: true, subtree: true})""")
    page.get_by_text("Copy link").click()
    expect(page.locator("head")).to_have_attribute("data-said", "Copied")
    assert page.evaluate("navigator.clipboard.readText()") == site.url(f"/entries/{wanted}")


@only_chromium
def test_open_items_can_be_resolved_without_javascript(site, alice, contested, tab):
    flag, todo = alice.flag("Stuck"), alice.add("Drain it", entry_type="todo")
    page = tab(java_script_enabled=False)
    page.goto(site.url("/board"))
    page.get_by_label("How was it settled?").fill("已修复")
    page.get_by_role("button", name="Resolve").click()
    page.get_by_label("Mark as done").click()
    expect(page.get_by_role("status")).to_have_text("Moved “Drain it” to Done.")
    assert (alice.get(flag)["resolution"], alice.get(todo)["status"]) == ("已修复", "done")

    page.get_by_role("link", name="Conflicts").click()
    left, right = (page.locator(".candidate", has_text=name) for name in ("Alice", "Bob"))
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    right.get_by_role("button").click()
    expect(page.get_by_text("No conflicts")).to_be_visible()
    assert alice.get(contested)["content"] == "Retry 9 times."


@only_chromium
def test_preferences_follow_the_browser_until_chosen(site, alice, tab):
    alice.add("Timeline")
    page = tab(locale="zh-CN", color_scheme="dark")
    page.goto(site.url("/"))
    expect(page.locator("[aria-current]")).to_have_text("时间线")
    expect(page.locator(".row .title")).to_have_text("Timeline")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 27)")
    page.get_by_label("浅色").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(252, 252, 250)")
    page.get_by_role("button", name="EN").click()
    expect(page.locator("[aria-current]")).to_have_text("Timeline")
    page.get_by_title("Choose a space").click()
    page.get_by_role("link", name="This folder").click()
    expect(page.get_by_text("Nothing is written yet")).to_be_visible()


def test_stored_markup_does_not_break_a_phone_page(site, alice, tab, other_site):
    address, asked = other_site
    markup = f'"><img src={address}/tag class=stored><script>document.title=1</script>'
    text = f"{markup}\n\n![chart]({address}/image) [run](javascript:void(0))\n\n|a|\n|-:|\n|{'wide' * 60}|"
    first = alice.add(markup, tags=[markup], author="Mei")
    entry = alice.add("Plain", entry_type="todo", assignee=markup[:60], parent_id=first, author='"Bob" & co')
    alice.update(entry, content=text)
    flag = alice.flag(text, link="javascript:void(0)", target_user="w" * 60)
    page, complaints = tab(viewport={"width": 360, "height": 740}), []
    page.on("console", lambda message: complaints.append(message.text))
    for path in (*PAGES, f"/entries/{entry}", f"/entries/{flag}"):
        page.goto(site.url(path))
        assert page.locator(".stored, main img, main script, a[href^=javascript]").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        expect(page.locator("#sync")).to_be_in_viewport()
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.get_by_role("link", name="chart")).to_have_attribute("href", f"{address}/image")
    assert (asked, complaints) == ([], [])


def test_another_site_can_only_link_to_the_console(site, alice, tab, other_site):
    flag = alice.flag("Stuck")
    page, url = tab(), site.url(f"/entries/{flag}")
    token = site.get("/").field("token")
    form = f'<form method=post action="{url}"><button name=token value="{token}">Send</button></form>'
    page.goto(other_site[0])
    assert page.evaluate("url => fetch(url).then(() => 'read', () => 'refused')", url) == "refused"
    page.set_content(form)
    page.get_by_text("Send").click()
    expect(page.get_by_text("Other sites cannot use the console")).to_be_visible()
    assert not alice.get(flag)["resolved"]
    page.goto(other_site[0])
    page.set_content(f'<a href="{url}">Look</a>')
    page.get_by_text("Look").click()
    expect(page.locator("h1")).to_have_text("Stuck")
