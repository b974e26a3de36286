"""One console serves the tests of a module, each of which joins a space of its own. Every space slows it."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from gitjournal import Journal
from gitjournal.journal.spaces import Space, Spaces
from tests.harness import git, sync_all
from tests.loopback import program
from tests.web.console import console

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    """Playwright's event loop holds this thread, so it must not outlast the module."""
    path = program(request.param)
    with sync_playwright() as playwright:
        if request.param == "chromium":
            yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        else:
            # This channel drives Firefox as it is released, where the default needs Playwright's own build.
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")


@pytest.fixture
def tab(browser):
    """Opens a tab with a profile of its own. An error in a script fails the test."""
    errors = []

    def open_tab(**options):
        page = browser.new_context(**{"locale": "en-GB"} | options).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_tab
    for context in browser.contexts:
        context.close()
    # Firefox counts a refused request among them.
    assert [error for error in errors if "Same Origin Policy" not in error.message] == []


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("console").resolve()


@pytest.fixture(scope="module")
def shared_console(home):
    """Started by the first test that asks, so that it inherits a sealed environment."""
    with ExitStack() as stack:

        @cache
        def start():
            (home / "code").mkdir()
            git(home / "code", "init", "--quiet")
            Journal(home / "start", model="off", home=home).close()
            env = {"GITJOURNAL_HOME": home, "GITJOURNAL_MODEL": "off", "GITJOURNAL_SYNC": "off"}
            return stack.enter_context(console("--team", home / "start", env=env, cwd=home / "code"))

        yield start


@pytest.fixture
def site(shared_console, home, alice, tmp_path):
    """Alice's journal in the console."""
    Spaces(home).add(Space(tmp_path.name, alice.path))
    return replace(shared_console(), space=tmp_path.name)


@pytest.fixture
def contested(alice, bob):
    """The id of an entry whose text both changed."""
    entry_id = alice.add("Retry 3 times.")
    sync_all(alice, bob)
    alice.update(entry_id, content="Retry 5 times.")
    bob.update(entry_id, content="Retry 9 times.")
    sync_all(alice, bob)
    return entry_id
