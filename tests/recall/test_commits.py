"""Recall answers with a checkout's commits, with no journal."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest

from gitjournal.codebase.history import commit_index
from tests.codebase.checkouts import Code
from tests.harness import agent, eventually, git, run, run_json, session_calls

POOL = "Keep the connection pool at twenty\n\nA larger pool exhausted the replica's memory during the nightly export."
ABOUT_POOL = "should we raise the connection pool size"
RETRY = (
    "Wait with jitter between retries\n\nWithout it all workers retried at once and took the gateway down."
)
CODE = "".join(f"delay_of_attempt_{n} = backoff(attempt={n}, jitter=True)\n" for n in range(1, 13))


class History(Code):
    def change(self, message, files=None, *options):
        for name, text in (files or {}).items():
            self.write(name, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message, *options)
        return self.git("rev-parse", "HEAD")

    def ask(self, query=None, *paths):
        return self.call("team_recall", query=query, paths=paths)

    def ids(self, query=None, *paths):
        return [result["id"] for result in self.ask(query, *paths)["results"]]


@pytest.fixture
def opened(tmp_path):
    with ExitStack() as stack:
        yield lambda root, **settings: History(
            root, stack.enter_context(session_calls(**{"home": tmp_path / "home", "folder": root} | settings))
        )


@pytest.fixture
def shop(tmp_path, opened):
    root = tmp_path.resolve() / "shop"
    git(tmp_path, "init", "--quiet", "--initial-branch=main", root)
    shop = opened(root)
    shop.pool = shop.change(POOL, {"src/db.py": "POOL = 20\n"})
    shop.retry = shop.change(RETRY, {"src/retry.py": CODE})
    return shop


def files_of(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*")}


def many_commits(root, count):
    stream = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.com> {2_000_000_000 + n} +0000\n"
        f"data <<END\nTeach widget{n} to paint\nEND\n{'' if n else 'from refs/heads/main^0'}\n"
        for n in range(count)
    )
    git(root, "fast-import", "--quiet", stdin=stream)


def test_a_prompt_finds_a_commit(shop):
    (result,) = shop.ask(ABOUT_POOL)["results"]
    assert (result["source"], result["id"], result["author"]) == ("commit", shop.pool, "A")
    assert (result["content"], result["paths"]) == (POOL, ["src/db.py"])


def test_a_file_finds_its_commits(shop):
    assert shop.ids(None, "src/db.py") == [shop.pool]


def test_lines_find_the_commit_that_wrote_them(shop):
    (result,) = shop.ask(None, "src/retry.py:2-4")["results"]
    assert (result["id"], result["matched"]) == (shop.retry, "wrote src/retry.py:2-4")


def test_small_talk_finds_no_commit(shop):
    for prompt in ("thanks, go ahead", "write a haiku about autumn"):
        assert shop.ids(prompt) == []


def test_recall_does_not_write_to_the_checkout(shop):
    before = files_of(shop.root)
    shop.ask(ABOUT_POOL)
    shop.ask(None, "src/db.py")
    shop.ask(None, "src/retry.py:2-4")
    assert files_of(shop.root) == before


def test_a_label_before_the_subject_does_not_hide_it(shop):
    many_commits(shop.root, 300)
    labelled = shop.change(
        "connect: enable TCP fastopen\n\nSome middleboxes drop such packets, so it is off."
    )
    (result,) = shop.ask("should we enable TCP fastopen by default")["results"]
    assert result["id"] == labelled


def test_lines_are_followed_through_a_history_of_refactoring(shop):
    quoted = CODE.replace(", ", ",")
    shop.change("Run the formatter", {"src/retry.py": quoted})
    listed = shop.change(
        "Adopt the house conventions\n\nThey were agreed on at the retreat, and apply to every file.",
        {"src/retry.py": quoted.replace("True", "(True)")},
    )
    assert shop.ids(None, "src/retry.py:2-4") == [listed]
    shop.change("Ignore it", {".git-blame-ignore-revs": f"# conventions\r\n{listed}\r\n{'0' * 40}\r\n"})
    assert shop.ids(None, "src/retry.py:2-4") == [shop.retry]
    shop.git("mv", "src/retry.py", "src/backoff.py")
    shop.change("Call the module after what it does")
    assert shop.ids(None, "src/backoff.py:2-4") == [shop.retry]
    assert shop.retry in shop.ids(None, "src/backoff.py")
    moved = (shop.root / "src/backoff.py").read_text()
    shop.change(
        "Gather the settings in one module", {"src/db.py": f"POOL = 20\n{moved}", "src/backoff.py": ""}
    )
    assert shop.ids(None, "src/db.py:3-9") == [shop.retry]
    shop.write("src/db.py", f"import os\nimport sys\nPOOL = 20\n{moved}")
    assert (shop.ids(None, "src/db.py:3"), shop.ids(None, "src/db.py:900-901")) == ([shop.pool], [])


@pytest.mark.parametrize("is_hash_known", [True, False], ids=["by hash", "by subject"])
def test_a_reverted_commit_comes_with_its_revert(shop, is_hash_known):
    tried, revert = revert_caching(shop, is_hash_known)
    results = {hit["id"]: hit for hit in shop.ask("let us cache the exchange rates in Redis")["results"]}
    assert set(results) == {tried, revert}
    assert (results[tried]["reverted_by"], results[revert]["reverts"]) == (revert, tried)
    assert results[tried]["matched"].startswith("reverted by")
    assert "This reverts" not in results[revert]["content"]


@pytest.mark.parametrize("is_hash_known", [True, False], ids=["by hash", "by subject"])
def test_a_revert_that_head_lacks_is_ignored(shop, is_hash_known):
    tried, _ = revert_caching(shop, is_hash_known)
    assert "reverted_by" in str(shop.ask("let us cache the exchange rates in Redis"))
    shop.git("reset", "--hard", tried)
    (result,) = shop.ask("let us cache the exchange rates in Redis")["results"]
    assert "reverted_by" not in result


@pytest.mark.parametrize(
    "message",
    [
        "Use live prices again\n\nThis reverts PR #41.",
        "Use live prices again\n\nReverts https://github.com/acme/shop/pull/41",
        "Revert the change from #41 (#45)",
        "Revert cache exchange rates in Redis",
        "prices: Revert 'Cache exchange rates in Redis'",
        "Cache exchange rates in Redis (revert)",
    ],
)
def test_a_revert_is_recognised_by_pull_request_or_subject(shop, message):
    tried = shop.change("Cache exchange rates in Redis (#41)", {"src/rates.py": "CACHE = 1\n"})
    revert = shop.change(message, {"src/rates.py": "LIVE = 1\n"})
    assert reverts_found(shop)[tried] == revert


def test_a_revert_is_recognised_by_its_inverse_patch(shop):
    tried = shop.change("Cache exchange rates in Redis", {"src/retry.py": f"{CODE}CACHE = 1\n"})
    shop.change("wip", {"src/retry.py": f"import os\n{CODE}CACHE = 1\n"})
    revert = shop.change("oops", {"src/retry.py": f"import os\n{CODE}"})
    assert reverts_found(shop)[tried] == revert


def test_the_revert_of_a_pull_request_covers_the_commits_of_its_merge(shop):
    shop.git("checkout", "--quiet", "-b", "side")
    tried = shop.change("Cache exchange rates in Redis", {"src/rates.py": "CACHE = 1\n"})
    shop.git("checkout", "--quiet", "main")
    shop.git("merge", "--no-ff", "side", "--message=Merge pull request #41 from acme/side")
    revert = shop.change("Use live prices again\n\nReverts acme/shop#41", {"src/rates.py": "LIVE = 1\n"})
    assert reverts_found(shop)[tried] == revert


def reverts_found(shop):
    results = shop.ask("let us cache the exchange rates in Redis")["results"]
    return {result["id"]: result.get("reverted_by") for result in results}


def revert_caching(shop, is_hash_known):
    tried = shop.change("Cache exchange rates in Redis", {"src/rates.py": "CACHE = 1\n"})
    revert = shop.change(
        f'Revert "Cache exchange rates in Redis"\n\nThis reverts commit {tried if is_hash_known else "f" * 40}.\n\n'
        "Customers were charged at yesterday's rate after each failover.",
        {"src/rates.py": ""},
    )
    return tried, revert


def test_uninformative_commits_are_left_out(shop):
    shop.change("wip", {"src/db.py": "POOL = 21\n"})
    shop.change("Bump version to 1.2.3", {"src/db.py": "POOL = 22\n"})
    bot = "--author=dependabot[bot] <bot@example.com>"
    shop.change("Raise the connection pool size of the driver", {"src/db.py": "POOL = 23\n"}, bot)
    shop.git("checkout", "--quiet", "-b", "side")
    shop.change("fix typo", {"src/db.py": "POOL = 24\n"})
    shop.git("checkout", "--quiet", "main")
    shop.git("merge", "--no-ff", "side", "--message=Merge pull request #6 from acme/connection-pool-size")
    assert shop.ids(ABOUT_POOL) == shop.ids(None, "src/db.py") == [shop.pool]


def test_a_squashed_pull_request_is_shown_with_its_description(shop):
    shop.git("remote", "add", "origin", "https://me:token@github.com/acme/shop.git")
    shop.change(
        "Shard invoices by tenant (#41)\n\n* wip\n\n* One tenant's invoices locked out all the others.\n\n"
        "Signed-off-by: A <a@example.com>\nCo-authored-by: B <b@example.com>"
    )
    (result,) = shop.ask("why are invoices sharded by tenant")["results"]
    assert result["content"] == (
        "Shard invoices by tenant (#41)\n\n* One tenant's invoices locked out all the others."
    )
    assert (result["pr_number"], result["prUrl"]) == (41, "https://github.com/acme/shop/pull/41")


def test_only_commits_reachable_from_head_are_returned(shop, opened, tmp_path):
    about = "why are invoices sharded by tenant"
    shop.git("checkout", "--quiet", "-b", "side", shop.pool)
    first = shop.change("Shard invoices by tenant", {"src/invoices.py": "SHARDS = 4\n"})
    assert (shop.ids(about), shop.ids("jitter between retries")) == ([first], [])
    shop.git("worktree", "add", "--quiet", tmp_path / "other", "main")
    other = opened((tmp_path / "other").resolve())
    assert (other.ids(about), other.ids("jitter between retries")) == ([], [shop.retry])
    shop.git("rebase", "--quiet", "main")
    assert (
        shop.ids(about) == shop.ids(None, "src/invoices.py:1") == [shop.git("rev-parse", "HEAD")] != [first]
    )
    assert len(list((tmp_path / "home").rglob("commits"))) == 1


def test_recall_works_during_a_conflicted_rebase(shop):
    shop.git("checkout", "--quiet", "-b", "side", shop.pool)
    shop.change("Retry nothing", {"src/retry.py": "NEVER = 1\n"})
    assert git(
        shop.root, "-c", "user.name=A", "-c", "user.email=a@b", "rebase", "main", check=False
    ).returncode
    assert shop.ids(None, "src/retry.py:3-5") == [shop.retry]


def test_an_entry_outranks_a_commit_that_matches_as_well(shop, opened, alice):
    both = opened(shop.root, home=alice.home, team=alice.path)
    entry = both.cite("src/db.py", content=POOL)
    assert both.ids(ABOUT_POOL) == both.ids(None, "src/db.py:1") == [entry, shop.pool]


def test_a_journals_own_commits_are_not_searched(alice, opened):
    alice.delete(alice.add(POOL))
    assert opened(alice.path, home=alice.home, team=alice.path).ids(ABOUT_POOL) == []


def test_a_shallow_clone_gives_a_notice_until_its_history_is_fetched(shop, opened, tmp_path):
    git(tmp_path, "clone", "--quiet", "--depth=1", shop.root.as_uri(), "shallow")
    clone = opened((tmp_path / "shallow").resolve())
    for answer in (clone.ask(ABOUT_POOL), clone.ask(None, "src/db.py:1"), clone.ask(None, "src/db.py")):
        assert answer["results"] == []
        assert "shallow" in answer["notices"][0]
    clone.git("fetch", "--quiet", "--unshallow")
    assert clone.ids(ABOUT_POOL) == clone.ids(None, "src/db.py:1") == [shop.pool]


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_nothing(shop, opened, tmp_path, left_out):
    shop.change("Give up after the twelfth attempt", {"src/retry.py": CODE + "LAST = 12\n"})
    shop.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", f"--filter={left_out}", shop.root.as_uri(), "partial")
    clone = opened((tmp_path / "partial").resolve())
    before = files_of(clone.root)
    assert clone.ids(ABOUT_POOL) == [shop.pool]
    assert "partial clone" in " ".join(clone.ask(None, "src/retry.py:2-4")["notices"])
    assert files_of(clone.root) == before


def test_a_submodule_has_a_history_of_its_own(shop, opened, tmp_path):
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "outer")
    outer = opened((tmp_path / "outer").resolve())
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(shop.root), "shop")
    outer.change("Take in the shop")
    answer = outer.ask(None, "shop/src/db.py:1")
    assert (answer["results"], answer["notices"]) == (
        [],
        ["shop has a history of its own. Ask from inside that folder."],
    )
    assert opened(outer.root / "shop").ids(None, "src/db.py:1") == [shop.pool]


def test_a_repository_with_no_commits_is_quiet_until_it_has_one(tmp_path, opened):
    git(tmp_path, "init", "--quiet", "new")
    new = opened((tmp_path / "new").resolve())
    new.write("src/db.py", "POOL = 20\n")
    assert new.ids(ABOUT_POOL, "src/db.py:1") == []
    first = new.change(POOL)
    assert new.ids(ABOUT_POOL) == [first]


def test_messages_in_other_encodings_are_read(shop, tmp_path):
    text = "Größere Puffer für Überweisungen\n\nSonst läuft die Warteschlange über."
    (tmp_path / "message").write_bytes(text.encode("latin-1"))
    shop.git("config", "i18n.commitEncoding", "ISO-8859-1")
    shop.git("config", "i18n.logOutputEncoding", "UTF-16")
    shop.git("commit", "--quiet", "--allow-empty", "--file", tmp_path / "message")
    tree, parent = shop.git("rev-parse", "HEAD^{tree}", "HEAD").split()
    undeclared = f"tree {tree}\nparent {parent}\nauthor \xc5 <a@b> 1 +0000\ncommitter A <a@b> 1 +0000\n\n"
    (tmp_path / "commit").write_bytes(f"{undeclared}Shard invoices by tenant \xff\n".encode("latin-1"))
    shop.git("update-ref", "HEAD", shop.git("hash-object", "-w", "-t", "commit", tmp_path / "commit"))
    assert shop.ask("Puffer für Überweisungen")["results"][0]["content"] == text
    assert shop.ask("shard invoices by tenant")["results"][0]["content"].startswith(
        "Shard invoices by tenant"
    )


@pytest.fixture
def past_the_limit(shop, monkeypatch):
    monkeypatch.setattr(commit_index, "MAX_COMMITS", 10)
    many_commits(shop.root, 10)


def test_a_notice_says_when_the_commit_limit_is_reached(shop, past_the_limit):
    answer = shop.ask(ABOUT_POOL)
    assert answer["results"] == []
    assert answer["notices"][0].startswith("Only the newest")


def test_lines_find_commits_past_the_limit(shop, past_the_limit):
    assert shop.ids(None, "src/db.py:1") == [shop.pool]


def test_a_damaged_or_deleted_index_is_rebuilt(shop, tmp_path):
    settings = {"cwd": shop.root, "env": {"GITJOURNAL_HOME": tmp_path / "home"}}
    assert run_json("reindex", **settings)["commitsIndexed"] == 2
    for file in (tmp_path / "home").rglob("*"):
        if file.is_file():
            file.write_bytes(b"junk" * 100)
    assert shop.ids(ABOUT_POOL) == [shop.pool]
    if os.name != "nt":
        shutil.rmtree(tmp_path / "home")
        assert shop.ids(ABOUT_POOL) == [shop.pool]


def test_the_command_shows_commits_unless_history_is_off(shop):
    shown = run("why", "db.py:1", cwd=shop.root / "src").stdout
    assert shown.startswith(f"{shop.pool[:10]}  commit  A  ")
    assert "exhausted the replica's memory" in shown
    assert run_json("why", "src/db.py", cwd=shop.root, env={"GITJOURNAL_HISTORY": "off"})["results"] == []


@pytest.mark.programs
def test_a_server_finds_an_entry_under_each_later_name_of_its_file(shop, opened, alice):
    entry = opened(shop.root, home=alice.home, team=alice.path).cite("src/retry.py")
    with agent(cwd=shop.root, env={"GITJOURNAL_HOME": alice.home, "GITJOURNAL_TEAM": alice.path}) as client:

        def entries(path):
            return [hit["id"] for hit in client.call("team_recall_for_files", paths=[path])["entries"]]

        assert (entries("src/retry.py"), entries("src/db.py")) == ([entry], [])
        shop.git("mv", "src/retry.py", "src/backoff.py")
        assert entries("src/backoff.py") == [entry]
        shop.change("Call the module after what it does")
        assert entries("src/backoff.py") == [entry]
        shop.git("mv", "src/backoff.py", "src/waiting.py")
        kept = "".join(CODE.splitlines(keepends=True)[:5])
        shop.change("Keep only the first attempts", {"src/waiting.py": kept})
        assert entries("src/waiting.py") == [entry]


@pytest.mark.programs
def test_a_server_keeps_the_index_of_a_long_history_up_to_date(shop):
    many_commits(shop.root, 6_000)
    with agent(cwd=shop.root) as client:
        newest = client.call("team_recall", query="teach widget5999 to paint")["results"]
        assert newest[0]["content"] == "Teach widget5999 to paint"
        eventually(lambda: "partial" not in client.call("team_recall", query=ABOUT_POOL))
        answer = client.call("team_recall", query="keep the connection pool at twenty")
        assert [hit["id"] for hit in answer["results"]] == [shop.pool]
        assert len(json.dumps(answer)) < 3_000
        new = shop.change("Shard invoices by tenant")
        assert client.call("team_recall", query="shard invoices by tenant")["results"][0]["id"] == new


def test_a_rename_that_a_partial_clone_missed_is_found_once_it_has_the_contents(shop, opened, tmp_path):
    shop.git("mv", "src/retry.py", "src/backoff.py")
    shop.change("Name the module after what it does", {"src/backoff.py": CODE + "LAST = 12\n"})
    shop.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", "--filter=blob:none", shop.root.as_uri(), "partial")
    clone = opened((tmp_path / "partial").resolve())
    assert shop.retry not in clone.ids(None, "src/backoff.py")
    shop.write("old.py", CODE)
    clone.git("hash-object", "-w", shop.root / "old.py")
    assert shop.retry in clone.ids(None, "src/backoff.py")
