import json
from contextlib import closing

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.journal.settings import Settings
from gitjournal.registry.tools import OPERATIONS
from tests.harness import git, refused

NOTES = {
    "database": "We picked PostgreSQL over MongoDB",
    "pnpm": "Use pnpm in the frontend, since the lockfile of npm kept changing.",
    "webhooks": "Stripe sends webhooks more than once, so every handler must be idempotent.",
    "certificates": "Staging certificates renew on the first Monday of each month.",
    "login": "The flaky login test assumed that the clock was in UTC.",
    "images": "Product images are resized at upload, never on request.",
}
PAY = "".join(f"line_{number} = {number}\n" for number in range(1, 41))


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path.resolve() / "shop"
    (folder / "src").mkdir(parents=True)
    (folder / "src/pay.py").write_text(PAY)
    (folder / "src/cart.py").write_text("cart = []\n")
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--message=Start")
    return folder


class Asker:
    def __init__(self, context):
        self.context = context

    def __call__(self, tool, **arguments):
        return perform(Call(self.context), OPERATIONS[tool], arguments)

    def add(self, content, **fields):
        return self("team_create_entry", content=content, **fields)["entry"]["id"]

    def recall(self, query=None, **arguments):
        return self("team_recall", query=query, **arguments)["results"]

    def ids(self, query=None, **arguments):
        return [result["id"] for result in self.recall(query, **arguments)]


@pytest.fixture
def ask(alice, shop, request):
    model = str(request.getfixturevalue("model_folder")) if getattr(request, "param", None) else "off"
    settings = Settings(home=alice.home, team=alice.path, folder=shop, model=model, sync=False, history=False)
    with closing(CallContext(settings)) as context:
        yield Asker(context)


@pytest.mark.parametrize("ask", [False, True], ids=["keywords", "model"], indirect=True)
def test_a_relevant_prompt_finds_its_note(ask):
    ids = {key: ask.add(text) for key, text in NOTES.items()}
    (result,) = ask.recall("ok, can you please add a handler for the Stripe refund webhook?")
    assert (result["source"], result["id"], result["author"]) == ("journal", ids["webhooks"], "Alice")
    assert result["matched"] == "words: handler, Stripe, webhook"


def test_small_talk_finds_nothing(ask):
    for text in NOTES.values():
        ask.add(text)
    for prompt in ("ok go ahead", "thanks, use the first one", "write a haiku about autumn", "?!", "давай"):
        assert ask.recall(prompt) == []


@pytest.mark.parametrize("ask", [True], indirect=True)
def test_a_stray_shared_word_does_not_hide_what_is_meant(ask):
    ids = {key: ask.add(text) for key, text in NOTES.items()}
    found = ask("team_search", query="which database do we use")
    assert [[hit["id"] for hit in found[key]] for key in ("entries", "related")] == [
        [ids["pnpm"]],
        [ids["database"]],
    ]
    (result,) = ask.recall("which database do we use")
    assert (result["id"], result["matched"]) == (ids["database"], "close in meaning")
    assert "related" not in ask("team_search", query="what is the weather in Paris")


@pytest.mark.parametrize("ask", [True], indirect=True)
def test_a_long_query_that_an_entry_has_word_for_word_brings_nothing_related(ask):
    meant, query = ask.add("The physician bought a huge automobile"), "doctor purchased enormous car"
    assert [hit["id"] for hit in ask("team_search", query=query)["related"]] == [meant]
    ask.add(f"The log said: {query}")
    assert "related" not in ask("team_search", query=query)


def test_entries_are_ranked_by_how_closely_they_cite_the_lines(ask):
    lines = ask.add("Tax comes last", cites=["src/pay.py:10-12"])
    whole = ask.add("Amounts are in cents", cites=["src/pay.py"])
    mention = ask.add("Nobody owns src/pay.py any more")
    other = ask.add("Refunds skip the queue", cites=["src/pay.py:30-31"])
    folder = ask.add("Everything here is typed", cites=["src/"])
    ask.add("Carts expire", cites=["src/cart.py"])
    results = ask.recall(paths=["src/pay.py:11"])
    assert [(hit["id"], hit["matched"]) for hit in results] == [
        (lines, "cites src/pay.py:10-12"),
        (whole, "cites src/pay.py"),
        (mention, "mentions src/pay.py"),
        (other, "cites src/pay.py:30-31"),
        (folder, "cites src/"),
    ]
    assert ask.ids("why do refunds skip the queue?", paths=["src/pay.py"])[0] == other
    assert ask.ids("have a look at src/pay.py:11.")[0] == lines


def test_a_superseded_entry_is_replaced_by_its_successor(ask, shop):
    old = ask.add("Round invoice totals upwards", cites=["src/pay.py"])
    middle = ask.add("Truncate instead", supersedes=old)
    new = ask.add("Half-even from now on")
    ask("team_update_entry", entry_id=new, supersedes=middle)
    assert ask.ids("how are invoice totals rounded?") == ask.ids(paths=["src/pay.py"]) == [new]
    assert ask.recall(paths=["src/pay.py"])[0]["matched"] == f"replaces {old} (cites src/pay.py)"
    (shop / "src/pay.py").write_text(PAY + "more = 1\n")
    assert [hit["id"] for hit in ask("get_briefing")["aboutChangedFiles"]] == ask.ids() == [new]

    ask("team_update_entry", entry_id=old, supersedes=new)
    assert ask.recall(paths=["src/pay.py"])[0]["superseded_by"] == [middle]
    with refused("VALIDATION_ERROR", "itself"):
        ask("team_update_entry", entry_id=old, supersedes=old)
    with refused("RESOURCE_NOT_FOUND"):
        ask.add("Replaces nothing", supersedes=10**14)


@pytest.fixture
def doubtful_entries(ask, shop):
    valid = ask.add("Cents everywhere", cites=["src/pay.py:1-2"])
    doubted = ask.add("Always retry failed card payments", cites=["src/pay.py:3-4"])
    objection = ask.add("Never retry failed card payments", cites=["src/pay.py:5-6"])
    stale = ask.add("Tax comes last", cites=["src/pay.py:20-21"])
    ask("team_link_entries", from_entry_id=objection, to_entry_id=doubted, relationship_type="contradicts")
    (shop / "src/pay.py").write_text(PAY.replace("= 20", "= 0"))
    results = {hit["id"]: hit for hit in ask.recall(paths=["src/pay.py"])}
    return results, valid, objection, stale, doubted


def test_doubtful_entries_rank_lower(doubtful_entries):
    results, valid, objection, stale, doubted = doubtful_entries
    assert list(results) == [valid, objection, stale, doubted]


def test_a_contradiction_is_marked_on_both_entries(doubtful_entries):
    results, _, objection, _, doubted = doubtful_entries
    assert (results[doubted]["contradicted_by"], results[objection]["contradicts"]) == (
        [objection],
        [doubted],
    )


def test_only_a_stale_entry_shows_its_citations(doubtful_entries):
    results, valid, _, stale, _ = doubtful_entries
    assert results[stale]["citations"][0]["status"] == "changed" and "citations" not in results[valid]


def test_near_copies_take_one_place(ask, alice):
    copy = "content: The nightly export hung on the warehouse lock again, restarted it (week {})\n"
    alice.commit({f"entries/{week}.yaml": copy.format(week) for week in range(52)})
    cause = ask.add("The export hangs when vacuum holds a lock. Move vacuum to Sunday.")
    ids = ask.ids("nightly export hung on a warehouse lock")
    assert len(ids) == 2 and cause in ids


@pytest.mark.parametrize("filler", ["plain words of no concern here ", "与此无关的文字，", "😀 "])
def test_a_default_answer_is_truncated_to_the_matching_passage(ask, filler):
    for topic in ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot"):
        own = " ".join(f"{topic}{letter}" for letter in "abcdefghijklmnop")
        ask.add(f"{own} {filler * 200} Kafka rebalancing stalls. {filler * 200}", cites=["src/pay.py"])
    answer = ask("team_recall", query="Kafka rebalancing stalls", paths=["src/pay.py"])
    assert len(json.dumps(answer)) < 3_000
    assert answer["results"] and all("Kafka rebalancing" in hit["content"] for hit in answer["results"])


def test_why_never_gives_personal_notes(alice, shop):
    entry = alice.add(NOTES["webhooks"])
    alice.call("create_entry", content="Stripe webhooks frighten me")
    assert [hit["id"] for hit in alice.json("why", "--about", "Stripe webhooks", cwd=shop)["results"]] == [
        entry
    ]


def test_why_shows_the_words_that_matched(alice, shop):
    alice.add(NOTES["webhooks"])
    assert "words: Stripe, webhooks" in alice.run("why", "--about", "Stripe webhooks", cwd=shop).stdout


def test_why_suggests_about_when_given_words_as_paths(alice, shop):
    alice.add(NOTES["webhooks"])
    asked_in_words = alice.run("why", "stripe", "retries", cwd=shop)
    assert "nothing on this" in asked_in_words.stdout and "--about" in asked_in_words.stderr


def test_why_refuses_the_personal_option(alice):
    assert "personal" in alice.run("why", "--about", "Stripe", "--personal", status=1).stderr


@pytest.mark.parametrize("ask", [True], indirect=True)
def test_an_english_model_is_not_used_for_other_languages(ask):
    german = ask.add("Die Rechnungen werden jetzt erst nach der Zahlung verschickt.")
    russian = ask.add("Пароли хранятся только в хранилище, а не в репозитории.")
    assert ask.ids("Wann wird eine Rechnung verschickt?") == [german]
    assert ask.ids("где хранится пароль?") == [russian]
    for prompt in ("Wie wird das Wetter morgen in den Bergen?", "как сварить вкусный суп"):
        assert ask.ids(prompt) == [] and "related" not in ask("team_search", query=prompt)


@pytest.mark.parametrize("ask", [False, True], indirect=True)
def test_folding_copies_hides_no_correction(ask, alice):
    heap = "The search worker needs a heap of {} MB on the shared staging cluster."
    reindex = "It is {}safe to run the reindex script during business hours on the primary."
    now = ask.add(heap.format(2048))
    both = {ask.add(reindex.format("")), ask.add(reindex.format("not "))}
    alice.commit({"entries/old.yaml": f"timestamp: 2024-01-11T09:00:00Z\ncontent: {heap.format(512)}\n"})
    assert set(ask.ids("can I run the reindex script now")) == both
    assert ask.ids("search worker heap") == [now]
    [before] = ask.ids("search worker heap of 512")
    ask("team_link_entries", from_entry_id=now, to_entry_id=before, relationship_type="contradicts")
    assert ask.ids("search worker heap") == [now, before]


def test_a_symbol_is_recalled_in_the_file_that_it_moved_to(ask, shop):
    total = "def total(items):\n    return sum(item.cents for item in items)\n"
    (shop / "src/cart.py").write_text(f"cart = []\n\n\n{total}")
    git(shop, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--all", "--message=Add total")
    cents = ask.add("Totals are in cents.", cites=["src/cart.py#total"])
    (shop / "src/report.py").write_text("def total():\n    print('no')\n")
    assert ask.ids(paths=["src/report.py"]) == []
    (shop / "src/cart.py").write_text("cart = []\n")
    (shop / "src/money.py").write_text(total)
    for path in ("src/money.py", "src/money.py#total", "src/cart.py"):
        assert [(hit["id"], hit["paths"]) for hit in ask.recall(paths=[path])] == [
            (cents, ["src/money.py:1-2"])
        ]


def test_words_that_any_text_may_hold_bring_nothing(ask):
    ask.add("Never deploy before a weekend, and wait 10 minutes for the caches.")
    ask.add("Attachments in src/mail.py must be streamed.")
    ask.add("배포는 금요일에 하지 않습니다")
    fix = ask.add("Coupons are applied before tax.", pr_number=812)
    for prompt in (
        "have a nice weekend",
        "give me 10 minutes",
        "open src/money.py",
        "look at util.py",
        "감사합니다",
    ):
        assert ask.ids(prompt) == [], prompt
    assert ask.ids(paths=["wait", "for", "invoicing"]) == []
    assert ask.ids("what happened in #812") == [fix]


@pytest.mark.parametrize("ask", [True], indirect=True)
def test_an_unknown_identifier_has_nothing_related(ask):
    for content in ("Batch 4127 of 7114 took 471 ms", "Certificates renew monthly", "Cells are merged early"):
        ask.add(content)
    for query in ("#4711", "4712", "certbot"):
        assert "related" not in ask("team_search", query=query)


def test_deleting_a_successor_says_which_entry_is_current_again(ask):
    old = ask.add("Jobs run on Celery.", tags=["session-summary"])
    new = ask.add("Jobs run on Temporal.", supersedes=old)
    assert ask("get_briefing")["latestSummary"]["id"] == new
    assert f"{old}, which now counts as current" in str(ask("team_delete_entry", entry_id=new))


def test_why_shows_a_resolution_without_calling_its_author_unknown(alice):
    flag = alice.flag("The payment queue drops messages under load")
    alice.journal.resolve(flag, "Added a dead-letter queue")
    printed = alice.run("why", "--about", "payment queue drops messages").stdout
    assert "resolved: Added a dead-letter queue" in printed
