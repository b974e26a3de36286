"""Recall answers with a checkout's decision records, with no journal."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.codebase.decisions import finding
from gitjournal.journal.settings import Settings
from gitjournal.recall.pipeline import ask
from gitjournal.recall.source import Question
from tests.codebase.checkouts import Code
from tests.harness import git, run, run_json, session_calls

QUEUE, KAFKA, MONEY = "docs/adr/0001-queue.md", "docs/adr/0002-kafka.md", "docs/adr/0003-money.md"
ABOUT_QUEUE = "should we queue jobs in postgres"


def record(title, decision, status="Accepted", context="We must choose."):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Context\n\n{context}\n\n## Decision\n\n{decision}\n"


def queue(status="Accepted"):
    return record("1. Queue jobs in Postgres", "Workers poll one table.", status)


def kafka(status="Accepted"):
    return record("2. Stream events through Kafka", "Every service reads a topic.", status)


def documents(call, query=None, **arguments):
    results = call("team_recall", query=query, **arguments)["results"]
    return [result for result in results if result["source"] == "document"]


class Shop(Code):
    def ask(self, query=None, **arguments):
        return documents(self.call, query, **arguments)

    def ids(self, query=None, **arguments):
        return [result["id"] for result in self.ask(query, **arguments)]

    def notices(self):
        return " ".join(self.call("team_recall", query=ABOUT_QUEUE).get("notices", ()))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def shop(tmp_path, home, monkeypatch):
    # Otherwise files as young as these would be read again at each call, and no test would see a stale answer.
    monkeypatch.setattr(finding, "_UNSETTLED_NANOSECONDS", 0)
    root = tmp_path.resolve() / "shop"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", root)
    with session_calls(home=home, folder=root) as call:
        shop = Shop(root, call)
        money = record(
            "3. Keep money in cents", "`src/pay.py` rounds, and `src/billing/` only adds. See index.ts."
        )
        shop.commit(
            {QUEUE: queue(), KAFKA: kafka(), MONEY: money, "src/pay.py": "", "src/billing/tax.py": ""}
        )
        yield shop


def test_a_record_answers_with_its_decision_ahead_of_a_long_context(shop):
    context = "Jobs were lost whenever the queue restarted. " * 40
    shop.write(QUEUE, record("1. Queue jobs in Postgres", "Workers poll one table.", context=context))
    (result,) = shop.ask(ABOUT_QUEUE)
    assert (result["id"], result["title"], result["status"]) == (QUEUE, "Queue jobs in Postgres", "accepted")
    assert result["content"].startswith("Queue jobs in Postgres\nWorkers poll one table.")
    assert result["truncated"]


def test_an_option_that_lost_is_shown_after_the_decision(shop):
    context = "We must choose. " * 40 + "RabbitMQ needs a cluster of its own."
    shop.write(QUEUE, record("Queue jobs in Postgres", "Workers poll one table.", context=context))
    content = shop.ask("why not rabbitmq")[0]["content"]
    assert content.index("Workers poll") < content.index("RabbitMQ needs a cluster")


@pytest.mark.parametrize("prompt", ["thanks, go on", "make a decision", "more context", "how do I cook rice"])
def test_generic_prompts_find_no_record(shop, prompt):
    assert shop.ask(prompt) == []


@pytest.mark.parametrize("status", ["Rejected", "Deprecated", "Proposed", "Superseded"])
def test_a_record_that_is_not_in_force_says_so(shop, status):
    shop.write(QUEUE, queue(status))
    (result,) = shop.ask(ABOUT_QUEUE)
    assert result["status"] == status.lower()
    assert result["content"].startswith(f"{status}: Queue jobs")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Superseded by [2](0002-kafka.md)", "Accepted"),
        ("Superseded by [2](0002-its-earlier-name.md)", "Accepted"),
        ("superseded by ADR-2", "Accepted"),
        ("Accepted", "Accepted\n\nSupersedes [1](./0001-queue.md)"),
    ],
)
def test_a_superseded_record_is_replaced_by_its_successor(shop, old, new):
    shop.commit({QUEUE: queue(old), KAFKA: kafka(new)})
    (result,) = shop.ask(ABOUT_QUEUE)
    assert result["id"] == KAFKA
    assert result["matched"].startswith(f"replaces {QUEUE} (words: ")
    assert shop.ids(paths=[QUEUE]) == [KAFKA]


def test_a_chain_of_successors_is_followed_to_its_end(shop):
    shop.commit({QUEUE: queue("Superseded by ADR-2"), KAFKA: kafka("Superseded by ADR-3")})
    assert shop.ids(ABOUT_QUEUE) == [MONEY]


def test_a_cycle_of_successors_terminates(shop):
    shop.commit({QUEUE: queue("Superseded by ADR-2")})
    shop.write(KAFKA, kafka("Superseded by ADR-1"))
    assert [(hit["id"], hit["status"]) for hit in shop.ask(ABOUT_QUEUE)] == [(QUEUE, "superseded")]


def test_a_mere_proposal_replaces_nothing(shop):
    shop.write(KAFKA, kafka("Proposed\n\nSupersedes ADR-1"))
    assert [(hit["id"], hit["status"]) for hit in shop.ask(ABOUT_QUEUE)] == [(QUEUE, "accepted")]


@pytest.mark.parametrize(
    "status", ["Accepted\n\nAmended by [2](0002-kafka.md)", "Partly superseded by ADR-2"]
)
def test_an_amended_record_comes_with_its_amendment(shop, status):
    shop.write(QUEUE, queue(status))
    assert shop.ids(ABOUT_QUEUE) == [KAFKA, QUEUE]


def test_a_title_of_everyday_words_needs_a_close_match(shop):
    own, comments = "docs/adr/0004-own.md", "docs/adr/0005-comments.md"
    shop.write(own, record("Write our own tools", "Nothing fits. " * 60))
    shop.write(comments, record("Help comments", "They open each script. " * 60))
    assert shop.ids("should we write our own tools") == [own]
    assert shop.ids("help comments") == [comments]
    assert shop.ids("help") == shop.ids("write it") == shop.ids("help me write comments") == []


def test_calling_something_an_adr_names_no_subject(shop):
    shop.write("docs/adr/0004-links.md", record("ADR links are relative", "Write each ADR link so."))
    assert shop.ids("write an ADR on retries") == []
    assert shop.ids("the ADR on how to queue jobs") == [QUEUE]


def test_a_script_without_a_suffix_is_found_by_its_name_unless_that_is_a_plain_word(shop):
    shop.write(QUEUE, record("Queue jobs", "`drain-queue` runs before each deploy."))
    assert shop.ids(paths=["bin/drain-queue"]) == [QUEUE]
    assert shop.ids(paths=["bin/deploy"]) == []


def test_a_truncated_result_keeps_its_heading(shop):
    for number, place in enumerate(("Oslo", "Lima", "Cairo", "Perth", "Quito"), 4):
        decision = f"{place} is near. " * 25 + "So `src/ship.py` ships parcels by barge."
        context = "Barge parcels are cheap. " * 20
        shop.write(f"docs/adr/000{number}-x.md", record(f"Depot in {place}", decision, "Rejected", context))
    results = shop.ask("barge parcels", paths=["src/ship.py"])
    assert len(results) == 5
    assert [hit["content"].partition("\n")[0] for hit in results] == [
        f"Rejected: {hit['title']}" for hit in results
    ]


@pytest.mark.parametrize(
    ("path", "matched"),
    [
        ("src/pay.py", ["mentions src/pay.py"]),
        ("src/billing/tax.py", ["mentions src/billing/"]),
        ("src/billing", ["mentions src/billing/"]),
        ("tools/pay.py", []),
        ("web/index.ts", []),
    ],
)
def test_a_record_is_found_for_the_files_that_it_names(shop, path, matched):
    assert [hit["matched"] for hit in shop.ask(paths=[path])] == matched


IMAGES = "docs/adr/0004-images.md"


def images_record():
    return record("Resize images at upload", "Never on request.")


def attribution(shop):
    (result,) = shop.ask("when do we resize images")
    return result["author"], result["timestamp"]


def commit_images_as_ana(shop):
    shop.write(IMAGES, images_record())
    shop.git("add", ".")
    shop.git("commit", "--message=Decide", "--author=Ana <ana@example.com>", "--date=2020-02-03T04:05:06Z")


def test_an_uncommitted_record_has_no_attribution(shop):
    shop.write(IMAGES, images_record())
    assert attribution(shop) == ("", "")


def test_a_record_is_attributed_to_its_first_commit(shop):
    shop.write(IMAGES, images_record())
    attribution(shop)  # Indexes the record before it has a commit.
    commit_images_as_ana(shop)
    assert attribution(shop) == ("Ana", "2020-02-03T04:05:06.000Z")
    shop.commit({IMAGES: f"{images_record()}\nA typo is fixed.\n"})
    assert attribution(shop) == ("Ana", "2020-02-03T04:05:06.000Z")


def test_front_matter_overrides_the_attribution_from_git(shop):
    commit_images_as_ana(shop)
    shop.write(IMAGES, f"---\ndeciders: Bo, Cy\ndate: 2019-01-02\n---\n{images_record()}")
    assert attribution(shop) == ("Bo, Cy", "2019-01-02T00:00:00.000Z")


def test_a_shallow_clone_does_not_credit_whoever_committed_last(shop, tmp_path, home):
    shop.commit({"src/pay.py": "later = 1\n"})
    git(tmp_path, "clone", "--quiet", "--depth=1", shop.root.as_uri(), tmp_path / "shallow")
    with session_calls(home=home, folder=tmp_path / "shallow") as call:
        assert [(hit["author"], hit["timestamp"]) for hit in documents(call, ABOUT_QUEUE)] == [("", "")]


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        ("doc/adr/0001-a.md", {}),
        ("ADR/0001-a.md", {}),
        ("docs/architecture/decisions/storage/0001-a.md", {}),
        ("docs/architecture-decisions/adr001-a/README.md", {}),
        ("backend/docs/adr/0001-a.md", {}),
        ("packages/core/docs/decisions/0001-a.md", {}),
        ("notes/why/0001-a.md", {".adr-dir": "notes/why\r\n"}),
        ("a/why/a.md", {".log4brains.yml": "project:\n  packages:\n  - adrFolder: ./a/why\n"}),
        ("rfcs/a.md", {".gitjournal.yaml": "decisions: rfcs/\n"}),
        ("docs/design.md", {".gitjournal.yaml": "decisions:\n- docs\\design.md\n"}),
    ],
)
def test_records_are_found_in_each_supported_location(shop, path, settings):
    shop.git("rm", "--quiet", QUEUE)
    assert shop.ids(ABOUT_QUEUE) == []
    shop.commit({path: queue(), **settings})
    assert shop.ids(ABOUT_QUEUE) == [path]


@pytest.mark.parametrize(
    "path", ["docs/adr/CLAUDE.md", "AGENTS.md", "docs/adr/template.md", "node_modules/adr/a.md", "docs/a.md"]
)
def test_other_files_are_left_out(shop, path):
    shop.git("rm", "--quiet", QUEUE)
    shop.commit({path: queue(), ".gitjournal.yaml": "decisions: [AGENTS.md]\n"})
    assert shop.ids(ABOUT_QUEUE) == []


@pytest.mark.parametrize(
    "named", ["../outside", "OUTSIDE", "link", "link/a.md", "docs/adr/link.md", "absent"]
)
def test_no_path_leaves_the_checkout(shop, tmp_path, named):
    outside = tmp_path / "outside"
    outside.mkdir()
    (shop.root / QUEUE).rename(outside / "a.md")
    for link, target in {"link": outside, "adr": outside, "docs/adr/link.md": outside / "a.md"}.items():
        (shop.root / link).symlink_to(target)
    shop.write(".adr-dir", "../outside")
    shop.write(".gitjournal.yaml", f"decisions: {json.dumps(named.replace('OUTSIDE', str(outside)))}\n")
    assert "under `decisions`, which" in shop.notices()
    assert shop.ids(ABOUT_QUEUE) == []


def test_unreadable_files_are_reported_once(shop):
    (shop.root / KAFKA).write_bytes(kafka().encode("utf-16"))
    shop.write(".gitjournal.yaml", "decisions:\n  path: rfcs\n")
    notices = shop.notices()
    assert f'"{KAFKA}": not UTF-8 text' in notices
    assert '".gitjournal.yaml" cannot be read: line 1' in notices
    assert (shop.notices(), shop.ids(ABOUT_QUEUE)) == ("", [QUEUE])


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow only Unicode names.")
def test_a_record_whose_name_is_not_utf_8_is_reported(shop):
    shop.write(os.fsdecode(b"docs/adr/0004-caf\xe9.md"), queue())
    assert "its name is not UTF-8" in shop.notices()
    assert shop.ids(ABOUT_QUEUE) == [QUEUE]


def test_records_past_the_limit_are_counted(shop, monkeypatch):
    monkeypatch.setattr(finding, "MAX_RECORDS", 2)
    assert "There are 3 decision records, and only the first 2" in shop.notices()


def test_a_file_that_only_lists_records_leaves_the_default_journal_in_use(shop, alice):
    shop.write(".gitjournal.yaml", "decisions: [rfcs]\n")
    entry = alice.add("Queue jobs in Postgres with SKIP LOCKED.")
    with session_calls(home=alice.home, folder=shop.root) as call:
        assert [hit["id"] for hit in call("team_recall", query=ABOUT_QUEUE)["results"]] == [entry, QUEUE]


def test_an_edit_that_keeps_the_files_metadata_is_seen(shop):
    assert shop.ask(ABOUT_QUEUE)[0]["status"] == "accepted"
    before = (shop.root / QUEUE).stat()
    shop.write(QUEUE, queue("Rejected"))
    os.utime(shop.root / QUEUE, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shop.ask(ABOUT_QUEUE)[0]["status"] == "rejected"


@pytest.fixture
def kafka_branch(shop):
    shop.git("switch", "--quiet", "--create", "kafka")
    shop.git("rm", "--quiet", QUEUE)
    shop.commit()


def test_a_branch_switch_is_seen(shop, kafka_branch):
    assert shop.ids(ABOUT_QUEUE) == []
    shop.git("switch", "--quiet", "main")
    assert shop.ids(ABOUT_QUEUE) == [QUEUE]


def test_each_worktree_has_its_own_index(shop, kafka_branch, tmp_path, home):
    shop.git("switch", "--quiet", "main")
    shop.git("worktree", "add", "--quiet", tmp_path / "other", "kafka")
    with session_calls(home=home, folder=tmp_path / "other") as call:
        for _ in range(2):
            assert shop.ids(ABOUT_QUEUE) == [QUEUE]
            assert documents(call, ABOUT_QUEUE) == []
            assert [hit["id"] for hit in documents(call, "stream events through kafka")] == [KAFKA]
    assert len(list(home.glob("checkouts/*/decisions/*"))) == 2
    assert shop.git("status", "--porcelain", "--ignored") == ""


def test_old_indexes_are_removed(shop, home):
    for edit in range(10):
        shop.write(KAFKA, f"{kafka()}Edit {edit}.")
        assert shop.ids(ABOUT_QUEUE) == [QUEUE]
    (indexes,) = home.glob("checkouts/*/decisions")
    assert len(list(indexes.iterdir())) == 8


def test_a_deleted_index_is_rebuilt(shop, home):
    assert shop.ids(ABOUT_QUEUE) == [QUEUE]
    (indexes,) = home.glob("checkouts/*/decisions")
    shutil.rmtree(indexes)
    assert shop.ids(ABOUT_QUEUE) == [QUEUE]


def test_an_unchanged_checkout_is_not_scanned_again(shop, home, monkeypatch):
    with closing(CallContext(Settings(home=home, folder=shop.root, model="off"))) as session:
        first = ask(Call(session), Question(5, ABOUT_QUEUE), ["decisions"])
        with monkeypatch.context() as patch:
            patch.delattr(subprocess, "Popen")
            patch.delattr(os, "scandir")
            again = ask(Call(session), Question(5, ABOUT_QUEUE), ["decisions"])
    assert again == first
    assert first.matches[0].result["author"] == "A"


@pytest.mark.programs
def test_the_command_prints_a_title_once(shop, home):
    env = {"GITJOURNAL_HOME": str(home), "GITJOURNAL_MODEL": "off"}
    printed = run("why", "--about", ABOUT_QUEUE, cwd=shop.root, env=env).stdout
    assert printed.count("Queue jobs in Postgres") == 1


@pytest.mark.programs
def test_several_commands_at_once_build_one_index(shop, home):
    def why(_):
        env = {"GITJOURNAL_HOME": str(home), "GITJOURNAL_MODEL": "off"}
        return run_json("why", "--about", ABOUT_QUEUE, cwd=shop.root, env=env)["results"][0]["id"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(why, range(4))) == [QUEUE] * 4
    assert len(list(home.glob("checkouts/*/decisions/*"))) == 1


def test_why_without_a_question_says_what_it_searched_for(tmp_path):
    git(tmp_path, "init")
    assert "files changed on this branch" in run("why", cwd=tmp_path).stderr


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude", "../global-ignore"])
def test_a_record_is_left_out_as_soon_as_git_ignores_it(shop, rules):
    shop.git("config", "core.excludesFile", shop.root.parent / "global-ignore")
    shop.write(rules, "")
    shop.git("rm", "--cached", QUEUE)
    assert shop.ids(ABOUT_QUEUE) == [QUEUE]
    shop.write(rules, "0001-*\n")
    assert shop.ids(ABOUT_QUEUE) == []


def test_records_in_an_ignored_nested_repository_are_left_out(shop):
    shop.git("rm", "-r", "--cached", "docs")
    git(shop.root / "docs", "init", "--quiet")
    assert shop.ids(ABOUT_QUEUE) == [QUEUE]
    shop.write(".gitignore", "docs/\n")
    assert shop.ids(ABOUT_QUEUE) == []


@pytest.fixture
def secret(shop):
    secret = "aB3dE5fG7hJ9kL2mN4pQ6rS8tU1vW3xY5zA7"
    shop.write(QUEUE, f"{queue()}Workers sign in with ghp_{secret}.")
    shop.git("commit", "--all", f"--message=Queue jobs in Postgres with ghp_{secret}")
    return secret


def test_a_secret_in_a_record_or_a_commit_reaches_no_answer(shop, secret):
    answer = json.dumps(shop.call("team_recall", query=ABOUT_QUEUE))
    assert "[redacted]" in answer and secret not in answer


def test_a_secret_in_a_record_or_a_commit_reaches_no_index(shop, home, secret):
    shop.call("team_recall", query=ABOUT_QUEUE)
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert secret.lower().encode() not in stored.lower()


def test_indexes_made_before_secrets_were_masked_are_removed(shop, home):
    old = home / "checkouts" / "0123456789abcdef"
    old.mkdir(parents=True)
    (old / "checkout").write_bytes(os.fsencode(shop.root))
    shop.ask(ABOUT_QUEUE)
    assert not old.exists()


def test_a_record_is_found_for_a_file_that_was_renamed(shop):
    shop.commit({"src/pay.py": "total = round(price)\n"})
    shop.git("mv", "src/pay.py", "src/charge.py")
    shop.commit()
    assert shop.ids(paths=["src/charge.py"]) == [MONEY]
