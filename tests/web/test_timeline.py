"""The timeline: filters, search and paging."""

import re

import pytest

from tests.harness import eventually
from tests.web.console import console, follow, rows, write


@pytest.fixture
def changed_meanwhile(site, alice):
    """Opens a list of 61 entries with only two times. A teammate then deletes, edits and adds some."""

    def open_list(query):
        days = [f"timestamp: 2024-01-0{1 + n // 40}T10:00:00Z\ncontent: queue {n}\n" for n in range(61)]
        ids = write(alice, days)
        page = site.get("/", q=query)
        shown = rows(page)
        alice.delete(shown[0])
        alice.delete(shown[-1])
        alice.update(min(set(ids) - set(shown)), content="queue, reworded")
        return page, ids, alice.add("queue")

    return open_list


def test_pages_neither_repeat_nor_skip_while_a_teammate_writes(site, changed_meanwhile):
    page, ids, _ = changed_meanwhile(None)
    shown = rows(page)
    while "Show more" in page.text:
        page = follow(site, page, "Show more")
        assert len(rows(page)) <= 30
        shown += rows(page)
    assert sorted(shown) == ids


def test_search_results_neither_repeat_nor_skip_while_a_teammate_writes(site, changed_meanwhile):
    page, ids, new = changed_meanwhile("queue")
    deleted = {rows(page)[0], rows(page)[-1]}
    while "Show more" in page.text:
        page = follow(site, page, "Show more")
    assert sorted(rows(page)) == sorted({*ids, new} - deleted)
    assert "60 results" in page.text


def test_a_later_page_counts_the_whole_list(site, alice):
    write(alice, ["content: queue\ntags: [db]\n"] * 31)
    page = follow(site, site.get("/", tag="db"), "Show more")
    assert (len(rows(page)), "31 results" in page.text) == (1, True)


@pytest.mark.parametrize(
    ("after", "said"), [("2001-01-01T00:00:00Z~", "ends before this page"), ("soon~é", "names no place")]
)
def test_a_page_that_does_not_exist_is_explained(site, alice, after, said):
    alice.add("queue")
    assert said in site.get("/", after=after).text


def test_a_list_grows_past_the_limit_of_a_tool(site, alice):
    ids = write(alice, ["content: queue\n"] * 520)
    assert sorted(rows(site.get("/", entries_shown=520))) == ids


def test_days_follow_the_local_time_zone(alice, tmp_path):
    late, early = write(
        alice, [f"timestamp: 2024-03-0{stamp}Z\ncontent: x\n" for stamp in ("1T15:59:59.999", "1T16:00:00")]
    )
    with console("--team", alice.path, env={"GITJOURNAL_HOME": tmp_path, "TZ": "CST-8"}) as site:
        page = site.get("/", since="2024-03-02", until="2024-03-02")
        assert (rows(page), "2 Mar 2024" in page.text) == ([early], True)
        assert rows(site.get("/", since="0001-01-01", until="2024-03-01")) == [late]
        assert rows(follow(site, site.get("/activity", period="day"), "2 Mar 2024: 1")) == [early]


def test_a_tag_keeps_the_search(site, alice):
    wanted = alice.add("Slow queue", tags=["db"])
    alice.add("Slow build", tags=["DB"])
    alice.add("Fast queue")
    assert rows(follow(site, site.get("/", q="queue"), 'class="tag"')) == [wanted]


def test_archived_entries_are_shown_on_request(site, alice):
    kept, archived = alice.add("queue one"), alice.add("queue two")
    (expired,) = write(alice, ["content: queue three\nexpires: 2020-01-01\n"])
    alice.call("team_archive_entries", entry_ids=[archived])
    page = site.get("/", q="queue")
    assert rows(page) == [kept]
    page = follow(site, page, "2 more in the archive")
    assert set(rows(page)) == {kept, archived, expired}
    assert ("Archived" in page.text, "Expired" in page.text) == (True, True)
    assert "This entry is archived" in site.get(f"/entries/{archived}").text


def test_search_lists_related_entries_after_keyword_hits(alice, tmp_path, model_folder):
    picked, stray = alice.add("We picked PostgreSQL over MongoDB"), alice.add("Use tabs in makefiles")
    alice.call("team_link_entries", from_entry_id=picked, to_entry_id=stray, relationship_type="contradicts")
    with console("--team", alice.path, "--model", model_folder, env={"GITJOURNAL_HOME": tmp_path}) as site:
        eventually(lambda: set(rows(site.get("/", q="which database do we use"))) == {picked, stray})
        text = site.get("/", q="which database do we use").text
        assert text.index("Contradicted") < text.index("Close in meaning") < text.index("PostgreSQL")


def test_weak_matches_are_shown_on_request(alice, tmp_path, model_folder):
    entry = alice.add("We picked PostgreSQL over MongoDB")
    with console("--team", alice.path, "--model", model_folder, env={"GITJOURNAL_HOME": tmp_path}) as site:
        eventually(lambda: "Show weak matches" in site.get("/", q="tables").text)
        page = site.get("/", q="tables")
        assert (rows(page), rows(follow(site, page, "Show weak matches"))) == ([], [entry])


def test_each_filter_narrows_the_timeline(site, alice):
    fix = alice.add("The queue lost a message", entry_type="bug_fix", tags=["orders"])
    note = alice.add("The queue is durable", author="Mei")
    todo = alice.add("Drain it", entry_type="todo")
    assert set(rows(site.get("/"))) == {fix, note, todo}
    assert set(rows(site.get("/", q="queues"))) == {fix, note}
    assert set(rows(site.get("/", q="queue", type="bug_fix", author="", since=""))) == {fix}
    assert set(rows(site.get("/", tag="orders"))) == {fix}
    assert set(rows(site.get("/", author="Mei"))) == {note}
    assert set(rows(site.get("/", status="open"))) == {todo}
    assert "Nothing matches" in site.get("/", until="2001-01-01").text


def test_a_match_deep_in_an_entry_is_shown_under_its_title(site, alice):
    alice.add("# Release notes\n\n" + "Nothing of note here. " * 300 + "The zeppelin has landed.")
    page = site.get("/", q="zeppelin")
    assert "Release notes" in page.text
    assert len(re.search("…([^<]*)<mark>zeppelin</mark>", page.html)[1]) <= 45


def test_a_word_is_found_while_it_is_still_being_typed(site, alice):
    checkout, cache = alice.add("Checkout is slow; checkout must not wait"), alice.add("The cache of cheese")
    for typed in ("che", "checko", "slow CHECKOU"):
        assert set(rows(site.get("/", q=typed))) == {checkout}, typed
    page = site.get("/", q="checko")
    assert ('value="checko"' in page.html, "for “checkout”" in page.text) == (True, True)
    assert set(rows(site.get("/", q="chee"))) == {cache}
    assert set(rows(site.get("/", q="che "))) == set()
    assert "for “slow checkout”" in site.get("/", q="solw chekcout").text


def test_a_hit_shows_the_detail_that_matched(site, alice):
    flag = alice.flag("Export hangs")
    alice.journal.resolve(flag, "It was <b> pgbouncer")
    assert "Resolution: It was &lt;b&gt; <mark>pgbouncer</mark>" in site.get("/", q="pgbouncer").html


def test_search_filters_by_pull_request(site, alice):
    alice.flag("Export hangs")
    fix = alice.add("Export fixed", pr_number=7)
    assert set(rows(site.get("/", q="export", pr=7))) == {fix}


def test_the_result_count_includes_what_is_not_shown(site, alice):
    alice.flag("Export hangs")
    alice.add("Export fixed")
    assert "2 results" in site.get("/", q="export", entries_shown=1).text


@pytest.fixture
def mixed_entry(alice):
    return alice.add("Repair __init__.py in **bold** 我们把数据库迁移了")


def test_file_names_are_shown_as_written(site, mixed_entry):
    assert "Repair __init__.py in bold" in site.get("/").text
    assert "__init__.py in <strong>bold</strong>" in site.get(f"/entries/{mixed_entry}").html


def test_a_chinese_match_is_highlighted(site, mixed_entry):
    assert "把<mark>数据库</mark>迁" in site.get("/", q="数据库").html


def test_a_person_keeps_the_search(site, alice):
    wanted = alice.add("Slow queue", author="Mei")
    alice.add("Slow build", author="Mei")
    alice.add("Fast queue")
    assert rows(follow(site, site.get("/", q="queue"), 'class="tally".*Mei')) == [wanted]


@pytest.mark.parametrize("query", ['"only on the second try"', "only on the second try", "#4711", "zeppelin"])
def test_an_exact_match_is_an_answer_on_the_page_and_in_recall(site, alice, query):
    write(alice, [f"content: Deploy {n} of the service worked\n" for n in range(200)])
    filler = "We went through the remaining points of the agenda. " * 20
    wanted = alice.add(f"Meeting notes. {filler} It works only on the second try, see #4711 and zeppelin.")
    page = site.get("/", q=query)
    assert (rows(page), "Nothing clearly" in page.text) == ([wanted], False)
    assert [result["id"] for result in alice.call("team_recall", query=query)["results"]] == [wanted]


def test_a_shared_word_is_not_called_an_answer(site, alice):
    write(alice, [f"content: Deploy {n} worked. The queue was long.\n" for n in range(200)])
    assert "Nothing clearly" in site.get("/", q="kafka broker certificate rotation queue").text


@pytest.mark.parametrize("query", ["bank times out", "bank log"])
def test_a_whole_last_word_is_not_completed(site, alice, query):
    alice.add("The bank had an outage at login")
    assert "for “" not in site.get("/", q=query).text


def test_a_handoff_is_filtered_under_its_own_name(site, alice):
    retrospective = alice.add("The sprint went well", entry_type="retrospective")
    handoff = alice.add("The queue works", entry_type="retrospective", tags=["session-summary"])
    assert rows(site.get("/", type="hand-off")) == [handoff]
    assert rows(site.get("/", type="retrospective")) == [retrospective]
