import sys
import threading
import time
from contextlib import closing

import pytest

from gitjournal.agent_hooks.wording import lines_for
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.journal.settings import Settings
from gitjournal.operations.recall import recall
from gitjournal.recall import sources
from gitjournal.recall.answer import BUDGET, notes_for
from gitjournal.recall.pipeline import SlowSearches
from gitjournal.recall.source import Found

POOL = "Keep the connection pool at twenty: a larger pool exhausts the replica's memory."
ABOUT_POOL = "should we raise the connection pool size"
RUNBOOKS = """
from gitjournal.recall.reasons import ReasonKind, in_words
from gitjournal.recall.source import Found, Match

TITLED = ReasonKind("titled", "titled {word}", 5.0)


def search(call, question):
    reasons = [TITLED(word=word) for word in ("connection", "pool") if word in question.text.split()]
    result = {
        "source": "runbook",
        "id": "pool.md",
        "content": "Drain the pool first.",
        "author": "Ops",
        "timestamp": "2026-01-01T00:00:00.000Z",
        "paths": [],
        "matched": in_words(reasons),
    }
    return Found([Match(result, TITLED.weight, reasons, "pool.md")])
"""


@pytest.fixture
def session(alice, code):
    settings = Settings(model="off", sync=False, home=alice.home, team=alice.path, folder=code.root)
    with closing(CallContext(settings)) as session:
        yield session


@pytest.fixture
def runbooks(tmp_path, monkeypatch):
    """A source that is added as any other would be: one module, and its name in `SOURCES`."""
    (tmp_path / "runbooks.py").write_text(RUNBOOKS)
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(tmp_path)])
    sources.SOURCES.append("runbooks")
    yield
    sources.SOURCES.remove("runbooks")
    sys.modules.pop(f"{sources.__name__}.runbooks", None)


def hook_results(session, prompt, shown):
    found = notes_for(
        Call(session),
        prompt=prompt,
        files=[],
        shown=shown,
        session_started=0,
        seconds=30,
        catalog_only=False,
        with_history=False,
    )
    return {match.key: match.result for match in found.matches}


def test_a_new_source_is_ranked_with_the_others(alice, session, runbooks):
    note = alice.add(POOL)
    results = perform(Call(session), recall, {"query": ABOUT_POOL})["results"]
    assert [result["id"] for result in results] == ["pool.md", note]
    assert results[0]["matched"] == "titled connection; titled pool"


def test_a_new_source_reaches_a_hook_once(session, runbooks):
    results = hook_results(session, ABOUT_POOL, {})
    assert [result["id"] for result in results.values()] == ["pool.md"]
    [(opening, _)] = lines_for(list(results.values()), ABOUT_POOL)
    assert "(runbook pool.md; " in opening
    assert hook_results(session, ABOUT_POOL, dict.fromkeys(results, 100)) == {}


@pytest.mark.parametrize(("cited", "is_urgent"), [("src/pay.py", True), ("src/", False)])
def test_the_end_of_the_budget_is_kept_for_notes_that_cite_the_exact_file(code, session, cited, is_urgent):
    code.cite(cited, content=POOL)
    prompt = f"{ABOUT_POOL} in src/pay.py"
    [result] = hook_results(session, prompt, {}).values()
    assert result["matched"].startswith(f"cites {cited}; words: ")
    assert bool(hook_results(session, prompt, {"earlier": BUDGET - 1_000})) == is_urgent


def test_a_successor_inherits_the_urgency_of_the_note_that_it_replaces(alice, code, session):
    successor = alice.add("Totals are in cents.", supersedes=code.cite("src/pay.py", content=POOL))
    results = hook_results(session, "change src/pay.py", {"earlier": BUDGET - 1_000})
    assert [result["id"] for result in results.values()] == [successor]


def test_reasons_are_listed_only_for_our_own_front_ends(code, session):
    code.cite("src/", content=POOL)
    shown, given = (
        perform(Call(session, for_display=for_display), recall, {"paths": ["src/pay.py"]})["results"][0]
        for for_display in (True, False)
    )
    assert shown["reasons"] == [{"key": "cites_folder", "text": "cites src/"}]
    assert "reasons" not in given


def test_lookups_that_time_out_count_against_the_cap_until_they_end(tmp_path):
    may_end, started = threading.Event(), threading.Semaphore(0)

    def stuck():
        started.release()
        may_end.wait()
        return Found()

    with closing(CallContext(Settings(home=tmp_path, model="off"))) as context:
        searches = context.cached(SlowSearches)
        for _ in range(3):
            searches.start(stuck, 0)
            started.acquire()
        assert searches.start(stuck, 0).result().partial
        may_end.set()
        assert not searches.start(stuck, time.monotonic() + 30).result().partial
