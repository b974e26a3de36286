import json

import pytest

from tests.exchange.samples import folder_of, reasons
from tests.harness import git, refused, run

HEADS = [
    *(f"---\nprivate: {value}\n---\n" for value in ("true", "True", "yes", '"true"', "on", "1", "", "maybe")),
    "---\ntitle: 1:1 with Ivo: pay review\nprivate: true\n---\n",
    "---\ntitle: On issue #42\nprivate: true\n---\n",
    "---\ncreated: {{date}}\nprivate: true # for now\n---\n",
    "---\nprivate: false\nprivate: true\n---\n",
    "---\nprivate:true\n---\n",
    "---\nprivate true\n---\n",
    "---\nprivate:\xa0true\n---\n",
    "---\n\tPrivate : YES\n---\n",
    "---\nprivate: true\n",
    "----\nprivate: true\n----\n",
    "\u2014\nprivate: \u201ctrue\u201d\n\u2014\n",
    "\ufeff\ufeff---\r\nprivate: true\r\n---\r\n",
    "---\rprivate: true\r---\r",
    "# Title\n\n---\nprivate: true\n---\n",
    "<!-- lint off -->\n---\ntype: user\n---\n",
    "```yaml\n---\nprivate: true\n---\n```\n",
    "+++\nprivate = true\n+++\n",
    '---\n{"title": "A", "private": true}\n---\n',
    "---\nmeta:\n  isPrivate: true\n---\n",
    "private:: true\n\n",
    "**Private:** yes\n\n",
    "PRIVATE\n\n",
    "\x1b[1;31mDo not share\x1b[0m\n\n",
    "---\nvisibility: private\n---\n",
    "---\nshare: false\n---\n",
    "---\ntags: [ops, Private]\n---\n",
    "---\ntags: #ops #private\n---\n",
    "---\ntitle: a: b\ntags:\n- ops\n- private/health\n---\n",
    "---\nlabels:\n  - personal\n---\n",
    "A thought #private\n\n",
    "---\nname: role\ndescription: Senior: likes Go\ntype: user\n---\n",
    "---\nname: role\nmetadata:\n  type: user\n---\n",
    '---\n{"mj_id": 1, "author": "Ann", "private": true}\n---\n',
    *(
        f"---\n{line}\n---\n"
        for line in (
            *("privat: true", "privte: yes", "privacy: true", "private_note: true", "keepPrivate: true"),
            *("do_not_share: true", "is_public: false", 'visibility: "only me"', "sensitivity: confidential"),
            *('title: "Private: pay review"', "title: 1:1 with Ivo (private)"),
        )
    ),
    "# [PRIVATE] Pay review\n\n",
    "# Pay review - private\n\n",
    "# Pay\n\nPrivate\n\n",
    "# Pay\n\n**PRIVATE** - for my eyes\n\n",
    "---\ntitle: a: b\ndate: 2026-01-02\nkind: note\n---\n> Private and confidential\n\n",
    "CONFIDENTIAL: pay review\n\n",
    "DO NOT SHARE\n\n",
    "    private: true\n\n",
    *(f"---\n{line}\n---\n" for line in ("privat: ja", "visibility: hidden", "classification: restricted")),
    *(f"---\ntags: [ops, {tag}]\n---\n" for tag in ("secret", "do-not-share")),
    *(f"A thought {tag}\n\n" for tag in ("#work/private", "#do-not-share", "@private")),
    *(
        f"# Pay\n\n{line}\n\n"
        for line in ("Private, do not share", "Please do not share this with the team.", "CONFIDENTIAL DRAFT")
    ),
    *(
        f"# Pay\n\nOne.\n\nTwo.\n\nThree.\n\n{line}\n\n"
        for line in (
            *("> [!private]", "> [!warning] Confidential", "**CONFIDENTIAL**", "## Private"),
            *("This note is private.", "Keep this confidential.", "| Visibility | Private |"),
        )
    ),
    f"# Pay\n\nPeople: {'Ann Lee, ' * 30}\nRoom: 4\nVisibility: Private\n\n",
    "<!-- from a template -->\n---\nshare: false\n---\n",
    "public:: false\n\n",
    *(
        f"{line}\n\n"
        for line in (
            *(
                "@private the helper leaks my pay",
                "Talked to HR @private about pay",
                "Fix the helper @private",
            ),
            *("Mark this with @private", "Treat as @private", "Lunch with #private friends"),
            "Mark helpers with @private in the doc comment. @private",
        )
    ),
]
OPEN = [
    "---\nprivate: false\n---\n",
    "---\nprivate: 'No' # was yes\ntitle: a: b\n---\n",
    "---\ntitle: Private networks\ntags: [private-link, personal data]\ntype: user story\n---\n",
    "---\ntype: feedback\n---\n",
    'Set this:\n\n```json\n{\n  "private": true\n}\n```\n',
    "Access levels:\n\n- private: only in the class\n- `#private` fields too\n\n",
    "# Private networks\n\nDo not share connections between threads.\nSee [private](https://example.com).\n",
    "---\nprivileged: true\nprivate_ip: 10.0.0.1\naccess: members\n---\n",
    "**Private:** no\n\n",
    *(
        f"{line}\n\n"
        for line in (
            *("Mark helpers with @private in the doc comment", "Use @private for internals."),
            *(
                "Helpers are marked @private.",
                "In JSDoc, @private hides a symbol",
                "Write /** @private */ above",
            ),
            *("Prefer #private fields", "Ask in the #confidential channel", "Type `a @private b` there"),
        )
    ),
    "# Personal access tokens\n\nMake the method private.\n\n",
    "---\ntags: [secrets, secret rotation]\ntype: secret\n---\n",
    "PRIVATE_KEY is read at start. Keep this private key in the vault, and write to @private.example.\n\n",
    "# Subnets\n\n| name | public | zone |\n|--|--|--|\n| private | yes | a |\n\nThe last one is\nprivate.\n\n",
]
NAMES = ["private/a", "Personal/b", "03 Private notes/c", "CLAUDE.local", "Pay (private)", "pay-private"]
NAMES += ["private-pay", "PRIVATE pay", "Private stuff/a", "notes.local"]


def notes(heads, text, suffix="md"):
    return {f"{text}{number}.{suffix}": f"{head}{text} {number}" for number, head in enumerate(heads)}


@pytest.mark.parametrize("suffix", ["md", "txt"])
@pytest.mark.parametrize("route", ["import_path", "team_import_markdown"])
def test_a_marked_note_is_held_back_however_its_mark_is_written(desk, route, suffix):
    marked = notes(HEADS, "hush", suffix) | {f"{name}.{suffix}": "hush" for name in NAMES}
    folder = folder_of(desk.project / "notes", marked | notes(OPEN, "open", suffix))
    report = desk.bring(folder) if route == "import_path" else desk.call(route, source_dir="notes")
    assert [text for text in desk.contents() if "hush" in text] == []
    assert (report["imported"], report["skipped"]) == (len(OPEN), len(marked))
    assert all("it is private" in why for why in reasons(report, "skipped").values())
    assert "hush" not in desk.git("log", "--all", "--patch")


def test_a_marked_note_named_by_itself_goes_to_the_personal_journal_even_with_no_team(tmp_path):
    note = folder_of(tmp_path, {"pay.md": "---\ntitle: 1:1: pay\nprivate: true\n---\nA raise."}) / "pay.md"
    shown = run("import", note)
    assert "into the personal journal" in shown.stdout
    assert "it is marked so" in shown.stdout + shown.stderr


def test_a_private_folder_counts_whichever_part_of_it_is_named_but_not_for_a_checkout_in_it(desk, tmp_path):
    top = folder_of(tmp_path / "private", {"people/ivo/pay.md": "A raise", "shop/docs/pool.md": "Ten"})
    git(top / "shop", "init")
    for source in ("people", "people/ivo", "people/ivo/pay.md"):
        assert desk.bring(top / source)["journal"] == "personal"
    desk.bring(top / "shop/docs")
    assert desk.contents() == ["# pool\n\nTen"]


def test_a_name_that_starts_with_private_is_no_mark_if_the_note_is_about_that(desk, tmp_path):
    desk.bring(folder_of(tmp_path / "notes", {"private-subnets.md": "Each private subnet has a gateway."}))
    assert len(desk.entries()) == 1


def test_a_mark_in_the_words_of_an_issue_or_an_entity_keeps_it_from_the_team(desk, tmp_path):
    issues = [
        {"title": "PRIVATE: hush"},
        {"title": "hush", "description": "A raise #private"},
        {"title": "hush", "labels": ["visibility:private"]},
        {"title": "hush", "comments": [{"text": "A raise", "private": True}]},
        {"title": "Make the method private", "labels": ["private-link"], "notes": "```js\nx = #private\n```"},
    ]
    entities = [
        {"name": "hush", "observations": ["Confidential: a raise"]},
        {"name": "Pool", "observations": []},
    ]
    files = {
        "issues.jsonl": [{"id": f"bd-{at}", "status": "open", **issue} for at, issue in enumerate(issues)],
        "memory.jsonl": entities,
    }
    for name, lines in files.items():
        folder = folder_of(tmp_path / "in", {name: "\n".join(map(json.dumps, lines))})
        assert desk.bring(folder / name, share=True)["imported"] == 1
    assert "hush" not in desk.git("log", "--all", "--patch")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_note_whose_mark_cannot_be_read_in_its_encoding_is_not_shared(desk, tmp_path, encoding):
    folder = folder_of(tmp_path / "notes", {"open.md": "Open"})
    (folder / "pay.md").write_text("---\nprivate: true\n---\nZo\xeb's raise", encoding)
    assert "UTF-8" in reasons(desk.bring(folder), "skipped")["pay.md"]
    assert desk.contents() == ["Open"]


def test_the_index_of_an_agents_memories_is_private_if_it_sums_up_a_private_one(desk, tmp_path):
    files = {
        "MEMORY.md": "- [Role](user_role.md) - new to Go\n- [Tests](tests.md) - no mocks",
        "user_role.md": "---\nname: Role\ntype: user\n---\nNew to Go.",
        "tests.md": "---\nname: Real databases\ntype: feedback\n---\nNo mocks.",
    }
    desk.bring(folder := folder_of(tmp_path / "memory", files))
    assert desk.bring(folder / "MEMORY.md")["journal"] == "personal"
    assert desk.contents() == ["# Real databases\n\nNo mocks."]


def test_a_personal_export_saved_as_text_stays_private(desk, tmp_path):
    export = json.dumps([{"gitjournal": "personal", "content": "Mine"}], indent=2)
    files = {"mine.txt": export, "pasted.md": f"Backup:\n{export}", "a.md": "Public"}
    desk.bring(folder := folder_of(tmp_path / "notes", files))
    desk.bring(folder / "mine.txt")
    assert (desk.contents(), desk.contents(personal=True)) == (["Public"], ["Mine"])


def mark_private_after_import(desk):
    desk.bring(folder := folder_of(desk.project / "notes", {"a.md": "Plan one"}))
    purge, head = f"gitjournal purge {desk.entries()[0].id}", desk.git("rev-parse", "HEAD")
    folder_of(folder, {"a.md": "---\nprivate: true\n---\nPlan one, and my doubts"})
    return folder, purge, head


def test_importing_a_note_since_marked_private_names_the_entry_to_purge(desk):
    folder, purge, head = mark_private_after_import(desk)
    assert purge in " ".join(desk.bring(folder / "a.md")["notices"])
    assert desk.git("rev-parse", "HEAD") == head


def test_the_import_tool_refuses_a_note_since_marked_private(desk):
    _, purge, head = mark_private_after_import(desk)
    with refused("PERMISSION_DENIED") as caught:
        desk.call("team_import_markdown", source_dir="notes")
    assert purge in caught.value.suggestion
    assert desk.git("rev-parse", "HEAD") == head


def test_the_import_tool_skips_a_note_since_marked_private_among_others(desk):
    folder, purge, _ = mark_private_after_import(desk)
    folder_of(folder, {"b.md": "Other"})
    assert purge in " ".join(desk.call("team_import_markdown", source_dir="notes")["notices"])
    assert desk.contents() == ["Other", "Plan one"]


@pytest.mark.parametrize("path", ["", " "])
def test_an_empty_path_is_not_the_current_folder(desk, path):
    folder_of(desk.project, {"a.md": "A draft"})
    assert "empty" in run("import", path, cwd=desk.project, status=2).stderr
    assert "empty" in run("export", "--output", path, cwd=desk.project, status=2).stderr
    for operation, argument in (("import_path", "source"), ("team_import_markdown", "source_dir")):
        with refused("VALIDATION_ERROR"):
            desk.call(operation, **{argument: path})
    assert desk.contents() == []
