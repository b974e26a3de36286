import ast
import re
from functools import cache
from pathlib import Path
from string import Formatter

import gitjournal
from gitjournal import web
from gitjournal.codebase.citations.checking import Status
from gitjournal.git.remote import FailureKind
from gitjournal.messages import Argument, Message, Sentences
from gitjournal.records import vocabulary
from gitjournal.records.record import Record
from gitjournal.web import language
from gitjournal.web.activity import PERIODS
from gitjournal.web.app import STATUSES
from gitjournal.web.language import CHINESE, Language, preferred_language
from gitjournal.web.rendering import TEMPLATES
from gitjournal.web.visit import PREFERENCES
from tests.harness import sync_all
from tests.web.console import PAGES

# The reasons that the console shows beside a commit or a decision record.
SHOWN_REASONS = [
    "mentions_file",
    "meaning",
    "replaces",
    "amends",
    "wrote",
    "wrote_some",
    "reverted_by",
    "reverts",
    "outdated_file",
]
CHINESE_WORDING = Language("zh")
SOURCES = [*Path(web.__file__).parent.glob("templates/*.html"), *Path(web.__file__).parent.glob("*.py")]


def quoted_after(call):
    pattern = re.compile(rf"""\b(?:{call})\(\s*(["'])(.+?)\1[,)]""")
    return {found[2] for file in SOURCES for found in pattern.finditer(file.read_text(encoding="utf-8"))}


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name} - {"name", "month"}


def test_the_translated_sentences_are_those_in_use():
    assert quoted_after("_|say") == CHINESE["sentences"].keys()


def test_every_translation_is_chinese_with_the_same_fields():
    for english, chinese in CHINESE["sentences"].items():
        assert fields(english) == fields(chinese), english
        assert re.search("[一-鿿]", chinese), english


def test_every_term_has_a_chinese_translation():
    terms = {
        *quoted_after("word"),
        *vocabulary.ENTRY_TYPES,
        *vocabulary.SIGNIFICANCE_TYPES,
        *vocabulary.LINK_TYPES,
        *vocabulary.STATUSES,
        *vocabulary.DEFAULT_FLAG_TYPES,
        *Status,
        *FailureKind,
        *PERIODS,
        *PREFERENCES["theme"],
        *map(str.lower, STATUSES),
        *(path[1:] for path in PAGES[1:]),
    }
    assert terms - CHINESE["words"].keys() == set()


def test_templates_hold_no_english_of_their_own():
    for name in TEMPLATES.list_templates():
        tokens = TEMPLATES.lex(TEMPLATES.loader.get_source(TEMPLATES, name)[0])
        markup = "".join(text for _, kind, text in tokens if kind == "data")
        shown = re.sub(r"<code.*?</code>|<[^>]*>", " ", markup, flags=re.DOTALL)
        assert set(re.findall("[A-Za-z]+", shown)) <= {"gitjournal", "EN"}, name


def test_plurals_follow_the_number():
    assert [Language("en").say("{n} result|{n} results", n=n) for n in (1, 2)] == ["1 result", "2 results"]


def test_the_first_known_language_wins():
    assert [preferred_language(header) for header in ("fr, zh-CN;q=0.8, en;q=0.5", "en,zh", "")] == [
        "zh",
        "en",
        "en",
    ]


def test_refusals_are_worded_for_the_page(site):
    queries = [
        {"since": "soon"},
        {"since": "2024-02-02", "until": "2024-01-01"},
        {"pr": "x"},
        {"type": "zzz"},
    ]
    for query in [*queries, {"q": "x" * 2001}, {"status": "zzz"}, {"issue": "1.5"}]:
        english, chinese = (site.get("/", {"Accept-Language": code}, **query).html for code in ("en", "zh"))
        assert not re.search("[a-z]_[a-z]", re.search("<b lang=.*</p>", english)[0]), query
        assert re.search('<b lang="zh">.*<span lang="zh">', chinese), query


def test_the_advice_for_a_failing_sync_is_translated(site, alice, tmp_path):
    alice.git("remote", "set-url", "origin", str(tmp_path / "missing"))
    site.post("/sync")
    page = site.get("/sync", {"Accept-Language": "zh"})
    assert f"无法连接 {tmp_path / 'missing'}" in page.text
    assert "请检查地址和网络" in page.text


def test_the_advice_for_an_unknown_space_is_translated(site):
    page = site.get("/", {"Accept-Language": "zh"}, space="nowhere")
    assert re.search('<span lang="zh">已加入.*加入团队的日志', page.html)


def test_the_statuses_in_a_conflict_are_translated(site, alice, bob):
    entry_id = alice.add("Ship it", entry_type="todo")
    sync_all(alice, bob)
    alice.update(entry_id, status="blocked")
    bob.update(entry_id, status="in_progress")
    sync_all(alice, bob)
    text = site.get("/conflicts", {"Accept-Language": "zh"}).text.replace(" ", "")
    assert "受阻" in text
    assert "进行中" in text


def test_a_message_is_translated_with_its_values():
    message = Message("{name}: {problem}.", name=Argument("start_date"), problem=Message("it is empty"))
    assert CHINESE_WORDING.text(message) == "“开始日期”：内容为空。"


def test_plain_text_stays_english_even_if_it_reads_like_a_message():
    text = Sentences(Message("Shorten it."), "Swap the two dates.")
    assert CHINESE_WORDING.text(text) == "请缩短。 Swap the two dates."
    assert CHINESE_WORDING.language_of(text) == "en"


@cache
def calls_in_source(name):
    """The calls of a class whose first argument is literal."""
    texts = [file.read_text(encoding="utf-8") for file in Path(gitjournal.__file__).parent.rglob("*.py")]
    return [
        node
        for text in texts
        if f"{name}(" in text
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name
        if node.args and isinstance(node.args[0], ast.Constant)
    ]


def parameters(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def test_the_translated_messages_are_those_in_use():
    templates = {call.args[0].value for call in calls_in_source("Message")}
    reasons = {call.args[0].value: call.args[1].value for call in calls_in_source("ReasonKind")}
    assert templates | {reasons[key] for key in SHOWN_REASONS} == language.TABLES["messages"].keys()


def test_every_message_is_given_the_parameters_of_its_template():
    for call in calls_in_source("Message"):
        template = call.args[0].value
        assert {keyword.arg for keyword in call.keywords} == parameters(template), template


def test_translations_agree_with_their_template_on_the_parameters():
    for template, wording in language.TABLES["messages"].items():
        assert parameters(wording["zh"]) == parameters(wording.get("en", template)) <= parameters(template), (
            template
        )


def test_every_stored_key_has_a_name_for_the_history():
    assert vars(Record()).keys() - language.TABLES["fields"].keys() == {"id", "conflicts", "unknown"}
